"""A match between two opponents: its results, and the luck in them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..game.options import Rules
from ..game.state import Floats, Ints, Masks
from ..opponents.base import Opponent
from ..solver.values import Values, best, roll_values
from .intervals import mean_interval, score_interval
from .play import BATCH_SIZE, Batch, batches


@dataclass(frozen=True)
class Match:
    """Each array has an entry for every game, from the agent's side. It starts the even ones."""

    scores: Floats  # 1, 1/2 or 0
    forfeiters: Masks  # 0 for the agent, 1 for its opponent, or NOBODY
    luck: Floats | None  # the agent's luck minus its opponent's
    paired: bool

    def summary(self) -> dict[str, Any]:
        scores = self.scores
        by_seat = {"starting": scores[::2], "second": scores[1::2]}
        summary: dict[str, Any] = {
            "games": len(scores),
            "wins": int((scores == 1).sum()),
            "draws": int((scores == 0.5).sum()),
            "losses": int((scores == 0).sum()),
            **score_interval(scores, paired=self.paired)._asdict(),
            "paired": self.paired,
            "forfeits": int((self.forfeiters == 0).sum()),
            "opponent_forfeits": int((self.forfeiters == 1).sum()),
            "by_seat": {
                seat: {"games": len(some), **score_interval(some)._asdict()}
                for seat, some in by_seat.items()
                if len(some)
            },
        }
        if self.luck is not None:
            summary["adjusted"] = mean_interval(scores - self.luck, paired=self.paired)._asdict()
        return summary


def play_match(
    agent: Opponent,
    opponent: Opponent,
    *,
    games: int,
    seed: int,
    values: Values | None = None,
    batch_size: int = BATCH_SIZE,
    played: Callable[[int], None] | None = None,
) -> Match:
    """Luck is measured if `values` is given. `played` hears the size of each finished batch.

    Only the classic game always has a value function, so all other rules get paired dice.
    """
    paired = agent.rules != Rules()
    schedule = batches(agent.rules, games, seed, paired=paired, size=batch_size)
    results, forfeiters = np.empty(games, np.float32), np.empty(games, np.int8)
    luck = None if values is None else _Luck(values, games)
    for batch in schedule:
        batch.play_out((agent, opponent), luck)
        results[batch.numbers] = batch.states["result"]
        forfeiters[batch.numbers] = batch.states["forfeiter"]
        if played:
            played(len(batch))
    scores = (results + 1) / np.float32(2)
    return Match(scores, forfeiters, None if luck is None else luck.net, paired)


class _Luck:
    """A roll's luck is the value after it, minus the mean over every face.

    That has a mean of zero whatever the value function, so taking it out adds no bias.
    """

    def __init__(self, values: Values, games: int) -> None:
        self._values = values
        # Starting counts as luck too. It cancels over each two games, but would add variance.
        edge = best(roll_values(values, np.zeros((1, 3), np.int16))).mean() - 0.5
        self.net: Floats = np.resize(np.array([edge, -edge], np.float32), games)

    def __call__(self, batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        positions, dice = self._values.duels.of_movers(batch.states, index)
        by_roll = best(roll_values(self._values, positions))[:, : batch.rules.faces]
        luck = by_roll[np.arange(len(index)), dice] - by_roll.mean(axis=1)
        self.net[batch.numbers[index]] += -luck if seat else luck
