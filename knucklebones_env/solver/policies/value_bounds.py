"""The values of play between two seats, each with a fixed policy or else playing its best.

Two policies can keep a game going for so long that values creep, and a sweep which changes little
proves nothing. So this is interval iteration: one value iteration starts with every unfinished
game lost for seat 0, another with it won, and each rounds away from the other. The truth lies
between them at every sweep.
"""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...game.layout import States
from ...game.state import openings
from ...machine import cores, require_memory
from ...progress import Advance
from ..general.backups import DOWN, ONE, UP, ValueArray, widest_gap
from ..general.iteration import Policy, Seat, ValueIteration
from ..general.space import Space
from ..size import zeros_without_huge_pages
from .self_play import narrow_bounds

_THREADS_FROM = 200_000  # cells; below this, handing work to a thread costs more than it saves


@dataclass(frozen=True)
class ValueBounds:
    space: Space
    values: ValueArray  # [seat to move, cell]: midway between the bounds
    error: float  # the most that any of them can be off
    low: float  # bounds on seat 0's score, with starters alternating
    high: float
    sweeps: int

    def state_values(self, states: States, seat: int) -> NDArray[np.float64]:
        """Player 0's value in unfinished games, where player 0 has `seat`."""
        turn = states["turn"]
        movers = self.values[turn ^ seat, self.space.locate(states)] / ONE
        values: NDArray[np.float64] = np.where(turn, 1 - movers, movers)
        return values


def bound_values(
    space: Space,
    policies: tuple[Policy | None, Policy | None],
    *,
    error: float,
    max_sweeps: int,
    report: Advance,
) -> ValueBounds:
    """Interval iteration (Haddad and Monmege, 2018), for the `policies` of seats 0 and 1.

    A seat whose policy is None takes the best move, which gives a best response. Each game of a
    match is swept, from the last, until its values are within `error` or for `max_sweeps`.
    """
    require_memory(16 * space.cells, "Working out the values", "Close other programs.")
    iteration = ValueIteration(space)
    # Bound b is from below for seat b, and so from above for the other.
    bounds = [zeros_without_huge_pages((2, space.cells), np.uint32)]
    # Against itself, a policy's second bound is its first with the seats swapped.
    runs = range(1 if policies[0] is policies[1] else 2)
    bounds.append(
        zeros_without_huge_pages((2, space.cells), np.uint32) if len(runs) > 1 else bounds[0][::-1]
    )
    bounds[0][1] = bounds[1][0] = ONE
    seats = [[Seat(policies[s], DOWN if s == b else UP) for s in range(2)] for b in range(2)]

    def sweep(game: int, bound: int) -> float:
        return iteration.sweep(bounds[bound], game, seats[bound])

    def gap(game: int, seat: int) -> float:
        return widest_gap(space.atlas, game, bounds[1 - seat][seat], bounds[seat][seat]) / ONE

    def show(game: int, tolerance: float, half_width: float) -> None:
        half_width = min(half_width, 0.5)
        done = min(1.0, math.log(2 * half_width) / math.log(min(0.5, 2 * tolerance)))
        report(game + done, space.games, f"values within {half_width:.0e}")

    sweeps, worst, half_width = 0, 0.0, 0.5
    if len(runs) == 1 and policies[0] and space.games == 1 and max_sweeps >= 4:
        sweeps = narrow_bounds(
            iteration,
            policies[0],
            bounds[0],
            error=0.9 * error,
            max_sweeps=max_sweeps // 4,
            on_sweep=partial(show, 0, error),
        )
        max_sweeps, half_width = max_sweeps - sweeps, gap(0, 0) / 2 + 1 / ONE
    # A thread for each bound shares nothing, so the result does not depend on timing.
    with ThreadPoolExecutor(2) as pool:
        for_each_bound = pool.map if cores() > 1 and space.cells >= _THREADS_FROM else map
        for game in range(space.games):
            for bound in runs:
                iteration.begin(bounds[bound], game)
            # A game's error includes that of the games after it, so those get a part of the whole.
            tolerance = error * (game + 1) / space.games
            for _ in range(max_sweeps):
                show(game, tolerance, half_width)
                change = max(for_each_bound(partial(sweep, game), runs))
                sweeps += 1
                half_width = max(for_each_bound(partial(gap, game), runs)) / 2 + 1 / ONE
                if half_width <= tolerance or change == 0:
                    break
            worst, half_width = max(worst, half_width), 0.5
    report(space.games, space.games, f"values within {worst:.0e}")

    opening = space.locate(openings(space.rules))
    low, high = (0.5 + (int(v[0, opening[0]]) - int(v[1, opening[1]])) / ONE / 2 for v in bounds)
    middle = bounds[0]
    middle += bounds[1]
    middle >>= 1
    return ValueBounds(space, middle, worst, low, high, sweeps)
