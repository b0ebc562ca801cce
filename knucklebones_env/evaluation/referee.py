"""The gap's games need an opponent, and the regret of each move. A referee supplies both."""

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
# Node budgets for the search of a round: the first if it is likely to reach the round's end, and
# otherwise the second. Reaching the end removes most errors, and more depth short of it few.
_NODES, _SHORT_NODES = 2**18, 2**13


def referee(judge: Judge, games: Games, depth: int = DEPTH) -> Referee | RoundReferee:
    """The referee for new `games`, where the agent is player 0. Call `regrets` on all its moves."""
    if isinstance(judge, RoundJudge):
        return RoundReferee(judge, games)
    return Referee(judge, games, depth)


class Referee:
    """Takes regrets from the judge's action values, searched to `depth` unless they are exact.

    The opponent only decides which positions come up, so it searches less.
    """

    def __init__(self, judge: Judge, games: Games, depth: int) -> None:
        self._judge, self._games, self._depth = judge, games, 0 if judge.exact else depth
        self.opponent: Opponent = JudgePlayer("perfect", judge, stages=judge.stages[:1])

    def regrets(self, index: Ints, actions: Ints) -> tuple[Floats, Floats | None]:
        """The regrets [n] of `actions`, before they are played, and all values [n, action]."""
        states = copied(self._games.states, index)
        by_depth = action_values_by_depth(self._judge, states, actions, self._depth)
        return extrapolated_regrets(by_depth, actions), by_depth[-1]


def extrapolated_regrets(by_depth: list[Floats], actions: Ints) -> Floats:
    """[game]: the regrets of `actions`, by Richardson extrapolation over the search's depth.

    `by_depth` holds the move values [game, action] at each depth. Each depth about halves the
    error, so the limit of the regrets r is about 2 r[-1] - r[-2].
    """
    last = regrets(by_depth[-1], actions)
    return 2 * last - regrets(by_depth[-2], actions) if len(by_depth) > 1 else last


class RoundReferee(Opponent):
    """With open hand, a move gives up the searched value before it less the one after it.

    The search after a move also finds the reply, and so the value before the next. A round's
    regrets thus add up to its first value less its last, and the errors in between cancel.
    """

    def __init__(self, judge: RoundJudge, games: Games) -> None:
        super().__init__("perfect", judge.rules)
        self._search, self._games, self.opponent = judge.search(_NODES, _SHORT_NODES), games, self
        self._scores = np.full(len(games), np.nan)  # the agent's, where the round has been searched
        self._replies = np.full(len(games), NO_MOVE)

    def regrets(self, index: Ints, actions: Ints) -> tuple[Floats, Floats | None]:
        self._search_from(index[np.isnan(self._scores[index])])
        move_regrets = self._scores[index]  # an illegal move gives up all
        moved, legal = self._after(index, actions)
        searched = self._search.best(moved)
        move_regrets[legal] -= searched.scores
        self._scores[index[legal]] = np.where(searched.moves == NO_MOVE, np.nan, searched.scores)
        self._replies[index[legal]] = np.where(moved["turn"] == 1, searched.moves, NO_MOVE)
        return move_regrets.astype(np.float32), None

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        self._search_from(index[self._replies[index] == NO_MOVE])
        actions, self._replies[index] = self._replies[index], NO_MOVE
        self._scores[np.delete(index, in_round(self._after(index, actions)[0]))] = np.nan
        draw(games, index)
        return actions

    def _search_from(self, index: Ints) -> None:
        states = copied(self._games.states, index)
        searched = self._search.best(states)
        self._scores[index] = searched.scores
        self._replies[index] = np.where(states["turn"] == 1, searched.moves, NO_MOVE)

    def _after(self, index: Ints, actions: Ints) -> tuple[States, Ints]:
        """The games after those of `actions` that are legal, and their places in `index`."""
        taken = actions[:, None] == np.arange(self.rules.actions)
        moved, slots = after_moves(copied(self._games.states, index), taken)
        return moved, slots // self.rules.actions
