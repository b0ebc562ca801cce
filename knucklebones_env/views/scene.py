"""What there is to see in a state, as plain data, so that no view needs to know the rules.

The web API sends these dataclasses as JSON, so the page depends on their field names.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..game.layout import AGENTS
from ..game.position import Grid
from ..game.rows import LINE_PAIRS, row_score
from ..game.state import State

Place = tuple[int, int]  # a row and a cell

YOU = "You"  # a player of this name is addressed in the second person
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
    """One player's half of the board."""

    name: str
    rows: tuple[RowScene, ...]
    score: int
    bonus: int | None  # what columns and diagonals add to the rows' scores; None without Lines
    hand: tuple[int, ...]  # the faces rolled and not yet placed: at most one, without open hand
    purse: tuple[int, ...] | None  # each die's worth; None without betting
    worth: int | None  # the sum of `purse`
    spare: int | None  # how many dice of the purse are off the grid; None once the match is over


@dataclass(frozen=True)
class Scene:
    sides: tuple[Side, ...]  # player 0's first
    mover: int | None  # None once the game on the grids is over
    open_hand: bool
    status: str  # a sentence: whose turn it is, or who has won


def scene_of(state: State, names: Sequence[str] = AGENTS) -> Scene:
    """The scene of `state`, with `names` for players 0 and 1, shortened to `NAME_WIDTH`."""
    rules, names = state.rules, [_shown_name(name) for name in names]
    sides = []
    for name, grid, score, hand, purse in zip(
        names, state.grids, state.scores, state.hands, state.purses, strict=True
    ):
        rows = _rows(grid, rules.lines)
        bonus = score - sum(row.score for row in rows) if rules.lines else None
        spare = None if state.over else len(purse) - dice_on(grid)
        holdings = (purse, sum(purse), spare) if rules.betting else (None,) * 3
        sides.append(Side(name, rows, score, bonus, hand, *holdings))
    mover = None if state.over else state.mover
    return Scene(tuple(sides), mover, rules.open_hand, _status(state, names))


def dice_on(grid: Grid) -> int:
    return sum(map(len, grid))


def line_pairs(grid: Grid) -> list[tuple[Place, Place, int]]:
    """The pairs of equal dice that the Lines variation scores, as (place, place, slope).

    The slope is 0 for a pair in a column, and 1 or -1 for a pair on a diagonal.
    """
    faces = {(row, cell): face for row, dice in enumerate(grid) for cell, face in enumerate(dice)}
    return [
        ((row, cell), (other_row, other_cell), (other_cell - cell) // (other_row - row))
        for row, cell, other_row, other_cell in LINE_PAIRS.tolist()
        if faces.get((row, cell), 0) == faces.get((other_row, other_cell))
    ]


def printable(text: str) -> str:
    """`text` with `?` for each control character, which could steer a terminal or break a line."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _shown_name(name: str) -> str:
    """A name that fits its place. A long path keeps its end."""
    name = printable(name)
    return name if len(name) <= NAME_WIDTH else "..." + name[3 - NAME_WIDTH :]


def dice_count(count: int) -> str:
    return "1 die" if count == 1 else f"{count} dice"


def _rows(grid: Grid, lines: bool) -> tuple[RowScene, ...]:
    """Each row's dice and score. A die's `match` is its longest along any one line that scores."""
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


def conjugate(name: str, verb: str) -> str:
    """A subject and its verb: "You win", but "greedy wins"."""
    return f"{name} {verb}" + "s" * (name != YOU)


def possessive(name: str) -> str:
    return "Your" if name == YOU else f"{name}'s"


def game_title(state: State) -> str:
    """Such as "Game 2 of 3" in a betting match, and otherwise empty."""
    games = state.rules.games
    return f"Game {games - state.games_left} of {games}" if games else ""


def _status(state: State, names: Sequence[str]) -> str:
    if state.over:
        if not any(state.rewards):
            return "A draw."
        wins = conjugate(names[state.rewards.index(1)], "win")
        return f"{wins} the match." if state.rules.betting else f"{wins}."
    mover, hand = names[state.mover], state.hands[state.mover]
    game = f"{game_title(state)}. " if state.rules.betting else ""
    task = "move" if state.rules.open_hand or not hand else f"place a {hand[0]}"
    return f"{game}{'Your turn' if mover == YOU else mover} to {task}."
