"""The exact judge of a solved game. A small game is solved when it is first asked for."""

from __future__ import annotations

from ..game.options import Rules
from ..judges.base import Judge
from ..judges.find import require_judge, solve_if_quick, solve_on_first_use


def answer_key(rules: Rules, *, any_size: bool = False) -> Judge:
    """Unless `any_size`, a large game with no table raises MissingTableError, with the fix."""
    (solve_on_first_use if any_size else solve_if_quick)(rules)
    return require_judge(rules, exact=True)
