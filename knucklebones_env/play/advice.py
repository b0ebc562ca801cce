"""What each row is worth to the mover, where a value function covers the rules."""

from __future__ import annotations

from dataclasses import dataclass

from ..evaluation.analysis import analyze, best_values
from ..game.options import Rules
from ..game.position import format_position
from ..game.snapshot import State
from ..opponents.lookup import as_opponent
from ..solver.table import MissingTableError
from ..views.moves import choices

_ADVISER = "expectimax:3"  # where no judge covers the rules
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


def hint(state: State) -> str:
    advice = advise(state)
    if advice is None:
        face, row = choices(state)[as_opponent(_ADVISER, state.rules, 0).act(state.observation())]
        return f"Hint: {_ADVISER} would put the {face} in row {row + 1}."
    kind = "exact" if advice.exact else "the champion's estimate"
    lines = [f"Hint: your expected score ({kind}), with a draw as half a win."]
    for row, value in enumerate(advice.values):
        shown = "full" if value is None else f"{value:.1%}" + "  best" * (row in advice.best)
        lines.append(f"  row {row + 1}  {shown}")
    return "\n".join(lines)
