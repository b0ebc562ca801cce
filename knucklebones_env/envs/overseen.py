"""The `Games` inside every environment, with the hooks that a benchmark run counts and seeds by.

They also warn of the first forfeit. Every environment passes a finished game through `summary`,
`tally`, `step_and_restart` or `reset`, so that is where one is noticed.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..game.batch import Games, Summary
from ..game.layout import NOBODY, Flags, Floats, Ints
from ..game.position import Start
from ..oversight import Overseer, active_runs, report_uncounted_moves

FORFEIT_WARNING = (
    "A masked action was played, which forfeits that game: its mover gets -1. Apply the action "
    "mask, also in any opponent of your own. Later forfeits are not announced."
)


class OverseenGames(Games):
    """`Games` that report their moves to the benchmark run that is under way, if there is one.

    A run sets `overseer` on its own environments, whose moves count against its budget. Any other
    environment's moves reach the run as uncounted.
    """

    overseer: Overseer | None = None
    _on_moves: Callable[[int], None] | None = None
    _warned = False

    @property
    def on_moves(self) -> Callable[[int], None] | None:
        return self.overseer or self._on_moves or (self._report_moves if active_runs else None)

    @on_moves.setter
    def on_moves(self, on_moves: Callable[[int], None] | None) -> None:
        self._on_moves = on_moves

    def _report_moves(self, moves: int) -> None:
        report_uncounted_moves(moves, self.rules)

    def seed(self, seeds: NDArray[np.uint64]) -> None:
        """Add the run's offset. Game i has the seed s + i, so runs s and s + 1 would share dice."""
        super().seed(seeds + self.overseer.offset if self.overseer else seeds)

    def reset(self, index: Ints | None = None, start: Start | None = None) -> None:
        if index is not None and (self.states["forfeiter"][index] != NOBODY).any():
            self._warn_of_forfeit()
        super().reset(index, start)

    def summary(self) -> Summary:
        summary = super().summary()
        if summary[3] != NOBODY:
            self._warn_of_forfeit()
        return summary

    def tally(self, seat: int) -> Ints:
        tally = super().tally(seat)
        if not self._warned and np.count_nonzero(tally[2:4]):  # `illegal` and `opponent_illegal`
            self._warn_of_forfeit()
        return tally

    def step_and_restart(self, actions: Ints) -> tuple[Floats, Flags]:
        outcome = super().step_and_restart(actions)
        if not self._warned and np.count_nonzero(self.forfeited):
            self._warn_of_forfeit()
        return outcome

    def _warn_of_forfeit(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(f"{FORFEIT_WARNING} To find it, pass illegal='raise'.", stacklevel=4)
