"""The games inside every environment, which a benchmark run can count and seed."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..game.batch import Games
from ..oversight import Overseer, open_runs, tell_of_moves


class OverseenGames(Games):
    overseer: Overseer | None = None
    _meter: Callable[[int], None] | None = None

    @property
    def meter(self) -> Callable[[int], None] | None:
        return self.overseer or self._meter or (self._tell if open_runs else None)

    @meter.setter
    def meter(self, meter: Callable[[int], None] | None) -> None:
        self._meter = meter

    def _tell(self, moves: int) -> None:
        tell_of_moves(moves, self.rules)

    def seed(self, seeds: NDArray[np.uint64]) -> None:
        """Game i of `reset(seed=s)` has the seed s + i, so each run moves its seeds far away."""
        super().seed(seeds + self.overseer.offset if self.overseer else seeds)
