"""Selective expectimax, which improves on a learned judge's values."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..game.branches import after_moves, after_next_die, dice_due
from ..game.layout import Floats, Ints, States
from ..game.transitions import copied
from .base import Judge, Scores, Stages, best, for_player

_LEAVES = 50_000  # at a time, which bounds the memory of a deep search
_RIVAL = 0.03  # with open hand, a second-best move this near the best is followed too
_SAME = 1e-6  # moves this close are taken to be the same move in another row
# For each depth of `against_rivals`: how near the best a rival must be. Errors have long tails, so
# wide margins at a small depth gain more than narrow ones at a great depth.
_RIVALS = (np.inf, 0.03, 0.008, 0.003)
_BENEFIT_OF_DOUBT = 4  # the move that was made may be this many margins behind


class Searching(Judge):
    """Expectimax that expands every face of a roll, and only the move that `judge` rates best.

    `effort` is a budget of leaves. A roll divides it among its faces, over which the judge's errors
    average out. Open hand has long stretches with no roll, so there two close moves divide it.
    """

    exact = False

    def __init__(self, judge: Judge, effort: int) -> None:
        self.rules, self._judge, self._effort = judge.rules, judge, effort

    def expected(self, states: States) -> Scores:
        out, size = self._judge.scores(states), max(1, _LEAVES // self._effort)
        for at in range(0, len(states), size):
            some = states[at : at + size]
            self._renew(out[at : at + size], some, np.full(len(some), self._effort))
        return out

    def _renew(self, values: Scores, states: States, efforts: Ints) -> None:
        """Replace player 0's `values` with deeper ones, wherever the effort allows."""
        faces, due = self.rules.faces, dice_due(states)
        going = (efforts >= faces**due) & ~states["over"]
        for dice in np.unique(due[going]).tolist():
            index = np.flatnonzero(going & (due == dice))
            rolled, outcomes = copied(states, index), faces**dice
            for _ in range(dice):
                rolled = after_next_die(rolled, faces)
            replies = self._best_reply(rolled, np.repeat(efforts[index] // outcomes, outcomes))
            values[index] = replies.reshape(-1, outcomes).mean(axis=1)

    def _best_reply(self, states: States, efforts: Ints) -> NDArray[np.floating]:
        count, actions = len(states), self.rules.actions
        moved, slots = after_moves(states, np.ones((count, actions), np.bool_))
        scores, movers = self._judge.scores(moved), states["turn"]
        options, places = np.full((count, actions), -np.inf), np.empty((count, actions), np.int64)
        options.ravel()[slots] = for_player(movers[slots // actions], scores)
        places.ravel()[slots] = np.arange(len(slots))

        games, chosen = np.arange(count), options.argmax(axis=1)
        if self.rules.open_hand:
            top = options[games, chosen]
            others = np.where(options < top[:, None] - _SAME, options, -np.inf)
            torn = np.flatnonzero((others.max(axis=1) > top - _RIVAL) & (efforts > 0))
            efforts = efforts - 1
            efforts[torn] //= 2
            games, chosen = np.append(games, torn), np.append(chosen, others[torn].argmax(axis=1))
        followed = places[games, chosen]
        values = scores[followed]
        self._renew(values, copied(moved, followed), efforts[games])
        found = for_player(movers[games], values)
        found[games[count:]] = np.maximum(found[games[count:]], found[count:])
        return for_player(movers, found[:count])


def staged_options(judge: Judge, states: States, stages: Stages) -> tuple[Floats, Ints]:
    """Iterative deepening with pruning: a move that trails the best by a stage's margin drops out.

    Gives each move's latest value and the number of stages that it missed, both [game, action].
    """
    options = judge.options(states)
    missed = np.zeros(options.shape, np.int64)
    for depth, margin in stages:
        ranks = np.nan_to_num(options - missed, nan=-np.inf)
        close = ranks >= ranks.max(axis=1, keepdims=True) - margin
        doubt = np.flatnonzero(close.sum(axis=1) > 1)
        deeper = judge.searching(depth).options(copied(states, doubt), close[doubt])
        options[doubt] = np.where(close[doubt], deeper, options[doubt])
        missed[doubt] += ~close[doubt]
    return options, missed


def against_rivals(judge: Judge, states: States, actions: Ints, depth: int) -> list[Floats]:
    """The move values [game, action] at each depth from 0 to `depth`, for the regret of `actions`.

    A game is searched deeper only while its action and some other could both be the best.
    """
    games, stages = np.arange(len(states)), [judge.options(states)]
    own = actions[:, None] == np.arange(judge.rules.actions)
    for step, margin in enumerate(_RIVALS[:depth], 1):
        options, margin = stages[-1], margin / (judge.rules.games or 1)
        behind = best(options)[:, None] - options
        own &= behind <= _BENEFIT_OF_DOUBT * margin
        close = own | (behind <= margin)
        apart = abs(options - options[games, own.argmax(axis=1), None]) > _SAME
        own &= (close & apart).any(axis=1, keepdims=True)
        close &= own.any(axis=1, keepdims=True)
        stages.append(np.where(close, judge.searching(step).options(states, close), options))
    return stages
