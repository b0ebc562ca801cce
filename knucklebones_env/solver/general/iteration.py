"""Value iteration over a state space, for optimal play, a best response or two fixed policies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .backups import ONE, ValueArray, backup_moves, backup_rolls, score_endings
from .cells import ENDED, ROLL, STEPS
from .graph import moves_of, rolls_of
from .space import LOST, WON, Space

Mapper: TypeAlias = Callable[..., Iterable[Any]]  # `map`, or that of a pool of threads
_TASK = 2**19  # cells that a thread takes at a time


class Policy(NamedTuple):
    """A tabular policy in fixed point: an action's probability is its weight / `total`.

    Whatever a state's weights fall short of `total` is the probability of a forfeit, which scores
    0.
    """

    weights: NDArray[np.unsignedinteger]  # [cell, face - 1, row]
    total: int


class Seat(NamedTuple):
    """How one player's values are backed up."""

    policy: Policy | None  # None takes the best move
    rounding: float  # DOWN, NEAREST or UP, from backups.py
    zero_sum: bool = True  # False for a quantity that both players share, such as a probability


class ValueIteration:
    """In-place (Gauss-Seidel) value iteration on `values` [seat to move, cell], the mover's values.

    With one seat, both players follow it. A match is solved by backward induction over its games,
    each named by how many games are left after it: for game 0, 1, ..., call `begin`, and then
    `sweep` until the values converge.
    """

    def __init__(self, space: Space) -> None:
        self.space, self._moves, self._rolls = space, moves_of(space), rolls_of(space)
        sizes = np.diff(space.atlas.bounds)
        self._widest = int(sizes.max())
        self._tasks = [self._split(lanes) for lanes in sizes.T]

    def _split(self, lanes: NDArray[np.int32]) -> tuple[list[int], list[int]]:
        """Split a step into tasks of like cost: their first blocks, and their exclusive ends.

        `lanes` [kind] is how many lanes the step has in a block of each kind.
        """
        firsts = self.space.first_of_kind
        done = np.append(0, np.cumsum(np.diff(firsts) * np.where(lanes, lanes + 8, 0)))
        if not done[-1]:
            return [], []
        cuts = np.interp(np.arange(_TASK, done[-1], _TASK), done, firsts).astype(int).tolist()
        return [0, *cuts], [*cuts, int(firsts[-1])]

    def begin(self, values: ValueArray, game: int, parallel_map: Mapper = map) -> None:
        """Set the values that sweeps of `game` leave fixed: those of its final positions."""
        atlas = self.space.atlas
        values[:, atlas.start[:-1] + LOST], values[:, atlas.start[:-1] + WON] = 0, ONE

        def task(first: int, last: int) -> None:
            score_endings(atlas, game, first, last, self.space.blank.copy(), values)

        list(parallel_map(task, *self._tasks[game * STEPS + ENDED]))

    def sweep(
        self, values: ValueArray, game: int, seats: Sequence[Seat], parallel_map: Mapper = map
    ) -> float:
        """Back up each value of `game` once, and return the largest change, in wins."""
        change = 0
        for step in range(game * STEPS + ENDED + 1, (game + 1) * STEPS):
            firsts, lasts = self._tasks[step]
            each = parallel_map if len(firsts) > 1 else map
            change = max([change, *each(partial(self._backup, values, seats, step), firsts, lasts)])
        return change / ONE

    def _backup(
        self, values: ValueArray, seats: Sequence[Seat], step: int, first: int, last: int
    ) -> int:
        space, sums, change = self.space, np.empty(self._widest, np.int64), 0
        atlas, open_hand = space.atlas, space.rules.open_hand
        for number, (policy, rounding, zero_sum) in enumerate(seats):
            own, other = values[number], values[number - 1]
            if step % STEPS == ROLL:
                found = backup_rolls(atlas, self._rolls, step // STEPS, first, last, own, rounding)
            else:
                weights, total = policy or (None, 1)
                how = (zero_sum, weights, open_hand, 1 / (total * space.dice), rounding, sums)
                found = backup_moves(atlas, self._moves, step, first, last, own, other, *how)
            change = max(change, found)
        return change
