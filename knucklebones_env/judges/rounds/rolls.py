"""The hands that a round may begin with: all of them if they are few, or else a sample."""

from __future__ import annotations

import functools
import math
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from ...game.chance import draw, seed_streams
from ...game.jit import kernel
from ...game.layout import NOBODY, Ints, States, Struct
from ...game.options import MAX_FACES
from ...game.rules import apply_roll, roller
from ...game.transitions import copied

# Rolls are enumerated if they are at most this many times the sample: the mean is then exact.
_ENUMERATE_UP_TO = 5


def weighted_rolls(
    states: States, faces: int, seeds: NDArray[np.uint64], samples: int
) -> tuple[States, NDArray[np.float64]]:
    """Outcomes of each game's roll, with weights that give an unbiased mean over the roll.

    Returns the rolled games, flat and game after game, and their probabilities [game, roll], padded
    with zeros. A game has all its outcomes if they are few. Otherwise it has `samples` of them,
    rounded up to a multiple of `faces`, and drawn from its own entry of `seeds`.
    """
    samples += -samples % faces
    due = states["unrolled"]
    outcomes = np.array([math.comb(n + faces - 1, n) for n in range(due.max(initial=0) + 1)])[due]
    enumerated = outcomes.prod(axis=1) <= _ENUMERATE_UP_TO * samples
    counts = np.where(enumerated, outcomes.prod(axis=1), samples)
    games = np.arange(len(states)).repeat(counts)
    rolled, probs = copied(states, games), np.full(len(games), 1 / samples)
    if len(sampled := np.flatnonzero(~enumerated)):
        rolled[~enumerated[games]] = after_stratified_rolls(
            copied(states, sampled), seeds[sampled], samples
        )
    if enumerated.any():
        hands, hand_probs = zip(
            *(_enumerate_hands(faces, *d) for d in due[enumerated].tolist()), strict=True
        )
        rolled["hands"][enumerated[games]] += np.concatenate(hands)
        rolled["unrolled"], probs[enumerated[games]] = 0, np.concatenate(hand_probs)
    padded = np.zeros((len(states), _ENUMERATE_UP_TO * samples))
    padded[np.arange(padded.shape[1]) < counts[:, None]] = probs
    return rolled, padded


@functools.cache
def _enumerate_hands(faces: int, *dice: int) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """Every pair of hands of `dice` dice [roll, player, face - 1], and its probability [roll]."""
    first, second = (
        [
            np.bincount(h, minlength=MAX_FACES)
            for h in combinations_with_replacement(range(faces), n)
        ]
        for n in dice
    )
    hands = np.array([(one, other) for one in first for other in second], np.int8)
    orders = 1 / np.vectorize(math.factorial, otypes=[float])(hands).prod(axis=(1, 2))
    return hands, orders / orders.sum()


@kernel
def _roll_stratified(rolled: States, faces: Ints) -> None:
    """Roll `rolled` [game x sample] in place. `faces` [sample] is scratch space."""
    for at in range(0, len(rolled), len(faces)):
        first: Struct = rolled[at]
        for k in range(len(faces)):
            faces[k] = k % first.faces + 1
        while roller(first) != NOBODY:
            player = roller(first)
            for k in range(len(faces)):  # a Fisher-Yates shuffle
                other = k + draw(first, len(faces) - k)
                faces[k], faces[other] = faces[other], faces[k]
                apply_roll(rolled[at + k], player, faces[k])


def after_stratified_rolls(states: States, seeds: NDArray[np.uint64], samples: int) -> States:
    """[game x sample]: each game with all its dice rolled. `samples` is a multiple of the faces.

    This is Latin hypercube sampling: over a game's samples, each die shows every face equally
    often.
    """
    seeded = copied(states)
    seed_streams(seeded, seeds)
    rolled = copied(seeded, np.arange(len(states)).repeat(samples))
    _roll_stratified(rolled, np.empty(samples, np.int64))
    return rolled
