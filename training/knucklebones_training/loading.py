"""Finds a config, applies overrides, and says where any fault in it lies."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.files import PathLike, shipped
from knucklebones_env.game.options import Rules
from knucklebones_env.yaml_input import Document, KeyPath, parse_assignment, read_yaml

from .config import keys
from .config.known import ALIASES, hand_over, learners, ship
from .config.schema import Config
from .learners import every_module

Model = TypeVar("Model", bound=BaseModel)
Overrides = Sequence[str] | Mapping[str, Any]
_MOST_FAULTS = 5

ship(every_module())


def find_config(name: PathLike, kind: str = "config", folder: str = "configs") -> Path:
    """A file, or else the `kind` of that name that is shipped in `folder`."""
    path = Path(os.path.expanduser(name))
    if os.path.exists(path) and not path.is_dir():
        return path
    known = {file.stem: file for file in sorted(shipped(folder).glob("*.yaml"))}
    stem = path.name.lower().removesuffix(".yaml").removesuffix(".yml")
    if path.parent in (Path(), Path(folder)):
        spelled = {each.replace("_", "-"): file for each, file in known.items()}
        wanted = stem.replace("_", "-")
        if file := spelled.get(wanted) or spelled.get(ALIASES.get(wanted, wanted)):
            return file
    raise InputError(
        f"{os.fspath(name)[:300]!r} is neither a {kind} file nor the name of a shipped {kind}. "
        f"{suggest(stem, known)}"
    )


def load_config(
    name: PathLike, overrides: Overrides = (), *, learner: Any = None, network: Any = None
) -> Config:
    """`overrides` are `key=value` texts, or values by key. A key may be dotted: `ppo.epochs`.

    `learner` and `network` are a user's own, as `train` takes them.
    """
    chosen = hand_over(learner, network)
    document = read_config(name)
    if isinstance(overrides, Mapping):
        given = [{k: v.options() if isinstance(v, Rules) else v for k, v in overrides.items()}]
    else:
        texts = [overrides] if isinstance(overrides, str) else overrides
        given = [dict([parse_assignment(text, "total_steps=1e6")]) for text in texts]
    return validate(Config, document, apply_overrides(document, [chosen, *given]))


def apply_overrides(document: Document, blocks: Sequence[Mapping[str, Any]]) -> list[KeyPath]:
    """Set the keys in `blocks`, of which the later win, and say which they were."""
    changes = {key: value for block in blocks for key, value, _ in keys.entries(block)}
    if "algorithm" in changes:
        document.data = keys.for_algorithm(document.data, changes["algorithm"])
    for key, value in changes.items():
        document.data = keys.assigned(document.data, key, value)
    return [tuple(key.split(".")) for key in changes]


def read_config(name: PathLike) -> Document:
    document = read_yaml(find_config(name))
    if document.data is None:
        raise InputError(
            f"{document.source} is empty. Write `key: value` lines in it, such as "
            "`total_steps: 1e6`, or name a shipped config, such as quick."
        )
    if not isinstance(document.data, dict):
        raise InputError(
            f"{document.source} holds {brief(document.data)}, not a config. "
            "Write one `key: value` on each line."
        )
    return document


def validate(model: type[Model], document: Document, overridden: Sequence[KeyPath] = ()) -> Model:
    """Check a document against `model`. Each fault is told with its line, key and fix."""
    try:
        return model.model_validate(document.data)
    except ValidationError as error:
        faults = []
        for fault in error.errors()[:_MOST_FAULTS]:
            path = fault["loc"]
            typed = any(path[: len(key)] == key[: len(path)] for key in overridden if path)
            place = "In the overrides" if typed else document.place(_narrowed(path, fault))
            faults.append(f"{place}: {_explain(model, fault)}")
        raise InputError("\n".join(faults)) from None


def _narrowed(path: KeyPath, fault: Any) -> KeyPath:
    """A check on a whole section begins its message with the key at fault, where there is one."""
    if fault["type"] != "value_error":
        return path
    return (*path, *str(fault["ctx"]["error"]).split()[:1])


def _explain(model: type[BaseModel], fault: Any) -> str:
    path = fault["loc"]
    key = ".".join(str(part)[:60] for part in path)
    if fault["type"] == "extra_forbidden":
        return f"'{key}' is not a known key. {_nearest_key(model, key)}"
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


def _keys_under(model: type[BaseModel], section: str) -> list[str]:
    parts = (key.rpartition(".") for key in keys.every_key(model))
    return [name for above, _, name in parts if above == section]


def _nearest_key(model: type[BaseModel], key: str) -> str:
    section, _, name = key.rpartition(".")
    owners = [each.name for each in learners().values() if model is Config and key in each.sections]
    if owners:
        return f"That section is for algorithm {' or '.join(owners)}. Set that, or remove it."
    elsewhere = [each for each in keys.every_key(model) if each.rpartition(".")[2] == name]
    if elsewhere:
        return f"Did you mean '{elsewhere[0]}'?"
    return suggest(name, _keys_under(model, section))
