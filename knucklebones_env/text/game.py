"""A game against the judge's best play, stepped by one reply at a time.

`kb.gap` calls its agent synchronously. Inspect's solvers are async, so they drive this instead.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from ..agents.choices import draw
from ..agents.playout import Batch
from ..evaluation.referee import referee
from ..game.state import snapshot
from ..judges.base import Judge
from .answers import parse_reply
from .player import FORFEIT
from .prompts import prompt
from .scoring import GradedReply


class GapGame:
    """Game `number` of those that `kb.gap` plays from `seed`, with the model as the agent."""

    def __init__(self, judge: Judge, number: int, seed: int) -> None:
        self._batch = Batch(judge.rules, np.array([number]), seed, paired=False)
        self._referee = referee(judge, self._batch)
        self._tally: Counter[str] = Counter()
        self._let_the_opponent_move()

    @property
    def over(self) -> bool:
        return bool(self._batch.states["over"][0])

    def prompt(self) -> str:
        return prompt(snapshot(self._batch))

    def answer(self, reply: object) -> None:
        """Play the move that `reply` names. If it names no legal one, the model forfeits."""
        batch = self._batch
        legal = snapshot(batch).legal_actions
        action, fault = parse_reply(reply, legal, open_hand=batch.rules.open_hand)
        actions = np.array([FORFEIT if action is None else action])
        cost = float(self._referee.regrets(batch.all_indices, actions)[0][0])
        self._tally.update(GradedReply(action, fault, cost).tally())
        draw(batch, batch.all_indices)  # every move takes a number from the stream that breaks ties
        batch.step(actions)
        self._let_the_opponent_move()

    def tally(self) -> dict[str, float]:
        """The sum of `GradedReply.tally` over the model's moves, and its `score`, from 0 to 1."""
        return {**self._tally, "score": (int(self._batch.states["result"][0]) + 1) / 2}

    def _let_the_opponent_move(self) -> None:
        while len(index := self._batch.to_move(1)):
            self._batch.step(self._referee.opponent.choose(self._batch, index), index)
