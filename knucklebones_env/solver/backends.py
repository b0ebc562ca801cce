"""The two implementations of value iteration, behind the one interface that solve.py drives.

The general one could solve the classic game too, but not with six faces. That fits in memory only
if all orders of the rows share one entry, and takes minutes only with SIMD instructions.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Protocol

import numpy as np

from ..game.options import Rules
from .classic.index import index
from .classic.sweep import BrickStatus, Scratch, initialize_from_lead, sweep
from .classic.table import number_format
from .general.backups import HALF, NEAREST, ONE
from .general.iteration import Mapper, Seat, ValueIteration
from .general.space import Space
from .general.variation import VALUE, bricks_of
from .size import OVERHEAD, solve_memory
from .storage import BRICK, TableValues

_BRICKS_PER_TASK = 256  # bricks that a thread takes at a time
# A variation has converged once no value changes by more than this in a sweep. It is not 0, because
# rounding alone can keep values moving by a few units in the last place.
_TOLERANCE = 8 / ONE
_USUAL_SWEEPS = {2: 510, 3: 150, 4: 68, 5: 43, 6: 38}  # of the classic game, for the ETA alone


class Backend(Protocol):
    """Value iteration for one set of rules, in place on a flat array that the caller owns."""

    bricks: int  # the table's length, in the unit that storage.py defines
    dtype: np.dtype[np.unsignedinteger]
    one: int  # values are in fixed point, and this integer is a win
    expected_sweeps: int  # for the ETA alone
    bellman_error: float  # the largest, in wins; set once `sweeps` is exhausted

    def initialize(self, table: TableValues, parallel_map: Mapper) -> None:
        """Fill `table` with the values that iteration starts from."""

    def sweeps(self, table: TableValues, parallel_map: Mapper) -> Iterator[str]:
        """Sweep until the values converge, yielding a progress message before each sweep.

        Any `table` of values from 0 to `one` will do as a start, so a solve resumes by calling this
        again.
        """


def memory_needed(rules: Rules) -> int:
    """The bytes that solving `rules` takes."""
    if not rules.classic:
        return solve_memory(rules)
    return OVERHEAD + len(index(rules.faces).tiles) * BRICK * number_format(rules.faces)[0].itemsize


def brick_ranges(bricks: int) -> tuple[range, list[int]]:
    """Split the bricks into tasks for threads: the starts, and the exclusive ends."""
    firsts = range(0, bricks, _BRICKS_PER_TASK)
    return firsts, [min(first + _BRICKS_PER_TASK, bricks) for first in firsts]


class ClassicBackend:
    """Runs classic/sweep.py until a sweep changes no value."""

    def __init__(self, rules: Rules) -> None:
        self._faces, self._index = rules.faces, index(rules.faces)
        self.bricks = len(self._index.tiles)
        self.dtype, self.one = number_format(rules.faces)
        self.expected_sweeps, self.bellman_error = _USUAL_SWEEPS[rules.faces], 0.0

    def initialize(self, table: TableValues, parallel_map: Mapper) -> None:
        list(
            parallel_map(
                partial(initialize_from_lead, table, self._index, self.one),
                *brick_ranges(self.bricks),
            )
        )

    def sweeps(self, table: TableValues, parallel_map: Mapper) -> Iterator[str]:
        status = BrickStatus(np.zeros(self.bricks, np.int32), np.full(self.bricks, -1, np.int32))
        sweep_number, changes = 0, table.size

        def task(first: int, last: int) -> int:
            scratch = Scratch.of(table.dtype)
            return sweep(table, self._index, self.one, first, last, sweep_number, status, scratch)

        while changes:
            yield f"{changes:,} values changed"
            sweep_number += 1
            changes = sum(parallel_map(task, *brick_ranges(self.bricks)))
        self.bellman_error = int(status.error.max()) / (self.one * self._faces)


class GeneralBackend:
    """Runs general/iteration.py on each game of a match in turn, from the last."""

    def __init__(self, rules: Rules) -> None:
        self._space = space = Space(rules, merged=True)
        self.bricks, self.one, self.bellman_error = bricks_of(space), ONE, 0.0
        self.dtype: np.dtype[np.unsignedinteger] = VALUE
        length_factor = (0.15 if rules.open_hand else 1.3) * (2 if rules.betting else 1)
        self.expected_sweeps = round(_USUAL_SWEEPS[rules.faces] * length_factor * space.games)

    def initialize(self, table: TableValues, parallel_map: Mapper) -> None:
        table.fill(HALF)

    def sweeps(self, table: TableValues, parallel_map: Mapper) -> Iterator[str]:
        # After a save, each game that was already solved costs one more sweep.
        iteration, values, games = ValueIteration(self._space), table[None], self._space.games
        for game in range(games):
            iteration.begin(values, game, parallel_map)
            change = 1.0
            while change > _TOLERANCE:
                prefix = f"game {games - game} of {games}, " * (games > 1)
                yield f"{prefix}largest change {change:.0e}"
                change = iteration.sweep(values, game, [Seat(None, NEAREST)], parallel_map)
            # A value's successors moved by at most `change` after its backup, which also rounded.
            self.bellman_error = max(self.bellman_error, change + 0.5 / ONE)
