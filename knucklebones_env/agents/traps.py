"""How the open-hand champion breaks ties: by the mistakes that a move is likely to draw.

Many orders of play lead to the same end of a round, so a search often finds two or three equally
good moves. Of those, it prefers the one after which the opponent's expected regret is highest.
"""

from __future__ import annotations

import numpy as np

from ..game.branches import after_moves
from ..game.layout import Flags, States
from ..game.transitions import copied
from ..judges.base import Scores, best
from ..judges.learned import NODES, RoundJudge

_TEMPERATURE = 0.01  # a reply that the net rates this much lower is e times less likely
_UNLIKELY = 0.02  # replies below this share of the likeliest one's probability are not searched


def rated_with_traps(judge: RoundJudge, states: States, allowed: Flags | None) -> Scores:
    """[game, action]: the opponent's expected regret after each best move. The rest are -inf.

    A best move rates 0 if it is the only one, or if the same player moves again. `allowed` [game,
    action] limits the moves considered.
    """
    search = judge.search()
    regrets = search.regrets(states, allowed, margin=0)[1]
    # Where `allowed` bars every optimal move, the others have to be searched in full.
    if allowed is not None and len(barred := np.flatnonzero(np.isnan(regrets).all(axis=1))):
        regrets[barred] = search.regrets(copied(states, barred), allowed[barred])[1]
    is_best = regrets == np.fmin.reduce(regrets, axis=1, keepdims=True)
    ratings: Scores = np.where(is_best, 0, -np.inf)
    moved, slots = after_moves(states, is_best & (is_best.sum(axis=1, keepdims=True) > 1))
    turn_passed = np.flatnonzero(moved["turn"] != states["turn"][slots // judge.rules.actions])
    ratings.ravel()[slots[turn_passed]] = _likely_regrets(judge, copied(moved, turn_passed))
    return ratings


def _likely_regrets(judge: RoundJudge, states: States) -> Scores:
    """[game]: the mover's expected regret, if they play by softmax(Q / _TEMPERATURE).

    Q is the network's estimate with no search, and the regrets come from a short search. The result
    is 0 where dice are still to be rolled.
    """
    q_values = judge.action_values(states)
    weights = np.exp((q_values - best(q_values)[:, None]) / _TEMPERATURE)
    likely = weights > _UNLIKELY
    regrets = judge.search(NODES // 4).regrets(states, likely)[1]
    total = np.sum(weights, axis=1, where=likely).clip(1)
    expected: Scores = np.sum(weights * regrets, axis=1, where=likely) / total
    return expected
