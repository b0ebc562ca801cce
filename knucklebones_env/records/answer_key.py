"""The exact judge of a solved game. A small game is solved when it is first asked for."""

from __future__ import annotations

from contextlib import suppress

from ..files import exclusive, home
from ..game.options import Rules
from ..judges.base import Judge
from ..judges.find import require_judge
from ..progress import progress_bar
from ..solver import MissingTableError
from ..solver.size import Size
from ..solver.solve import solve

_SOLVED_UNASKED = 50_000_000  # values in a table: seconds of work, and at most 200 MB


def answer_key(rules: Rules, *, any_size: bool = False) -> Judge:
    """Unless `any_size`, a large game with no table raises MissingTableError, with the fix."""
    with suppress(MissingTableError):
        return require_judge(rules, exact=True)
    if any_size or Size(rules, merged=True).cells <= _SOLVED_UNASKED:
        home().mkdir(parents=True, exist_ok=True)
        with (
            exclusive(home() / "first-use.lock", None),  # programs that start together take turns
            progress_bar(f"Solving '{rules}', on first use only") as advance,
        ):
            solve(rules, report=advance)
    return require_judge(rules, exact=True)
