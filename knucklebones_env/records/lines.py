"""The lines of a record file, as JSON whose lists have the right types and sizes."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from ..errors import InputError, brief, refuse_newer
from ..files import PathLike
from ..game.options import Rules

FORMAT = "knucklebones-record"
VERSIONS = (1, 2)
MAX_LINE = 2**20  # characters
MAX_MOVES = 100_000

Fields: TypeAlias = dict[str, Any]
ByMove: TypeAlias = tuple[tuple[float | None, ...], ...]  # [move][action]
_ROUNDING = 1e-3  # how far from 1 a move's probabilities may add up


def file_lines(path: PathLike) -> Iterator[tuple[Fields, str]]:
    """Each game's fields, with its place in the file for messages."""
    with Path(path).open("rb") as stream:
        encoding = json.detect_encoding(stream.peek(4)[:4])
        yield from stream_lines(io.TextIOWrapper(stream, encoding, errors="replace"), str(path))


def stream_lines(stream: TextIO, source: str) -> Iterator[tuple[Fields, str]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
        place = f"{source}, line {number}"
        if len(line) > MAX_LINE:
            raise InputError(
                f"{place} is over the limit of {MAX_LINE:,} characters. Put one game on each line."
            )
        # A mark stands in mid-file where files were joined, and Ctrl-Z at the end after `copy`.
        if text := line.strip("\N{ZERO WIDTH NO-BREAK SPACE}\N{NO-BREAK SPACE}\x1a \t\r\n"):
            yield _fields(text, place), place


def _whole_if_possible(text: str) -> float:
    """Tools such as pandas write 3 back as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


_DECODER = json.JSONDecoder(parse_float=_whole_if_possible)


def _fields(text: str, place: str) -> Fields:
    try:
        fields = _DECODER.decode(text)
    except (ValueError, RecursionError):
        if text.startswith("{"):
            raise InputError(
                f"{place} is cut off or is not valid JSON. Put each whole game on one line."
            ) from None
        fields = None
    if text == "[" or isinstance(fields, list):
        raise InputError(
            f"{place} begins a JSON array. Put each game on a line of its own instead."
        )
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(
            f"{place} is not a Knucklebones game record. Make one with `knucklebones record`, or "
            "save one from the browser game."
        )
    refuse_newer(place, fields.get("version"), VERSIONS[-1])
    return fields


def single(key: str, given: Any, kind: type) -> Any:
    """`given`, if it is there and is of that kind."""
    if given is None:
        raise InputError(f"it has no {key}")
    _require_kinds(key, [given], {kind})
    return given


def listed(key: str, given: Any, kinds: set[type], size: int | None = None) -> Any:
    """`given` as a tuple, if it is a list of `kinds`."""
    if len(single(key, given, list)) > MAX_MOVES or size not in (None, len(given)):
        raise InputError(f"{key} must list {size or f'at most {MAX_MOVES:,}'} values")
    _require_kinds(key, given, kinds)
    return tuple(given)


def _require_kinds(key: str, items: list[Any], kinds: set[type]) -> None:
    if not kinds.issuperset(map(type, items)):
        stray = next(item for item in items if type(item) not in kinds)
        why = ", which is text: write it without quotes" if isinstance(stray, str) else ""
        raise InputError(f"{key} cannot hold {brief(stray)}{why}")


def by_move(key: str, given: Any, rules: Rules) -> ByMove:
    """A number from 0 to 1 for each action of each move. Only a value can be missing."""
    moves, chances = listed(key, given, {list}), key == "probabilities"
    if not {rules.actions}.issuperset(map(len, moves)):
        raise InputError(f"{key} must list {rules.actions} values for each move")
    flat = list(chain.from_iterable(moves))
    _require_kinds(key, flat, {float, int} if chances else {float, int, type(None)})
    if strays := [number for number in flat if number and not 0 <= number <= 1]:
        raise InputError(f"{key} must lie from 0 to 1, unlike {brief(strays[0])}")
    if chances and any(abs(total - 1) > _ROUNDING for total in set(map(sum, moves))):
        raise InputError("the probabilities of each move must add up to 1")
    numbers = iter([None if number is None else float(number) for number in flat])
    return tuple(zip(*[numbers] * rules.actions, strict=True))
