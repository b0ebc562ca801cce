"""Among the best moves, those that an opponent is likely to answer badly.

Many orders of play lead to the same round's end, so a search often finds two or three equal moves.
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
    """[game, action]: for each best move, what its reply may give up. The others are -inf."""
    search = judge.search()
    lost = search.regrets(states, allowed, margin=0)[1]
    if allowed is not None and len(barred := np.flatnonzero(np.isnan(lost).all(axis=1))):
        lost[barred] = search.regrets(copied(states, barred), allowed[barred])[1]
    equal = lost == np.fmin.reduce(lost, axis=1, keepdims=True)
    ratings: Scores = np.where(equal, 0, -np.inf)
    moved, slots = after_moves(states, equal & (equal.sum(axis=1, keepdims=True) > 1))
    passed = np.flatnonzero(moved["turn"] != states["turn"][slots // judge.rules.actions])
    ratings.ravel()[slots[passed]] = _likely_regrets(judge, copied(moved, passed))
    return ratings


def _likely_regrets(judge: RoundJudge, states: States) -> Scores:
    """[game]: the mover's expected regret under softmax(network's values / _TEMPERATURE).

    It is 0 before a roll.
    """
    guesses = judge.options(states)
    weights = np.exp((guesses - best(guesses)[:, None]) / _TEMPERATURE)
    likely = weights > _UNLIKELY
    lost = judge.search(NODES // 4).regrets(states, likely)[1]
    total = np.sum(weights, axis=1, where=likely).clip(1)
    expected: Scores = np.sum(weights * lost, axis=1, where=likely) / total
    return expected
