"""How wrong an agent's critic is, on the positions that it meets in games against itself."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..agents.base import Opponent
from ..agents.external.objects import UnknownPlayError
from ..agents.playout import BATCH_SIZE, batches
from ..game.layout import Ints, States
from ..game.transitions import copied, joined
from ..judges.base import Judge, best
from ..results import CriticError, CriticResult
from .exact import PolicyValues, policy_values
from .intervals import ratio_interval

Numbers = NDArray[np.float64]
_BINS = 10
_LONGEST = 500  # moves of one episode that count: two copies of a policy can go on for very long


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each array has an entry for every position, in order of game and then of move."""

    states: States
    games: Ints  # the number of the game that it came up in
    values: Numbers  # the critic's, for the mover

    @classmethod
    def of(
        cls, agent: Opponent, games: int, seed: int, batch_size: int = BATCH_SIZE
    ) -> Predictions:
        states, numbers, values = [], [], []
        for batch in batches(agent.rules, games, seed, size=batch_size):
            for _ in range(_LONGEST):
                if not len(live := np.flatnonzero(~batch.states["over"])):
                    break
                states.append(copied(batch.states, live))
                numbers.append(batch.numbers[live])
                values.append(agent.critic(batch, live))
                batch.step(agent.choose(batch, live), live)
        order = np.argsort(np.concatenate(numbers), kind="stable")
        return cls(
            copied(joined(states), order),
            np.concatenate(numbers)[order],
            np.concatenate(values, dtype=np.float64)[order],
        )

    def against_optimal(self, judge: Judge) -> CriticError:
        """Against the value of each position when both sides play their best from there."""
        return self._errors(best(judge.action_values(self.states)), exact=judge.exact)

    def against_own(self, truth: PolicyValues) -> CriticError:
        """Against `policy_values` of the agent with itself: the value if it goes on as it does."""
        return self._errors(truth.mover_values(self.states), exact=truth.exact)

    def _errors(self, true: NDArray[np.floating], *, exact: bool) -> CriticError:
        """Errors are in points, and the calibration's values from 0 to 1."""
        errors = self.values - true
        by_game = np.bincount(self.games, errors**2).astype(np.float64)
        squares = ratio_interval(by_game, np.bincount(self.games))
        rmse, low, high = (100 * bound**0.5 for bound in squares)
        bins = np.clip(self.values * _BINS, 0, _BINS - 1).astype(np.int64)
        return {
            "rmse": rmse,
            "low": low,
            "high": high,
            "mae": 100 * float(np.abs(errors).mean()),
            "bias": 100 * float(errors.mean()),
            "exact": exact,
            "calibration": [
                {
                    "positions": int(inside.sum()),
                    "predicted": float(self.values[inside].mean()),
                    "true": float(true[inside].mean(dtype=np.float64)),
                }
                for inside in (bins == k for k in np.unique(bins))
            ],
        }


def measure_critic(
    agent: Opponent,
    judge: Judge | None,
    games: int,
    seed: int,
    batch_size: int = BATCH_SIZE,
    truth: PolicyValues | None = None,
) -> CriticResult:
    """The card's `critic`. `optimal` needs `judge`, and `own` the agent's `truth` with itself.

    In the smallest games that takes seconds, to a hundredth of a point, and need not be given.
    """
    rules = agent.rules
    if truth is None and rules.faces == 2 and not (rules.open_hand or rules.betting):
        with suppress(UnknownPlayError):
            truth = policy_values(agent, agent, error=1e-4, report=lambda *_: None)
    found = Predictions.of(agent, games, seed, batch_size)
    return {
        "games": games,
        "positions": len(found.values),
        "outside": float(((found.values < -1e-6) | (found.values > 1 + 1e-6)).mean()),
        "optimal": None if judge is None else found.against_optimal(judge),
        "own": None if truth is None else found.against_own(truth),
    }


def critic_error(agent: Opponent, judge: Judge, games: int = 200, seed: int = 0) -> float:
    """The root mean square error against the optimal values, in points. Cheap enough to log."""
    return float(Predictions.of(agent, games, seed).against_optimal(judge)["rmse"])
