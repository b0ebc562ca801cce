"""The schema of one line of a record file, and the reading of such lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TextIO, TypeAlias

import msgspec
from msgspec import Meta

from ..errors import InputError, refuse_newer
from ..files import PathLike, open_text
from ..game.layout import AGENTS

FORMAT = "knucklebones-record"
VERSION = 2
MAX_LINE = 2**20  # characters
MAX_MOVES = 100_000

Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Moves: TypeAlias = Annotated[tuple[int, ...], Meta(max_length=MAX_MOVES)]
ByMove: TypeAlias = tuple[tuple[Share | None, ...], ...]  # [move][action]


class Line(msgspec.Struct):
    """`GameRecord` says what each field means."""

    format: Literal["knucklebones-record"]
    version: Annotated[int, Meta(ge=1, le=VERSION)]
    rules: dict[str, Any]
    first: int
    dice: Moves
    actions: Moves
    players: tuple[str, str] = AGENTS
    position: str | None = None
    forfeit: bool | Annotated[int, Meta(ge=0, le=1)] | None = None  # pandas writes 1.0 and null
    rewards: tuple[int, int] | None = None
    values: ByMove | None = None
    estimates: ByMove | None = None
    probabilities: tuple[tuple[Share, ...], ...] | None = None
    fingerprints: tuple[str | None, str | None] | None = None
    judge: str | None = None


_DECODER = msgspec.json.Decoder(Line, strict=False)  # other tools write 3 back as 3.0 or "3"


def file_lines(path: PathLike) -> Iterator[tuple[Line, str]]:
    """Each game's line, with its place in the file for messages."""
    with open_text(path) as stream:
        yield from stream_lines(stream, str(path))


def stream_lines(stream: TextIO, source: str) -> Iterator[tuple[Line, str]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
        place = f"{source}, line {number}"
        if len(line) > MAX_LINE:
            raise InputError(
                f"{place} is over the limit of {MAX_LINE:,} characters. Put one game on each line."
            )
        # A mark stands in mid-file where files were joined, and Ctrl-Z at the end after `copy`.
        if text := line.strip("\N{ZERO WIDTH NO-BREAK SPACE}\N{NO-BREAK SPACE}\x1a \t\r\n"):
            try:
                yield _DECODER.decode(text), place
            except (ValueError, RecursionError) as error:
                raise _unreadable(text, place, error) from None


def refusal(place: str, error: Exception) -> InputError:
    cause = str(error).rstrip(".")
    return InputError(f"{place} does not replay: {cause}. Restore the line, or remove it.")


def _unreadable(text: str, place: str, error: Exception) -> InputError:
    if text.startswith("["):
        return InputError(f"{place} begins a JSON array. Put each game on a line of its own.")
    try:
        fields = msgspec.json.decode(text) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return InputError(
            f"{place} is cut off or is not valid JSON. Put each whole game on one line."
        )
    if fields.get("format") != FORMAT:
        return InputError(
            f"{place} is not a Knucklebones game record. Make one with `knucklebones record`, or "
            "save one from the browser game."
        )
    refuse_newer(place, fields.get("version"), VERSION)
    return refusal(place, error)
