"""The two solvers behind one interface, `Job`. solve.py adds the checks, saves and threads.

The classic game has its own, since only bricks of wholly unordered positions fit six faces into
memory, and only vector instructions get through them in minutes.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..game.options import Rules
from .classic.index import index
from .classic.sweep import Progress, Scratch, guess, sweep
from .classic.table import number_format
from .general.backups import HALF, NEAREST, ONE
from .general.iteration import Iteration, Mapper, Seat
from .general.space import Space
from .general.variation import VALUE, bricks_of
from .size import OVERHEAD, solve_memory
from .storage import BRICK, Cells

_TASK = 256  # bricks that a thread takes at a time
_SETTLED = 8 / ONE  # a sweep's largest change; rounding alone can keep up a few of the least steps
_USUAL_SWEEPS = {2: 510, 3: 150, 4: 68, 5: 43, 6: 38}  # of the classic game, for the ETA alone


class Job(Protocol):
    bricks: int
    dtype: np.dtype[Any]
    one: int  # the value of a win
    expected_sweeps: int
    bellman_error: float  # once the sweeps have ended

    def guess(self, cells: Cells, parallel_map: Mapper) -> None:
        """Fill `cells` with the values that iteration starts from."""

    def sweeps(self, cells: Cells, parallel_map: Mapper) -> Iterator[str]:
        """Iterate until the values converge. Yields a progress message before each sweep."""


def memory_for(rules: Rules) -> int:
    if not rules.classic:
        return solve_memory(rules)
    return OVERHEAD + len(index(rules.faces).tiles) * BRICK * number_format(rules.faces)[0].itemsize


def tasks(bricks: int) -> tuple[range, list[int]]:
    """The first and last bricks that each thread takes."""
    firsts = range(0, bricks, _TASK)
    return firsts, [min(first + _TASK, bricks) for first in firsts]


class ClassicJob:
    def __init__(self, rules: Rules) -> None:
        self._faces, self._index = rules.faces, index(rules.faces)
        self.bricks = len(self._index.tiles)
        self.dtype, self.one = number_format(rules.faces)
        self.expected_sweeps, self.bellman_error = _USUAL_SWEEPS[rules.faces], 0.0

    def guess(self, cells: Cells, parallel_map: Mapper) -> None:
        list(parallel_map(partial(guess, cells, self._index, self.one), *tasks(self.bricks)))

    def sweeps(self, cells: Cells, parallel_map: Mapper) -> Iterator[str]:
        progress = Progress(np.zeros(self.bricks, np.int32), np.full(self.bricks, -1, np.int32))
        number, changes = 0, cells.size

        def task(first: int, last: int) -> int:
            scratch = Scratch.of(cells.dtype)
            return sweep(cells, self._index, self.one, first, last, number, progress, scratch)

        while changes:
            yield f"{changes:,} values changed"
            number += 1
            changes = sum(parallel_map(task, *tasks(self.bricks)))
        self.bellman_error = int(progress.error.max()) / (self.one * self._faces)


class VariationJob:
    def __init__(self, rules: Rules) -> None:
        self._space = space = Space(rules, merged=True)
        self.bricks, self.one, self.bellman_error = bricks_of(space), ONE, 0.0
        self.dtype: np.dtype[Any] = VALUE
        longer = (0.15 if rules.open_hand else 1.3) * (2 if rules.betting else 1)
        self.expected_sweeps = round(_USUAL_SWEEPS[rules.faces] * longer * space.games)

    def guess(self, cells: Cells, parallel_map: Mapper) -> None:
        cells.fill(HALF)

    def sweeps(self, cells: Cells, parallel_map: Mapper) -> Iterator[str]:
        # After a save, each game that was already solved costs one more sweep.
        iteration, values, games = Iteration(self._space), cells[None], self._space.games
        for game in range(games):
            iteration.begin(values, game, parallel_map)
            change = 1.0
            while change > _SETTLED:
                which = f"game {games - game} of {games}, " * (games > 1)
                yield f"{which}largest change {change:.0e}"
                change = iteration.sweep(values, game, [Seat(None, NEAREST)], parallel_map)
            # What a value was worked out from has since moved by that at most. It is rounded, too.
            self.bellman_error = max(self.bellman_error, change + 0.5 / ONE)
