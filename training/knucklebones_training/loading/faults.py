"""Words for what is wrong in a config or a sweep file: the key, the cause and the fix."""

from __future__ import annotations

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.yaml_input import Document, KeyPath

from ..config import keys

Model = TypeVar("Model", bound=BaseModel)
_MOST_FAULTS = 20
# Stable-Baselines3's names for what our keys hold.
_OUR_NAMES = {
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


def refusal(faults: list[str]) -> InputError:
    lines = list(dict.fromkeys(faults))
    more = [f"And {len(lines) - _MOST_FAULTS} more."] if len(lines) > _MOST_FAULTS else []
    return InputError("\n".join(lines[:_MOST_FAULTS] + more))


def validate(model: type[Model], document: Document) -> Model:
    """Check a document against `model`. Each fault is told with its line, key and fix."""
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        faults = [f"{document.place(fault_path(f))}: {explain(model, f)}" for f in error.errors()]
        raise refusal(faults) from None


def fault_path(fault: ErrorDetails) -> KeyPath:
    """A check on a whole section begins its message with the key at fault, where there is one."""
    if fault["type"] != "value_error":
        return fault["loc"]
    return (*fault["loc"], *str(fault["ctx"]["error"]).split()[:1])


def explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    key = ".".join(str(part)[:60] for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        return f"'{key}' is not a known key. {nearest_key(model, key)}"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}" if key else str(fault["ctx"]["error"])
    if fault["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    given = "nothing" if fault["input"] is None else brief(fault["input"])
    if fault["type"] == "literal_error":
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key} cannot be {given}. {suggest(fault['input'], choices)}"
    if fault["type"] in ("too_long", "too_short"):
        limits = fault["ctx"]
        limit = (
            f"most {limits['max_length']}"
            if "max_length" in limits
            else f"least {limits['min_length']}"
        )
        return f"{key} lists {len(fault['input'])} values, and takes at {limit}."
    if fault["type"] == "model_type":
        inner = _keys_under(model, key)
        return f"{key} must be a block of keys ({', '.join(inner)}), not {given}."
    wanted = fault["msg"].removeprefix("Input ").replace("a valid integer", "a whole number")
    wanted = wanted.replace("a valid boolean", "true or false").replace("a valid ", "a ")
    return f"{key} {wanted[0].lower()}{wanted[1:]}, not {given}."


def nearest_key(model: type[BaseModel], key: str) -> str:
    """A sentence that offers the key of `model` that was most likely meant."""
    section, _, name = key.rpartition(".")
    if name == "gamma":
        return "Gamma is always 1, since the only reward is the result. Remove it."
    if alike := keys_named(model, _OUR_NAMES.get(name, name)):
        within = [each for each in alike if keys.overlap(each, section)]
        return f"Did you mean '{(within or alike)[0]}'?"
    return suggest(name, _keys_under(model, section))


def keys_named(model: type[BaseModel], name: str) -> list[str]:
    """The dotted keys of `model` that end with `name`."""
    return [key for key in keys.key_types(model) if key.rpartition(".")[2] == name]


def _keys_under(model: type[BaseModel], section: str) -> list[str]:
    parts = (key.rpartition(".") for key in keys.key_types(model))
    return [name for above, _, name in parts if above == section]
