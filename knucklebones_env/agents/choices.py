"""From ratings or probabilities to moves, by each game's own random stream.

Every move takes exactly one number from the stream, whether or not it needs one. Both players
share it, so that is what makes the same moves give the same games, whatever holds the policy.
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
_TIE = 1e-8
_STEPS = 2**32  # in a draw from 0 to 1


@inlined
def _best(ratings: Ratings, k: int) -> tuple[float, int]:
    """The least rating that ties with the best, and how many do."""
    best = -np.inf
    for action in range(ratings.shape[1]):
        best = max(best, ratings[k, action])
    tied = 0
    for action in range(ratings.shape[1]):
        tied += ratings[k, action] >= best - _TIE
    return best - _TIE, tied


@kernel
def _pick_best(states: States, index: Ints, ratings: Ratings, out: Ints) -> None:
    for k in range(len(index)):
        s: Struct = states[index[k]]
        bar, tied = _best(ratings, k)
        skip = draw_choice(s, tied) if bar > -np.inf else 0
        out[k] = 0
        for action in range(ratings.shape[1]):
            if ratings[k, action] >= bar:
                if skip == 0:
                    out[k] = action
                skip -= 1


@kernel
def _share_best(ratings: Ratings) -> None:
    for k in range(len(ratings)):
        bar, tied = _best(ratings, k)
        for action in range(ratings.shape[1]):
            ratings[k, action] = (ratings[k, action] >= bar) / tied


@kernel
def _draw(states: States, index: Ints, out: Ints) -> None:
    for k in range(len(index)):
        out[k] = draw_choice(states[index[k]], _STEPS)


def pick_best(games: Games, index: Ints, ratings: Ratings) -> Ints:
    """The best-rated move of each game, with ties broken at random."""
    actions = np.empty(len(index), np.int64)
    _pick_best(games.states, index, ratings, actions)
    return actions


def share_best(ratings: Ratings) -> Probs:
    """How often `pick_best` takes each move. Overwrites `ratings`."""
    _share_best(ratings)
    return ratings


def draw(games: Games, index: Ints) -> Ints:
    """Take this move's number from each game's stream."""
    drawn = np.empty(len(index), np.int64)
    _draw(games.states, index, drawn)
    return drawn


def sample(games: Games, index: Ints, probs: Probs) -> Ints:
    """A move for each game, by `probs` [game, action]. Even ones give what `pick_best` would."""
    edges = probs.cumsum(axis=1)
    point = (draw(games, index) + 0.5) / _STEPS * edges[:, -1]
    actions: Ints = (edges > point[:, None]).argmax(axis=1)
    return actions


def softmax(ratings: Ratings) -> Probs:
    weights = np.exp(ratings - ratings.max(axis=1, keepdims=True))
    probs: Probs = weights / weights.sum(axis=1, keepdims=True)
    return probs


def any_legal(masks: Masks, random: np.random.Generator) -> Ints:
    """A move at random within each mask, from a generator and not from the games' streams."""
    actions: Ints = (masks * (1 + random.random(masks.shape))).argmax(axis=1)
    return actions
