"""A game as plain text: no colour, and at most 80 columns."""

from __future__ import annotations

from collections.abc import Sequence

from ..game.options import CELLS, ROWS
from ..game.snapshot import State
from ..game.state import AGENTS

_SIDE = 24


def draw_text(state: State, names: Sequence[str] = AGENTS, notes: Sequence[str] = ()) -> str:
    """Player 0's rows on the left, facing player 1's. `notes` has a remark for each row."""
    names = [name if len(name) <= _SIDE else "..." + name[3 - _SIDE :] for name in names]

    def line(label: str, left: object, right: object, note: str = "") -> str:
        return f"{label:<7}{left!s:>{_SIDE}} | {right!s:<{CELLS * 2}}{note}".rstrip()

    lines = [line("", *names)]
    for row in range(ROWS):
        left, right = (_cells(grid[row]) for grid in state.grids)
        lines.append(line(f"row {row + 1}", left, right, f"  {notes[row]}" if notes else ""))
    lines.append(line("score", *state.scores))
    if state.rules.open_hand:
        lines.append(line("hand", *(" ".join(map(str, hand)) or "-" for hand in state.hands)))
    if state.rules.betting:
        lines.append(line("purse", *(f"{len(p)} dice, worth {sum(p)}" for p in state.purses)))
    return "\n".join([*lines, _status(state, names)])


def _cells(row: Sequence[int]) -> str:
    return " ".join([*map(str, row), *"." * (CELLS - len(row))])


def _status(state: State, names: Sequence[str]) -> str:
    if state.over:
        return f"{names[state.rewards.index(1)]} wins." if any(state.rewards) else "A draw."
    mover, games = names[state.mover], state.rules.games
    game = f"Game {games - state.games_left} of {games}. " if games else ""
    if state.rules.open_hand or not state.hands[state.mover]:
        return f"{game}{mover} to move."
    return f"{game}{mover} to place a {state.hands[state.mover][0]}."
