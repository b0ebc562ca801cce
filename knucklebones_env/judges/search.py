"""Selective expectimax, which improves on a learned judge's values.

`SelectiveExpectimax` is the search itself. `pruned_action_values` and `action_values_by_depth`
deepen it only for the moves that matter: to choose a move, and to measure a move's regret.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..game.branches import after_moves, after_next_die, dice_due
from ..game.layout import Floats, Ints, States
from ..game.transitions import copied
from .base import Judge, Scores, Stages, best, for_player

_LEAVES_PER_CHUNK = 50_000  # at a time, which bounds the memory of a deep search
_RUNNER_UP_MARGIN = 0.03  # with open hand, a second-best move this near the best is followed too
_TIE = 1e-6  # moves this close are taken to be the same move in another row
# For each depth of `action_values_by_depth`: how near the best a move must be to be searched.
# Errors have long tails, so wide margins at a small depth gain more than narrow ones deeper down.
_MARGINS = (np.inf, 0.03, 0.008, 0.003)
_PLAYED_MARGINS = 4  # the move that was made may be this many margins behind


class SelectiveExpectimax(Judge):
    """Expectimax that expands every outcome of a roll, but only the move that `judge` rates best.

        V(s) = mean over rolls of V(s after the judge's best move)

    The leaves take the judge's own values, whose errors average out over the rolls. `budget` is the
    number of leaves for each game. A roll divides it among its outcomes, and the search stops at a
    roll that has more outcomes than is left: so faces ** d searches d moves deep.

    Open hand has long stretches with no roll. There each move costs 1, and two close moves are both
    followed, with half the budget each.
    """

    exact = False

    def __init__(self, judge: Judge, budget: int) -> None:
        self.rules, self._judge, self._budget = judge.rules, judge, budget

    def state_values(self, states: States) -> Scores:
        out, size = self._judge.scores(states), max(1, _LEAVES_PER_CHUNK // self._budget)
        for at in range(0, len(states), size):
            chunk = states[at : at + size]
            self._expand_rolls(out[at : at + size], chunk, np.full(len(chunk), self._budget))
        return out

    def _expand_rolls(self, values: Scores, states: States, budgets: Ints) -> None:
        """Chance nodes: overwrite player 0's `values` [game] wherever `budgets` allow a search."""
        faces, due = self.rules.faces, dice_due(states)
        expanded = (budgets >= faces**due) & ~states["over"]
        for dice in np.unique(due[expanded]).tolist():
            index = np.flatnonzero(expanded & (due == dice))
            rolled, outcomes = copied(states, index), faces**dice
            for _ in range(dice):
                rolled = after_next_die(rolled, faces)
            replies = self._expand_moves(rolled, np.repeat(budgets[index] // outcomes, outcomes))
            values[index] = replies.reshape(-1, outcomes).mean(axis=1)

    def _expand_moves(self, states: States, budgets: Ints) -> NDArray[np.floating]:
        """Decision nodes: player 0's value [game] after the mover's best move, searched on."""
        count, actions = len(states), self.rules.actions
        children, slots = after_moves(states, np.ones((count, actions), np.bool_))
        scores, movers = self._judge.scores(children), states["turn"]
        action_values, child_of = (
            np.full((count, actions), -np.inf),
            np.empty((count, actions), np.int64),
        )
        action_values.ravel()[slots] = for_player(movers[slots // actions], scores)
        child_of.ravel()[slots] = np.arange(len(slots))

        games, chosen = np.arange(count), action_values.argmax(axis=1)
        if self.rules.open_hand:
            top = action_values[games, chosen]
            others = np.where(action_values < top[:, None] - _TIE, action_values, -np.inf)
            split = np.flatnonzero((others.max(axis=1) > top - _RUNNER_UP_MARGIN) & (budgets > 0))
            budgets = budgets - 1
            budgets[split] //= 2
            games, chosen = np.append(games, split), np.append(chosen, others[split].argmax(axis=1))
        followed = child_of[games, chosen]
        values = scores[followed]
        self._expand_rolls(values, copied(children, followed), budgets[games])
        backed_up = for_player(movers[games], values)
        backed_up[games[count:]] = np.maximum(backed_up[games[count:]], backed_up[count:])
        return for_player(movers, backed_up[:count])


def pruned_action_values(judge: Judge, states: States, stages: Stages) -> tuple[Floats, Ints]:
    """Iterative deepening with forward pruning, to choose a move.

    Before each stage, the moves that trail the best by more than its margin drop out. A game stops
    once one move is left. Returns the mover's deepest value for each move, and how many of its
    game's stages the move missed, both [game, action]. Values of different depths do not compare,
    so the move to play is the one with the highest value - missed.
    """
    values = judge.action_values(states)
    missed = np.zeros(values.shape, np.int64)
    for depth, margin in stages:
        ranking = np.nan_to_num(values - missed, nan=-np.inf)
        close = ranking >= ranking.max(axis=1, keepdims=True) - margin
        undecided = np.flatnonzero(close.sum(axis=1) > 1)
        deeper = judge.searching(depth).action_values(copied(states, undecided), close[undecided])
        values[undecided] = np.where(close[undecided], deeper, values[undecided])
        missed[undecided] += ~close[undecided]
    return values, missed


def action_values_by_depth(judge: Judge, states: States, actions: Ints, depth: int) -> list[Floats]:
    """Iterative deepening with forward pruning, to measure the regret of `actions` [game].

    Returns the mover's values [game, action] at each depth from 0 to `depth`. A game is searched
    deeper only while its action and some rival of a different value could both be the best. A move
    that is not searched keeps its value from the depth before.
    """
    games, by_depth = np.arange(len(states)), [judge.action_values(states)]
    played = actions[:, None] == np.arange(judge.rules.actions)
    for step, margin in enumerate(_MARGINS[:depth], 1):
        values, margin = by_depth[-1], margin / (judge.rules.games or 1)
        behind = best(values)[:, None] - values
        played &= behind <= _PLAYED_MARGINS * margin
        close = played | (behind <= margin)
        distinct = abs(values - values[games, played.argmax(axis=1), None]) > _TIE
        played &= (close & distinct).any(axis=1, keepdims=True)
        close &= played.any(axis=1, keepdims=True)
        by_depth.append(np.where(close, judge.searching(step).action_values(states, close), values))
    return by_depth
