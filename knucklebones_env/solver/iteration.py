"""Value iteration over a state space, for optimal play, a best response or two fixed policies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .backups import ONE, Worths, renew_moves, renew_rolls, score_endings
from .cells import ENDED, ROLL, STEPS
from .graph import moves_of, rolls_of
from .space import LOST, WON, Space

Mapper: TypeAlias = Callable[..., Iterable[Any]]  # `map`, or that of a pool of threads
_TASK = 2**19  # cells that a thread takes at a time


class Policy(NamedTuple):
    """A player's chance of each move. What is missing from `total` is the chance of a forfeit."""

    weights: NDArray[Any]  # [cell, face - 1, row]
    total: int


class Iteration:
    """Renews `values` [seat to move, cell] in place. One seat alone plays against itself.

    A match is solved game by game, from the last: `begin` each, and `sweep` it until it settles.
    """

    def __init__(self, space: Space) -> None:
        self.space, self._moves, self._rolls = space, moves_of(space), rolls_of(space)
        sizes = np.diff(space.atlas.bounds)
        self._widest = int(sizes.max())
        self._tasks = [self._split(lanes) for lanes in sizes.T]

    def _split(self, lanes: NDArray[np.int32]) -> tuple[list[int], list[int]]:
        """The first and last blocks of a step's tasks, given its lanes in each kind."""
        firsts = self.space.first_of_kind
        done = np.append(0, np.cumsum(np.diff(firsts) * np.where(lanes, lanes + 8, 0)))
        if not done[-1]:
            return [], []
        cuts = np.interp(np.arange(_TASK, done[-1], _TASK), done, firsts).astype(int).tolist()
        return [0, *cuts], [*cuts, int(firsts[-1])]

    def begin(self, values: Worths, game: int, over: Mapper = map) -> None:
        """Fix the values of the endings of the game that has `game` games left after it."""
        atlas = self.space.atlas
        values[:, atlas.start[:-1] + LOST], values[:, atlas.start[:-1] + WON] = 0, ONE

        def task(first: int, last: int) -> None:
            score_endings(atlas, game, first, last, self.space.blank.copy(), values)

        list(over(task, *self._tasks[game * STEPS + ENDED]))

    def sweep(
        self, values: Worths, game: int, policies: Sequence[Policy | None], over: Mapper = map
    ) -> float:
        """Renew each value of `game` once, and give the largest change. None plays its best."""
        change = 0
        for step in range(game * STEPS + ENDED + 1, (game + 1) * STEPS):
            tasks = self._tasks[step]
            each = over if len(tasks[0]) > 1 else map
            renew = partial(self._renew, values, policies, step)
            change = max([change, *each(renew, *tasks)])
        return change / ONE

    def _renew(
        self, values: Worths, policies: Sequence[Policy | None], step: int, first: int, last: int
    ) -> int:
        space, sums, change = self.space, np.empty(self._widest, np.int64), 0
        atlas, open_hand = space.atlas, space.rules.open_hand
        for seat, policy in enumerate(policies):
            own, other = values[seat], values[seat - 1]
            if step % STEPS == ROLL:
                found = renew_rolls(atlas, self._rolls, step // STEPS, first, last, own)
            else:
                weights, total = policy or (None, 1)
                by = (weights, open_hand, 1 / (total * space.dice), sums)
                found = renew_moves(atlas, self._moves, step, first, last, own, other, *by)
            change = max(change, found)
        return change
