"""Config keys as a sweep file writes them: dotted, nested, or some of each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, get_args

from knucklebones_env.yaml_input import KeyPath

from ..config.schema import Config, Section


def entries(
    block: dict[str, Any], path: KeyPath, above: str = ""
) -> Iterator[tuple[str, Any, KeyPath]]:
    """Each dotted key under `block`, with its value and its path in the file."""
    for name, value in block.items():
        key = above + name
        if _is_section(_annotation(key)) and isinstance(value, dict | None):
            yield from entries(value or {}, (*path, name), f"{key}.")
        else:
            yield key, value, (*path, name)


def is_known(key: str) -> bool:
    return _annotation(key) is not None


def number_type(key: str) -> type[int] | type[float] | None:
    """The kind of number that `key` holds, if it holds one."""
    annotation = _annotation(key)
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


def resolved(config: Config, key: str) -> Any:
    """What `key` came to, whichever way its value was spelled."""
    value: Any = config
    for name in key.split("."):
        value = getattr(value, name)
    return value.model_dump() if isinstance(value, Section) else value


def _annotation(key: str) -> Any:
    kind: Any = Config
    for name in key.split("."):
        if not _is_section(kind) or name not in kind.model_fields:
            return None
        kind = kind.model_fields[name].annotation
    return kind


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)
