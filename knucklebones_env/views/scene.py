"""What there is to see in a state, as plain data that every view draws alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..game.layout import AGENTS
from ..game.position import Grid
from ..game.rows import LINE_PAIRS, row_score
from ..game.state import State

Place = tuple[int, int]  # a row and a cell

YOU = "You"
NAME_WIDTH = 24
MATCH_WORDS = {1: "", 2: "double", 3: "triple"}


@dataclass(frozen=True)
class Die:
    face: int
    match: int  # 2 in a double and 3 in a triple, along any line that scores; otherwise 1


@dataclass(frozen=True)
class RowScene:
    dice: tuple[Die, ...]  # in cell order
    score: int


@dataclass(frozen=True)
class Side:
    name: str
    rows: tuple[RowScene, ...]
    score: int
    bonus: int | None  # what columns and diagonals add to the rows' scores; None without Lines
    hand: tuple[int, ...]
    purse: tuple[int, ...] | None  # each die's worth; None without betting
    worth: int | None
    spare: int | None  # the dice of the purse that are off the grid, until the game ends


@dataclass(frozen=True)
class Scene:
    sides: tuple[Side, ...]  # player 0's first
    mover: int | None  # None once the game on the grids is over
    open_hand: bool
    status: str


def scene_of(state: State, names: Sequence[str] = AGENTS) -> Scene:
    rules, names = state.rules, [_shown_name(name) for name in names]
    sides = []
    for name, grid, score, hand, purse in zip(
        names, state.grids, state.scores, state.hands, state.purses, strict=True
    ):
        rows = _rows(grid, rules.lines)
        bonus = score - sum(row.score for row in rows) if rules.lines else None
        spare = None if state.over else len(purse) - placed(grid)
        holdings = (purse, sum(purse), spare) if rules.betting else (None,) * 3
        sides.append(Side(name, rows, score, bonus, hand, *holdings))
    mover = None if state.over else state.mover
    return Scene(tuple(sides), mover, rules.open_hand, _status(state, names))


def placed(grid: Grid) -> int:
    return sum(map(len, grid))


def line_pairs(grid: Grid) -> list[tuple[Place, Place, int]]:
    """Each two dice that match under Lines, and their line's slope: 0 unless it is a diagonal."""
    faces = {(row, cell): face for row, dice in enumerate(grid) for cell, face in enumerate(dice)}
    return [
        ((row, cell), (other_row, other_cell), (other_cell - cell) // (other_row - row))
        for row, cell, other_row, other_cell in LINE_PAIRS.tolist()
        if faces.get((row, cell), 0) == faces.get((other_row, other_cell))
    ]


def printable(text: str) -> str:
    """`text` with nothing in it that could steer a terminal or break a line."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _shown_name(name: str) -> str:
    """A name that fits its place. A long path keeps its end."""
    name = printable(name)
    return name if len(name) <= NAME_WIDTH else "..." + name[3 - NAME_WIDTH :]


def dice_count(count: int) -> str:
    return "1 die" if count == 1 else f"{count} dice"


def _rows(grid: Grid, lines: bool) -> tuple[RowScene, ...]:
    matches = {
        (r, cell): dice.count(f) for r, dice in enumerate(grid) for cell, f in enumerate(dice)
    }
    pairs = line_pairs(grid) if lines else []
    # The slope tells apart the lines that cross at a die.
    partners = Counter((end, slope) for *ends, slope in pairs for end in ends)
    for (place, _), count in partners.items():
        matches[place] = max(matches[place], count + 1)
    return tuple(
        RowScene(tuple(Die(f, matches[row, cell]) for cell, f in enumerate(dice)), row_score(dice))
        for row, dice in enumerate(grid)
    )


def does(name: str, verb: str) -> str:
    return f"{name} {verb}" + "s" * (name != YOU)


def whose(name: str) -> str:
    return "Your" if name == YOU else f"{name}'s"


def game_title(state: State) -> str:
    games = state.rules.games
    return f"Game {games - state.games_left} of {games}" if games else ""


def _status(state: State, names: Sequence[str]) -> str:
    if state.over:
        if not any(state.rewards):
            return "A draw."
        wins = does(names[state.rewards.index(1)], "win")
        return f"{wins} the match." if state.rules.betting else f"{wins}."
    mover, hand = names[state.mover], state.hands[state.mover]
    game = f"{game_title(state)}. " if state.rules.betting else ""
    task = "move" if state.rules.open_hand or not hand else f"place a {hand[0]}"
    return f"{game}{'Your turn' if mover == YOU else mover} to {task}."
