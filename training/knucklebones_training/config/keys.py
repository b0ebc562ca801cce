"""Config keys as overrides and sweeps write them: dotted, nested, or some of each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel

from knucklebones_env.yaml_input import KeyPath

from .known import learner_named, learners
from .schema import Config, Section, is_section, sections_of


def every_key(model: type[BaseModel] = Config) -> dict[str, Any]:
    """The type of each dotted key of `model`. A config's include every known learner's."""
    fields: dict[str, Any] = {name: field.annotation for name, field in model.model_fields.items()}
    if model is Config:
        fields |= {n: s for learner in learners().values() for n, s in learner.sections.items()}
    keys = {}
    for name, kind in fields.items():
        keys[name] = kind
        for section in filter(is_section, (kind, *get_args(kind))):
            keys |= {f"{name}.{inner}": each for inner, each in every_key(section).items()}
    return keys


def entries(
    block: Mapping[str, Any], path: KeyPath = (), above: str = ""
) -> Iterator[tuple[str, Any, KeyPath]]:
    """Each dotted key under `block`, with its value and its path in the file."""
    known = every_key()
    for name, value in block.items():
        key = f"{above}{name}"
        if is_section(known.get(key)) and isinstance(value, Mapping | None):
            yield from entries(value or {}, (*path, name), f"{key}.")
        else:
            yield key, value, (*path, name)


def number_type(key: str) -> type[int] | type[float] | None:
    """The kind of number that `key` holds, if it holds one."""
    annotation = every_key().get(key)
    kinds = get_args(annotation) if type(None) in get_args(annotation) else (annotation,)
    return int if int in kinds else float if float in kinds else None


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


def for_algorithm(data: dict[str, Any], algorithm: Any) -> dict[str, Any]:
    """`data` turned over to `algorithm`: without the sections that only other learners read."""
    learner = learner_named(str(algorithm))
    others = {name for each in learners().values() for name in each.sections}
    others -= set(sections_of(learner) if learner else others)
    return {key: value for key, value in data.items() if key not in others}


def resolved(config: Config, key: str) -> Any:
    """What `key` came to, whichever way its value was spelled. None if `config` lacks it."""
    value: Any = config
    for name in key.split("."):
        value = getattr(value, name, None)
    return value.model_dump() if isinstance(value, Section) else value
