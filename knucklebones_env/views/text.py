"""A game as plain text: no colour, and at most 80 columns."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from ..game.layout import AGENTS
from ..game.options import CELLS, ROWS
from ..game.state import State
from .scene import MATCH_WORDS, NAME_WIDTH, RowScene, Scene, dice_count, scene_of

WIDTH = 80
_ROW_WIDTH = len("6 6 6 (54) triple")


def draw_text(state: State, names: Sequence[str] = AGENTS, notes: Sequence[str] = ()) -> str:
    """The board, with player 0 on the left. `notes`, if given, has a remark to follow each row."""
    return scene_text(scene_of(state, names), notes)


def scene_text(scene: Scene, notes: Sequence[str] = ()) -> str:
    """As `draw_text`, from a scene."""

    def line(label: str, left: str, right: str, note: str = "") -> str:
        return f"{label:<7}{left:>{NAME_WIDTH}} | {right:<{_ROW_WIDTH}}  {note}".rstrip()

    sides = scene.sides
    lines = [line("", *(side.name for side in sides))]
    for row in range(ROWS):
        left, right = (_row_parts(side.rows[row]) for side in sides)
        note = notes[row] if notes else ""
        lines.append(line(f"row {row + 1}", " ".join(left[::-1]), " ".join(right), note))
    if sides[0].bonus is not None:
        lines.append(line("lines", *(f"+{side.bonus}" for side in sides)))
    lines.append(line("score", *(str(side.score) for side in sides)))
    if scene.open_hand:
        lines.append(line("hand", *(" ".join(map(str, side.hand)) or "-" for side in sides)))
    if sides[0].purse is not None:
        purses = (f"{dice_count(len(side.purse or ()))}, worth {side.worth}" for side in sides)
        lines.append(line("purse", *purses))
        if len({worth for side in sides for worth in side.purse or ()}) > 1:
            held = (textwrap.wrap(_contents(side.purse or ()), NAME_WIDTH) for side in sides)
            lines += [line("", *pair) for pair in zip_longest(*held, fillvalue="")]
        if scene.mover is not None:
            lines.append(line("left", *(f"{side.spare} to place" for side in sides)))
    return "\n".join([*lines, *textwrap.wrap(scene.status, WIDTH)])


def _contents(purse: Sequence[int]) -> str:
    """Such as 3x1 2x5, for three dice worth 1 and two worth 5."""
    return " ".join(f"{count}x{worth}" for worth, count in Counter(purse).items())


def _row_parts(row: RowScene) -> list[str]:
    """The dice, their score and any match, from the middle of the board outwards."""
    faces = [die.face for die in row.dice]
    cells = " ".join([*map(str, faces), *"." * (CELLS - len(faces))])
    return [cells, f"({row.score:>2})", MATCH_WORDS[max(map(faces.count, faces), default=1)]]
