"""What each row is worth to the mover, where a value function covers the rules."""

from __future__ import annotations

from dataclasses import dataclass

from ..evaluation.analysis import analyze, best_values
from ..game.options import Rules
from ..game.position import format_position
from ..game.snapshot import State
from ..solver.table import MissingTableError

_TIE = 5e-5  # the full table's values are rounded to about this


@dataclass(frozen=True)
class Advice:
    values: tuple[float | None, ...]  # the mover's expected score; None for a full row
    best: tuple[int, ...]  # the rows that share the highest value
    exact: bool


def has_coach(rules: Rules) -> bool:
    """The classic game has one; with a smaller die, only once it has been solved."""
    if not rules.classic:
        return False
    try:
        best_values(rules.faces)
    except MissingTableError:
        return False
    return True


def advise(state: State) -> Advice | None:
    """For a live game whose die has been rolled. None if its rules have no coach."""
    if not has_coach(state.rules):
        return None
    position = format_position((state.grids[state.mover], state.grids[1 - state.mover]))
    found = analyze(position, state.hands[state.mover][0], faces=state.rules.faces)
    values = {row: value for row, value in enumerate(found.values) if value is not None}
    best = tuple(row for row, value in values.items() if value >= max(values.values()) - _TIE)
    return Advice(found.values, best, found.exact)
