"""Turns ratings or probabilities into actions, using each game's own random stream.

Every move takes exactly one number from its game's stream, even if it needs none. Both players
share that stream. So two agents that make the same moves play the same games, whether they are
built in, exported or a user's own.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..game.batch import Games
from ..game.chance import draw_choice
from ..game.jit import inlined, kernel
from ..game.layout import Ints, Masks, States, Struct

Ratings: TypeAlias = NDArray[np.float64]  # [game, action]: higher is better; -inf is illegal
Probs: TypeAlias = NDArray[np.float64]  # [game, action]: a row sums to 1, or to 0 for a forfeit
_TIE_TOLERANCE = 1e-8
_RESOLUTION = 2**32  # a draw is an integer below this, and stands for a uniform number in [0, 1)


@inlined
def _tie_threshold(ratings: Ratings, k: int) -> tuple[float, int]:
    """The lowest rating that ties with the best of row `k`, and how many actions reach it."""
    best = -np.inf
    for action in range(ratings.shape[1]):
        best = max(best, ratings[k, action])
    tied = 0
    for action in range(ratings.shape[1]):
        tied += ratings[k, action] >= best - _TIE_TOLERANCE
    return best - _TIE_TOLERANCE, tied


@kernel
def _argmax_actions(states: States, index: Ints, ratings: Ratings, out: Ints) -> None:
    for k in range(len(index)):
        s: Struct = states[index[k]]
        threshold, tied = _tie_threshold(ratings, k)
        skip = draw_choice(s, tied) if threshold > -np.inf else 0
        out[k] = 0
        for action in range(ratings.shape[1]):
            if ratings[k, action] >= threshold:
                if skip == 0:
                    out[k] = action
                skip -= 1


@kernel
def _argmax_probs(ratings: Ratings) -> None:
    for k in range(len(ratings)):
        threshold, tied = _tie_threshold(ratings, k)
        for action in range(ratings.shape[1]):
            ratings[k, action] = (ratings[k, action] >= threshold) / tied


@kernel
def _draw(states: States, index: Ints, out: Ints) -> None:
    for k in range(len(index)):
        out[k] = draw_choice(states[index[k]], _RESOLUTION)


def argmax_actions(games: Games, index: Ints, ratings: Ratings) -> Ints:
    """[n]: the best-rated action in each game, with ties broken uniformly at random."""
    actions = np.empty(len(index), np.int64)
    _argmax_actions(games.states, index, ratings, actions)
    return actions


def argmax_probs(ratings: Ratings) -> Probs:
    """The distribution of `argmax_actions`: uniform over the best. Overwrites `ratings`."""
    _argmax_probs(ratings)
    return ratings


def draw(games: Games, index: Ints) -> Ints:
    """[n]: advance each game's stream by this move's one number, and return it.

    An agent that needs no random number calls this to keep the stream in step.
    """
    drawn = np.empty(len(index), np.int64)
    _draw(games.states, index, drawn)
    return drawn


def sample(games: Games, index: Ints, probs: Probs) -> Ints:
    """[n]: an action for each game from `probs` [n, action], by the inverse of their CDF.

    Probabilities that are uniform over some actions give what `argmax_actions` would for that tie.
    """
    cdf = probs.cumsum(axis=1)
    uniform = (draw(games, index) + 0.5) / _RESOLUTION * cdf[:, -1]
    actions: Ints = (cdf > uniform[:, None]).argmax(axis=1)
    return actions


def softmax(ratings: Ratings) -> Probs:
    weights = np.exp(ratings - ratings.max(axis=1, keepdims=True))
    probs: Probs = weights / weights.sum(axis=1, keepdims=True)
    return probs


def sample_legal(masks: Masks, rng: np.random.Generator) -> Ints:
    """A uniformly random action within each mask, from `rng` and not from the games' streams."""
    actions: Ints = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
    return actions
