"""Config keys as overrides and sweeps write them: dotted, nested, or some of each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from knucklebones_env.yaml_input import KeyPath, as_typed

from .schema import Config, Section, is_section

KeyTypes = Mapping[str, Any]  # the annotation of each dotted key, and of each section


def key_types(model: type[BaseModel]) -> dict[str, Any]:
    types = {}
    for name, field in model.model_fields.items():
        kind: Any = field.annotation
        types[name] = kind
        for section in filter(is_section, (kind, *get_args(kind))):
            types |= {f"{name}.{inner}": each for inner, each in key_types(section).items()}
    return types


def entries(
    block: Mapping[str, Any], types: KeyTypes, path: KeyPath = (), above: str = ""
) -> Iterator[tuple[str, Any, KeyPath]]:
    """Each dotted key under `block`, with its typed value and its path in the file."""
    for name, value in block.items():
        key = f"{above}{name}"
        if is_section(types.get(key)) and isinstance(value, Mapping | None):
            yield from entries(value or {}, types, (*path, name), f"{key}.")
        else:
            yield key, _typed(key, value, types), (*path, name)


def _typed(key: str, value: Any, types: KeyTypes) -> Any:
    """Text that spells a number or a boolean becomes one, unless `key` holds names or paths."""
    if holds_text(types.get(key)):
        return value
    if isinstance(value, dict):
        return {name: _typed(f"{key}.{name}", item, types) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(key, item, types) for item in value]
    return as_typed(value)


def holds_text(kind: Any) -> bool:
    """Whether `kind` is `str`, a list of them, or either of those or None."""
    origin, parts = get_origin(kind), [part for part in get_args(kind) if part is not NoneType]
    if origin in (Annotated, list):
        return holds_text(parts[0])
    return all(map(holds_text, parts)) if origin in (Union, UnionType) else kind is str


def number_type(kind: Any) -> type[int] | type[float] | None:
    """The kind of number that a key with this annotation holds, if it holds one."""
    kinds = get_args(kind) if NoneType in get_args(kind) else (kind,)
    return int if int in kinds else float if float in kinds else None


def overlap(one: str, other: str) -> bool:
    """Whether two dotted keys are the same, or one is a section that holds the other."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def assigned(data: Any, key: str, value: Any) -> dict[str, Any]:
    """A copy of `data` with the dotted `key` set. A block of keys is merged into its section."""
    result = dict(data) if isinstance(data, dict) else {}
    first, _, rest = key.partition(".")
    if rest:
        result[first] = assigned(result.get(first), rest, value)
    elif isinstance(value, dict):
        result.setdefault(first, {})
        for inner, item in value.items():
            result[first] = assigned(result[first], inner, item)
    else:
        result[first] = value
    return result


def resolved(config: Config, key: str) -> Any:
    """What `key` came to, whichever way its value was spelled. None if `config` lacks it."""
    value: Any = config
    for name in key.split("."):
        value = getattr(value, name, None)
    return value.model_dump() if isinstance(value, Section) else value
