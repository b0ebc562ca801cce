"""Error messages for a config or a sweep file. Each gives the key, the cause and the fix."""

from __future__ import annotations

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.yaml_input import Document, KeyPath

from ..config import keys

Model = TypeVar("Model", bound=BaseModel)
_MAX_MESSAGES = 20
# Stable-Baselines3's names for hyperparameters, and ours, for the suggestion after an unknown key.
_FROM_SB3 = {
    "ent_coef": "entropy",
    "vf_coef": "value_weight",
    "n_epochs": "epochs",
    "total_timesteps": "total_steps",
    "n_timesteps": "total_steps",
    "policy_kwargs": "policy",
    "net_arch": "hidden",
    "activation_fn": "activation",
    "optimizer_class": "optimizer",
    "buffer_size": "memory",
    "target_update_interval": "target_every",
    "exploration_fraction": "explore_fraction",
    "exploration_final_eps": "final_explore",
    "eval_freq": "every",
    "n_eval_episodes": "games",
    "save_freq": "checkpoint_every",
}


def combined_error(messages: list[str]) -> InputError:
    """One error with a line for each distinct message, up to a limit."""
    lines = list(dict.fromkeys(messages))
    more = [f"And {len(lines) - _MAX_MESSAGES} more."] if len(lines) > _MAX_MESSAGES else []
    return InputError("\n".join(lines[:_MAX_MESSAGES] + more))


def validate(model: type[Model], document: Document) -> Model:
    """Check a document against `model`. Each fault is told with its line, key and fix."""
    try:
        return model.model_validate(document.data)
    except ValidationError as invalid:
        messages = [
            f"{document.place(error_path(f))}: {explain(model, f)}" for f in invalid.errors()
        ]
        raise combined_error(messages) from None


def error_path(error: ErrorDetails) -> KeyPath:
    """The path of the key that a pydantic error is about.

    A validator of a whole section begins its message with the key at fault, where there is one.
    """
    if error["type"] != "value_error":
        return error["loc"]
    return (*error["loc"], *str(error["ctx"]["error"]).split()[:1])


def explain(model: type[BaseModel], error: ErrorDetails) -> str:
    """One of pydantic's errors, reworded for someone who is editing a config."""
    key = ".".join(str(part)[:60] for part in error["loc"])
    if error["type"] == "extra_forbidden":
        return f"'{key}' is not a known key. {nearest_key(model, key)}"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}" if key else str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    given = "nothing" if error["input"] is None else brief(error["input"])
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key} cannot be {given}. {suggest(error['input'], choices)}"
    if error["type"] in ("too_long", "too_short"):
        limits = error["ctx"]
        limit = (
            f"most {limits['max_length']}"
            if "max_length" in limits
            else f"least {limits['min_length']}"
        )
        return f"{key} lists {len(error['input'])} values, and takes at {limit}."
    if error["type"] == "model_type":
        inner = _keys_under(model, key)
        return f"{key} must be a block of keys ({', '.join(inner)}), not {given}."
    wanted = error["msg"].removeprefix("Input ").replace("a valid integer", "a whole number")
    wanted = wanted.replace("a valid boolean", "true or false").replace("a valid ", "a ")
    return f"{key} {wanted[0].lower()}{wanted[1:]}, not {given}."


def nearest_key(model: type[BaseModel], key: str) -> str:
    """A sentence that offers the key of `model` that was most likely meant."""
    section, _, name = key.rpartition(".")
    if name == "gamma":
        return "Gamma is always 1, since the only reward is the result. Remove it."
    if matches := keys_named(model, _FROM_SB3.get(name, name)):
        within = [each for each in matches if keys.overlap(each, section)]
        return f"Did you mean '{(within or matches)[0]}'?"
    return suggest(name, _keys_under(model, section))


def keys_named(model: type[BaseModel], name: str) -> list[str]:
    """The dotted keys of `model` that end with `name`."""
    return [key for key in keys.key_types(model) if key.rpartition(".")[2] == name]


def _keys_under(model: type[BaseModel], section: str) -> list[str]:
    parts = (key.rpartition(".") for key in keys.key_types(model))
    return [name for parent, _, name in parts if parent == section]
