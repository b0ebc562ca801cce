"""Finds a config, applies overrides, and says where any fault in it lies."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.files import PathLike, shipped
from knucklebones_env.yaml_input import Document, KeyPath, parse_assignment, read_yaml

from .schema import Config

Model = TypeVar("Model", bound=BaseModel)
_MOST_FAULTS = 5


def find_config(name: PathLike) -> Path:
    """A file, or else the shipped config of that name."""
    path = Path(os.path.expanduser(name))
    if os.path.exists(path) and not path.is_dir():
        return path
    known = {file.stem: file for file in sorted(shipped("configs").glob("*.yaml"))}
    stem = path.name.lower().removesuffix(".yaml").removesuffix(".yml").replace("-", "_")
    if stem in known and path.parent in (Path(), Path("configs")):
        return known[stem]
    raise InputError(
        f"{os.fspath(name)[:300]!r} is neither a config file nor the name of a shipped config. "
        f"{suggest(stem, known)}"
    )


def load_config(name: PathLike, overrides: Sequence[str] | Mapping[str, Any] = ()) -> Config:
    """`overrides` are `key=value` texts, or values by key. A key may be dotted: `ppo.epochs`."""
    document = read_yaml(find_config(name))
    if document.data is None:
        document.data = {}
    if not isinstance(document.data, dict):
        raise InputError(
            f"{document.source} holds {brief(document.data)}, not a config. "
            "Write one `key: value` on each line."
        )
    if isinstance(overrides, Mapping):
        pairs = list(overrides.items())
    else:
        pairs = [parse_assignment(text, "total_steps=1e6") for text in overrides]
    overridden = [path for key, value in pairs for path in _override(document.data, key, value)]
    return validate(Config, document, overridden)


def _override(data: dict[str, Any], key: str, value: Any) -> Iterator[KeyPath]:
    if isinstance(value, dict) and value:
        for inner, item in value.items():
            yield from _override(data, f"{key}.{inner}", item)
        return
    *sections, last = key.split(".")
    for section in sections:
        if not isinstance(data.get(section), dict):
            data[section] = {}
        data = data[section]
    data[last] = value
    yield (*sections, last)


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
        keys = [".".join(each) for each in _keys(model)]
        elsewhere = [each for each in keys if each.split(".")[-1] == path[-1]]
        siblings = [each[-1] for each in _keys(model) if each[:-1] == path[:-1]]
        fix = f"Did you mean '{elsewhere[0]}'?" if elsewhere else suggest(path[-1], siblings)
        return f"'{key}' is not a known key. {fix}"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}" if key else str(fault["ctx"]["error"])
    if fault["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    given = "nothing" if fault["input"] is None else brief(fault["input"])
    if fault["type"] == "literal_error":
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key} cannot be {given}. {suggest(fault['input'], choices)}"
    if fault["type"] == "model_type":
        inner = [each[-1] for each in _keys(model) if each[:-1] == path]
        return f"{key} must be a block of keys ({', '.join(inner)}), not {given}."
    wanted = fault["msg"].removeprefix("Input ").replace("a valid integer", "a whole number")
    wanted = wanted.replace("a valid boolean", "true or false").replace("a valid ", "a ")
    return f"{key} {wanted[0].lower()}{wanted[1:]}, not {given}."


def _keys(model: type[BaseModel]) -> Iterator[tuple[str, ...]]:
    for name, field in model.model_fields.items():
        yield (name,)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from ((name, *inner) for inner in _keys(kind))
