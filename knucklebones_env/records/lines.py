"""The schema of one line of a record file, and the reading of such lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Literal, TextIO, TypeAlias

import msgspec
from msgspec import Meta

from ..errors import InputError, refuse_newer
from ..files import PathLike, open_text
from ..game.layout import AGENTS

FORMAT = "knucklebones-record"
VERSION = 2
MAX_LINE = 2**20  # characters
MAX_MOVES = 100_000

UnitFloat: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
IntList: TypeAlias = Annotated[tuple[int, ...], Meta(max_length=MAX_MOVES)]
ByMove: TypeAlias = tuple[tuple[UnitFloat | None, ...], ...]  # [move][action]


class Line(msgspec.Struct):
    """One line's JSON, whose types msgspec checks. `GameRecord` says what each field means."""

    format: Literal["knucklebones-record"]
    version: Annotated[int, Meta(ge=1, le=VERSION)]
    rules: dict[str, object]
    first: int
    dice: IntList
    actions: IntList
    players: tuple[str, str] = AGENTS
    position: str | None = None
    forfeit: bool | Annotated[int, Meta(ge=0, le=1)] | None = None  # pandas writes 1.0 and null
    rewards: tuple[int, int] | None = None
    values: ByMove | None = None
    estimates: ByMove | None = None
    probabilities: tuple[tuple[UnitFloat, ...], ...] | None = None
    fingerprints: tuple[str | None, str | None] | None = None
    judge: str | None = None


_DECODER = msgspec.json.Decoder(Line, strict=False)  # other tools write 3 back as 3.0 or "3"


def file_lines(path: PathLike) -> Iterator[tuple[Line, str]]:
    """Each decoded line of a file, with a location such as "games.jsonl, line 3" for errors."""
    with open_text(path) as stream:
        yield from stream_lines(stream, str(path))


def stream_lines(stream: TextIO, source: str) -> Iterator[tuple[Line, str]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
        location = f"{source}, line {number}"
        if len(line) > MAX_LINE:
            raise InputError(
                f"{location} is over the limit of {MAX_LINE:,} characters. "
                "Put one game on each line."
            )
        # Joining files leaves byte order marks inside, and Windows' `copy` adds Ctrl-Z at the end.
        if text := line.strip("\N{ZERO WIDTH NO-BREAK SPACE}\N{NO-BREAK SPACE}\x1a \t\r\n"):
            try:
                yield _DECODER.decode(text), location
            except (ValueError, RecursionError) as error:
                raise _decode_error(text, location, error) from None


def replay_error(location: str, error: Exception) -> InputError:
    cause = str(error).rstrip(".")
    return InputError(f"{location} does not replay: {cause}. Restore the line, or remove it.")


def _decode_error(text: str, location: str, error: Exception) -> InputError:
    """The most specific explanation of why a line does not fit the schema."""
    if text.startswith("["):
        return InputError(f"{location} begins a JSON array. Put each game on a line of its own.")
    try:
        fields = msgspec.json.decode(text) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return InputError(
            f"{location} is cut off or is not valid JSON. Put each whole game on one line."
        )
    if fields.get("format") != FORMAT:
        return InputError(
            f"{location} is not a Knucklebones game record. Make one with `knucklebones record`, "
            "or save one from the browser game."
        )
    refuse_newer(location, fields.get("version"), VERSION)
    return replay_error(location, error)
