"""Position text, such as `455,-,12/-,66,3`, and the reset options that set up an episode."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, brief, whole_number
from .layout import AGENTS
from .options import CELLS, GRID, ROWS, Rules
from .rows import Row, encode

Grid = tuple[Row, ...]  # one player's three rows
Grids = tuple[Grid, Grid]
EMPTY: Grids = (((),) * ROWS, ((),) * ROWS)
_FORMAT_HINT = "Write three rows, a slash and the three facing rows, as in 455,-,12/-,66,3."
_DASHES = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}")
_MAX_LENGTH = 200


def format_position(grids: Iterable[Iterable[Iterable[int]]]) -> str:
    """The position text of two grids: the inverse of `parse_position`."""
    return "/".join(",".join("".join(map(str, row)) or "-" for row in grid) for grid in grids)


def row_codes(grids: Grids) -> NDArray[np.uint16]:
    """The grids as a struct stores them: row codes [side, row]."""
    return np.array([[encode(row) for row in grid] for grid in grids], np.uint16)


def parse_position(text: str, faces: int) -> Grids:
    """The grids that position text describes. Spaces are ignored, and an empty row may be blank.

    Malformed text, a face on both sides of a row, or a full grid raises `InputError`.
    """

    def refuse(cause: str) -> InputError:
        return InputError(f"Position {brief(text)} {cause}")

    if not isinstance(text, str) or len(text) > _MAX_LENGTH:
        raise refuse(f"is not position text. {_FORMAT_HINT}")
    sides = [side.split(",") for side in "".join(text.split()).split("/")]
    if [len(side) for side in sides] != [ROWS, ROWS]:
        raise refuse(f"does not have three rows on each side of one slash. {_FORMAT_HINT}")
    sides = [["" if row in _DASHES else row for row in side] for side in sides]
    for row in sides[0] + sides[1]:
        if invalid := [die for die in row if die not in "123456"[:faces]]:
            raise refuse(f"has {invalid[0]!r} for a die. Use faces 1 to {faces}, or - for no dice.")
        if len(row) > CELLS:
            raise refuse(f"has {len(row)} dice in the row {row}. A row holds three at most.")
    own, other = (tuple(tuple(map(int, row)) for row in side) for side in sides)
    for number, (mine, theirs) in enumerate(zip(own, other, strict=True), 1):
        if both := set(mine) & set(theirs):
            raise refuse(
                f"has a {min(both)} on both sides of a row (row {number}). A die removes its "
                "face from the facing row, so take it off one side."
            )
    if GRID in (sum(map(len, own)), sum(map(len, other))):
        raise refuse("has a full grid, so that game is over. Leave a cell free on each side.")
    return own, other


@dataclass(frozen=True)
class Start:
    """The reset options `first`, `position` and `dice`, once they have been checked."""

    first: int | None = None  # None: by a roll
    grids: Grids = EMPTY
    dice: tuple[int, ...] = ()  # scripted rolls, which come before any random ones

    @classmethod
    def from_options(cls, options: Mapping[str, Any] | None, rules: Rules) -> Start:
        """Check a user's reset options. Unknown keys pass: the environments warn of those."""
        if options is None:
            return cls()
        if not isinstance(options, Mapping):
            raise InputError(f"Reset options must be a dict, not {brief(options)}.")
        first, position, dice = (options.get(key) for key in ("first", "position", "dice"))
        if first is None and position is not None:
            first = AGENTS[0]
        if first is not None and not (isinstance(first, str) and first in AGENTS):
            raise InputError(f"first must be 'player_0' or 'player_1', not {brief(first)}.")
        if dice is None:
            dice = ()
        if not isinstance(dice, list | tuple | range) and np.ndim(dice) != 1:
            raise InputError(f"dice must be a list of faces, such as [5, 2], not {brief(dice)}.")
        return cls(
            None if first is None else AGENTS.index(first),
            EMPTY if position is None else parse_position(position, rules.faces),
            tuple(whole_number("Each of dice", face, 1, rules.faces) for face in dice),
        )
