"""The gap's games: who an agent plays against in them, and what each of its moves gives up."""

from __future__ import annotations

import numpy as np

from ..agents.base import Opponent
from ..agents.choices import draw
from ..agents.valued import JudgePlayer
from ..game.batch import Games
from ..game.branches import after_moves
from ..game.layout import Floats, Ints, Masks, States
from ..game.transitions import copied
from ..judges.base import Judge
from ..judges.learned import RoundJudge
from ..judges.rounds.alpha_beta import NO_MOVE
from ..judges.rounds.search import in_round
from ..judges.search import action_values_by_depth
from .review import regrets

DEPTH = 3  # of an estimate's search, where a turn rolls one die
# Of its search of a round. Reaching the round's end ends most mistakes, and depth short of it few.
_NODES, _SHORT = 2**18, 2**13


def referee(judge: Judge, games: Games, depth: int = DEPTH) -> Referee | RoundReferee:
    """For new `games`, in which the agent is player 0. It must hear of all the agent's moves."""
    if isinstance(judge, RoundJudge):
        return RoundReferee(judge, games)
    return Referee(judge, games, depth)


class Referee:
    """Takes regrets from move values. The opponent only steers the games, so it searches less."""

    def __init__(self, judge: Judge, games: Games, depth: int) -> None:
        self._judge, self._games, self._depth = judge, games, 0 if judge.exact else depth
        self.opponent: Opponent = JudgePlayer("perfect", judge, stages=judge.stages[:1])

    def regrets(self, index: Ints, actions: Ints) -> tuple[Floats, Floats | None]:
        """For moves about to be made: what each adds to the gap, and the values of all moves."""
        states = copied(self._games.states, index)
        stages = action_values_by_depth(self._judge, states, actions, self._depth)
        return settled_regrets(stages, actions), stages[-1]


def settled_regrets(stages: list[Floats], actions: Ints) -> Floats:
    """[game]: the regrets of `actions`, by Richardson extrapolation over the search's depth.

    `stages` holds the move values [game, action] at each depth. Each depth about halves the error,
    so the limit of the regrets r is about 2 r[-1] - r[-2].
    """
    last = regrets(stages[-1], actions)
    return 2 * last - regrets(stages[-2], actions) if len(stages) > 1 else last


class RoundReferee(Opponent):
    """With open hand, a move gives up the searched value before it less the one after it.

    The search after a move also finds the reply, and so the value before the next. A round's
    regrets thus add up to its first value less its last, and the errors in between cancel.
    """

    def __init__(self, judge: RoundJudge, games: Games) -> None:
        super().__init__("perfect", judge.rules)
        self._search, self._games, self.opponent = judge.search(_NODES, _SHORT), games, self
        self._scores = np.full(len(games), np.nan)  # the agent's, where the round has been searched
        self._replies = np.full(len(games), NO_MOVE)

    def regrets(self, index: Ints, actions: Ints) -> tuple[Floats, Floats | None]:
        self._look(index[np.isnan(self._scores[index])])
        lost = self._scores[index]  # an illegal move gives up all
        moved, legal = self._after(index, actions)
        found = self._search.best(moved)
        lost[legal] -= found.scores
        self._scores[index[legal]] = np.where(found.moves == NO_MOVE, np.nan, found.scores)
        self._replies[index[legal]] = np.where(moved["turn"] == 1, found.moves, NO_MOVE)
        return lost.astype(np.float32), None

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        self._look(index[self._replies[index] == NO_MOVE])
        actions, self._replies[index] = self._replies[index], NO_MOVE
        self._scores[np.delete(index, in_round(self._after(index, actions)[0]))] = np.nan
        draw(games, index)
        return actions

    def _look(self, index: Ints) -> None:
        states = copied(self._games.states, index)
        found = self._search.best(states)
        self._scores[index] = found.scores
        self._replies[index] = np.where(states["turn"] == 1, found.moves, NO_MOVE)

    def _after(self, index: Ints, actions: Ints) -> tuple[States, Ints]:
        """The games after those of `actions` that are legal, and their places in `index`."""
        wanted = actions[:, None] == np.arange(self.rules.actions)
        moved, slots = after_moves(copied(self._games.states, index), wanted)
        return moved, slots // self.rules.actions
