"""The hands that a round may begin with: all of them where they are few, or else an even sample."""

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
from ...game.rules import give_roll, roller
from ...game.transitions import copied

_WORTH_LISTING = 5  # times as many rolls as a sample has, for a mean with no noise in it


def weighted_rolls(
    states: States, faces: int, seeds: NDArray[np.uint64], samples: int
) -> tuple[States, NDArray[np.float64]]:
    """The games after their rolls, and [game, roll] chances, padded with zeros."""
    samples += -samples % faces
    due = states["unrolled"]
    ways = np.array([math.comb(n + faces - 1, n) for n in range(due.max(initial=0) + 1)])[due]
    listed = ways.prod(axis=1) <= _WORTH_LISTING * samples
    counts = np.where(listed, ways.prod(axis=1), samples)
    games = np.arange(len(states)).repeat(counts)
    rolled, chances = copied(states, games), np.full(len(games), 1 / samples)
    if len(some := np.flatnonzero(~listed)):
        rolled[~listed[games]] = after_even_rolls(copied(states, some), seeds[some], samples)
    if listed.any():
        hands, shares = zip(*(_both_hands(faces, *d) for d in due[listed].tolist()), strict=True)
        rolled["hands"][listed[games]] += np.concatenate(hands)
        rolled["unrolled"], chances[listed[games]] = 0, np.concatenate(shares)
    padded = np.zeros((len(states), _WORTH_LISTING * samples))
    padded[np.arange(padded.shape[1]) < counts[:, None]] = chances
    return rolled, padded


@functools.cache
def _both_hands(faces: int, *dice: int) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """[roll, player, face - 1]: every way to roll each player's `dice`; and its chance."""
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
def _roll(rolled: States, faces: Ints) -> None:
    for at in range(0, len(rolled), len(faces)):
        first: Struct = rolled[at]
        for k in range(len(faces)):
            faces[k] = k % first.faces + 1
        while roller(first) != NOBODY:
            player = roller(first)
            for k in range(len(faces)):
                other = k + draw(first, len(faces) - k)
                faces[k], faces[other] = faces[other], faces[k]
                give_roll(rolled[at + k], player, faces[k])


def after_even_rolls(states: States, seeds: NDArray[np.uint64], samples: int) -> States:
    """[game x sample]: every die that is due, rolled. `samples` is a multiple of the faces.

    It is a Latin hypercube: over a game's samples each die shows every face equally often.
    """
    seeded = copied(states)
    seed_streams(seeded, seeds)
    rolled = copied(seeded, np.arange(len(states)).repeat(samples))
    _roll(rolled, np.empty(samples, np.int64))
    return rolled
