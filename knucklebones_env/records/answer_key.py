"""The exact judge of a solved game. A small game is solved when it is first asked for."""

from __future__ import annotations

from ..game.options import Rules
from ..judges.base import Judge
from ..judges.find import require_judge, solve_if_quick, solve_on_first_use


def answer_key(rules: Rules, *, any_size: bool = False) -> Judge:
    """The exact judge for `rules`. A game that is quick to solve is solved if it has no table.

    With `any_size` a slower one is too. Otherwise that raises `MissingTableError`, which says how
    to solve it.
    """
    (solve_on_first_use if any_size else solve_if_quick)(rules)
    return require_judge(rules, exact=True)
