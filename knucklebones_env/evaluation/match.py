"""A match between two opponents: its results, and the luck in them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..game.branches import after_moves, after_sampled_rolls, dice_due
from ..game.model import copied
from ..game.options import Rules
from ..game.snapshot import State, records_of
from ..game.state import Floats, Ints, Masks, States
from ..judges.base import Judge
from ..opponents.base import Opponent
from .intervals import mean_interval, score_interval
from .play import BATCH_SIZE, Batch, batches
from .review import roll_luck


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
    judge: Judge | None = None,
    batch_size: int = BATCH_SIZE,
    played: Callable[[int], None] | None = None,
) -> Match:
    """Luck is measured if `judge` is given. `played` hears the size of each finished batch.

    Protocol 1 pairs the dice under all rules but the classic six-face game.
    """
    paired = agent.rules != Rules()
    results, forfeiters, lucks = [], [], []
    for batch in batches(agent.rules, games, seed, paired=paired, size=batch_size):
        luck = judge and _Luck(judge, batch)
        batch.play_out((agent, opponent), luck)
        results.append(batch.states["result"].astype(np.float32))
        forfeiters.append(batch.states["forfeiter"].copy())
        if luck:
            lucks.append(luck.net)
        if played:
            played(len(batch))
    scores = (np.concatenate(results) + 1) / np.float32(2)
    return Match(
        scores, np.concatenate(forfeiters), np.concatenate(lucks) if judge else None, paired
    )


class _Luck:
    """Adds up the luck of every roll in a batch, from player 0's side."""

    def __init__(self, judge: Judge, batch: Batch) -> None:
        self._judge, starters = judge, batch.numbers % 2
        starts = [State.start(first=first, **batch.rules.options()) for first in range(2)]
        openings = records_of(starts, batch.rules)
        # Each game as its last move left it, before any roll.
        self._unrolled = copied(openings, starters)
        # Starting counts as luck too. It cancels over each two games, but would add variance.
        edge = np.float32(_starters_value(judge, openings[:1]) - 0.5)
        self.net: Floats = np.where(starters, -edge, edge)

    def __call__(self, batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
        rolled = index[dice_due(self._unrolled)[index] > 0]
        before, after = copied(self._unrolled, rolled), copied(batch.states, rolled)
        luck = roll_luck(self._judge, before, after, after["dice_stream"])[0]
        self.net[rolled] += -luck if seat else luck
        wanted = actions[:, None] == np.arange(batch.rules.actions)
        moved, slots = after_moves(copied(batch.states, index), wanted)
        self._unrolled[index[slots // batch.rules.actions]] = moved


def _starters_value(judge: Judge, opening: States) -> float:
    seeds = np.zeros(1, np.uint64)
    if judge.rules.open_hand:
        return float(judge.scores(opening)[0])
    return float(roll_luck(judge, opening, after_sampled_rolls(opening, seeds, 1), seeds)[1][0])
