"""Dotted config keys, such as `ppo.epochs`: their types, and their place in nested dicts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from knucklebones_env.yaml_input import KeyPath, as_typed

from .schema import Config, Section, is_section

KeyTypes = Mapping[str, object]  # the annotation of each dotted key, and of each section


def key_types(model: type[BaseModel]) -> dict[str, object]:
    """The annotation of every key of `model`, by dotted key. Sections are listed too."""
    types: dict[str, object] = {}
    for name, field in model.model_fields.items():
        annotation = field.annotation
        types[name] = annotation
        for section in filter(is_section, (annotation, *get_args(annotation))):
            types |= {f"{name}.{inner}": each for inner, each in key_types(section).items()}
    return types


def entries(
    block: Mapping[str, object], types: KeyTypes, path: KeyPath = (), prefix: str = ""
) -> Iterator[tuple[str, object, KeyPath]]:
    """Flatten `block` into (dotted key, value, path in the file).

    Its keys may be dotted or nested. `path` and `prefix` say where `block` lies, in the file
    and in the config.
    """
    for name, value in block.items():
        key = f"{prefix}{name}"
        if is_section(types.get(key)) and isinstance(value, Mapping | None):
            yield from entries(value or {}, types, (*path, name), f"{key}.")
        else:
            yield key, _parse_scalars(key, value, types), (*path, name)


def _parse_scalars(key: str, value: object, types: KeyTypes) -> object:
    """Text that spells a number or a boolean becomes one, unless `key` holds names or paths."""
    if holds_text(types.get(key)):
        return value
    if isinstance(value, dict):
        return {name: _parse_scalars(f"{key}.{name}", item, types) for name, item in value.items()}
    if isinstance(value, list):
        return [_parse_scalars(key, item, types) for item in value]
    return as_typed(value)


def holds_text(annotation: object) -> bool:
    """Whether `annotation` is `str` or a list of them, with or without None."""
    origin = get_origin(annotation)
    parts = [part for part in get_args(annotation) if part is not NoneType]
    if origin in (Annotated, list):
        return holds_text(parts[0])
    return all(map(holds_text, parts)) if origin in (Union, UnionType) else annotation is str


def number_type(annotation: object) -> type[int] | type[float] | None:
    """`int` or `float`, if a key with this annotation holds such a number."""
    options = get_args(annotation) if NoneType in get_args(annotation) else (annotation,)
    return int if int in options else float if float in options else None


def overlap(one: str, other: str) -> bool:
    """Whether two dotted keys are the same, or one is a section that holds the other."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def with_value(data: object, key: str, value: object) -> dict[str, object]:
    """A copy of `data` with the dotted `key` set. A block of keys is merged into its section."""
    result = dict(data) if isinstance(data, dict) else {}
    first, _, rest = key.partition(".")
    if rest:
        result[first] = with_value(result.get(first), rest, value)
    elif isinstance(value, dict):
        result.setdefault(first, {})
        for inner, item in value.items():
            result[first] = with_value(result[first], inner, item)
    else:
        result[first] = value
    return result


def resolved(config: Config, key: str) -> Any:
    """The value of the dotted `key` in `config`, with a section as a dict. None if it lacks it."""
    value: object = config
    for name in key.split("."):
        value = getattr(value, name, None)
    return value.model_dump() if isinstance(value, Section) else value
