"""A match between two opponents: its results, and the luck in them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..agents.base import Opponent
from ..agents.playout import BATCH_SIZE, batches
from ..game.layout import Floats, Masks
from ..game.options import Rules
from ..judges.base import Judge
from ..results import MatchSummary
from .intervals import mean_interval, score_interval
from .luck import Luck, net_luck


@dataclass(frozen=True)
class Match:
    """Each array has an entry for every game, from the agent's side. It starts the even ones."""

    scores: Floats  # 1, 1/2 or 0
    forfeiters: Masks  # 0 for the agent, 1 for its opponent, or NOBODY
    luck: Floats | None  # the agent's luck minus its opponent's
    paired: bool

    def summary(self) -> MatchSummary:
        scores = self.scores
        by_seat = {"starting": scores[::2], "second": scores[1::2]}
        score, low, high = score_interval(scores, paired=self.paired)
        summary: MatchSummary = {
            "games": len(scores),
            "wins": int((scores == 1).sum()),
            "draws": int((scores == 0.5).sum()),
            "losses": int((scores == 0).sum()),
            "score": score,
            "low": low,
            "high": high,
            "paired": self.paired,
            "forfeits": int((self.forfeiters == 0).sum()),
            "opponent_forfeits": int((self.forfeiters == 1).sum()),
            "by_seat": {
                seat: {"games": len(some), **score_interval(some).as_score()}
                for seat, some in by_seat.items()
                if len(some)
            },
        }
        if self.luck is not None:
            summary["adjusted"] = mean_interval(scores - self.luck, paired=self.paired).as_score()
        return summary


def play_match(
    agent: Opponent,
    opponent: Opponent,
    *,
    games: int,
    seed: int,
    judge: Judge | None = None,
    batch_size: int = BATCH_SIZE,
    on_batch: Callable[[int], None] | None = None,
) -> Match:
    """Play `games` games, with the starter alternating. Luck is measured if `judge` is given.

    `on_batch` is called with the size of each finished batch. Under all rules but the classic
    six-face game, protocol 1 pairs the games: each two share their dice, as common random numbers.
    """
    paired = agent.rules != Rules()
    results, forfeiters, lucks, interactions = [], [], [], []
    for batch in batches(agent.rules, games, seed, paired=paired, size=batch_size):
        luck = Luck(judge, batch, (agent, opponent)) if judge else None
        batch.play_out((agent, opponent), luck)
        results.append(batch.states["result"].astype(np.float32))
        forfeiters.append(batch.states["forfeiter"].copy())
        if luck:
            lucks.append(luck.net)
            interactions.append(luck.interaction)
        if on_batch:
            on_batch(len(batch))
    scores = (np.concatenate(results) + 1) / np.float32(2)
    net = net_luck(np.concatenate(lucks), np.concatenate(interactions), scores) if judge else None
    return Match(scores, np.concatenate(forfeiters), net, paired)
