"""Quick first bounds on a policy's values against itself, from the Bellman residual.

Both seats have the same values, so one array is enough. Value iteration on it converges several
times sooner than the two bounds of interval iteration meet, but needs a proof of its own.

A sweep is an affine map, V' = G V + r. Let d be the largest change that one makes, and let it add a
rounding error of at most e. Then, in the max norm,

    |V* - V'| <= horizon * d + (1 + horizon) * e,    where horizon = |G| + |G^2| + ...

|G^j| is at most s[j], the highest probability that a game survives j sweeps. Since s[j + k] is at
most s[j] * s[k], the first k of them give horizon <= (s[1] + ... + s[k]) / (1 - s[k]).
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..general.backups import NEAREST, ONE, UP, ValueArray
from ..general.iteration import Policy, Seat, ValueIteration

_SURVIVAL = 0.6  # the s[k] to stop at: a lower one takes more sweeps than its tighter horizon saves
_WHOLE_UNIT_UP = 2.0  # as a rounding, this adds at least 1 to every value that is written


def narrow_bounds(
    iteration: ValueIteration,
    policy: Policy,
    bounds: ValueArray,
    *,
    error: float,
    max_sweeps: int,
    on_sweep: Callable[[float], None],
) -> int:
    """Fill `bounds` [lower or upper, cell] for a single game, and return the sweeps that it took.

    They always hold, and are within `error` of their middle unless sweeps or precision ran out.
    `on_sweep` is given the error so far.
    """
    values, survival = bounds[:1], bounds[1:]
    survival[:] = 0
    rounding = iteration.sweep(survival, 0, [Seat(policy, _WHOLE_UNIT_UP, zero_sum=False)])

    values[:], survival[:] = 0, ONE
    iteration.begin(values, 0)
    iteration.begin(survival, 0)
    survival -= values  # 0 at the endings, and ONE wherever play goes on
    values += survival >> 1

    sweeps, survivals = 1, [1.0]
    while survivals[-1] > _SURVIVAL and sweeps < max_sweeps:
        on_sweep(0.5)
        iteration.sweep(survival, 0, [Seat(policy, UP, zero_sum=False)])
        survivals.append(int(survival.max()) / ONE)
        sweeps += 1

    reached, change = 1.0, math.inf
    while reached > error and change > rounding and sweeps < max_sweeps:
        on_sweep(reached)
        horizon = sum(survivals[1:]) / (1 - survivals[-1])
        change = iteration.sweep(values, 0, [Seat(policy, NEAREST)])
        reached = min(1.0, horizon * change + (1 + horizon) * rounding)
        sweeps += 1

    margin = math.ceil(reached * ONE)
    np.minimum(values + margin, ONE, out=bounds[1:])
    values -= np.minimum(values, margin)
    return sweeps
