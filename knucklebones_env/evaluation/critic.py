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
_MAX_MOVES = 500  # moves of one episode that count: two copies of a policy can go on for very long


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
        """Play `games` games of the agent against itself, and query its critic before each move."""
        states, numbers, values = [], [], []
        for batch in batches(agent.rules, games, seed, size=batch_size):
            for _ in range(_MAX_MOVES):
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

    def against_own(self, own_values: PolicyValues) -> CriticError:
        """Against `policy_values` of the agent with itself: the value if it goes on as it does."""
        return self._errors(own_values.mover_values(self.states), exact=own_values.exact)

    def _errors(self, targets: NDArray[np.floating], *, exact: bool) -> CriticError:
        """Errors are in points, and the calibration's values from 0 to 1."""
        errors = self.values - targets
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
                    "true": float(targets[inside].mean(dtype=np.float64)),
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
    own_values: PolicyValues | None = None,
) -> CriticResult:
    """The card's `critic`: its error against the optimal values, and against its policy's own.

    The first needs `judge`. The second needs `own_values`, the agent's `policy_values` against
    itself, which are computed here if the game is small enough for that to take seconds.
    """
    rules = agent.rules
    if own_values is None and rules.faces == 2 and not (rules.open_hand or rules.betting):
        with suppress(UnknownPlayError):
            own_values = policy_values(agent, agent, error=1e-4, report=lambda *_: None)
    predictions = Predictions.of(agent, games, seed, batch_size)
    return {
        "games": games,
        "positions": len(predictions.values),
        "outside": float(((predictions.values < -1e-6) | (predictions.values > 1 + 1e-6)).mean()),
        "optimal": None if judge is None else predictions.against_optimal(judge),
        "own": None if own_values is None else predictions.against_own(own_values),
    }


def critic_error(agent: Opponent, judge: Judge, games: int = 200, seed: int = 0) -> float:
    """The root mean square error against the optimal values, in points. Cheap enough to log."""
    return float(Predictions.of(agent, games, seed).against_optimal(judge)["rmse"])
