"""Games seen by a learner in player 0's seat, with the opponent's moves played for it."""

from __future__ import annotations

from typing import Any

from ..game.batch import Games
from ..game.options import Rules
from ..game.position import Start
from ..game.state import Ints
from ..opponents.lookup import as_opponent

LEARNER = 0


class SoloGames(Games):
    """After `begin` or `move`, every game is over or waits for the learner."""

    def __init__(self, rules: Rules, count: int, opponent: Any) -> None:
        super().__init__(rules, count)
        self.opponent = as_opponent(opponent, rules)

    def begin(self, index: Ints | None = None, start: Start | None = None) -> None:
        self.reset(index, start)
        self.reply(index)

    def move(self, actions: Ints) -> None:
        self.step(actions)
        self.reply()

    def reply(self, index: Ints | None = None) -> None:
        """Play the opponent's moves. With open hand or betting there may be several in a row."""
        while len(index := self.to_move(1 - LEARNER, index)):
            self.step(self.opponent.choose(self, index), index)
