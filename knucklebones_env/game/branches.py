"""Expands games for a search: their successors by each legal move, or by each or sampled rolls."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .chance import seed_streams
from .jit import kernel
from .layout import NOBODY, STRUCT, Flags, Ints, States, Struct
from .rules import is_legal, play, roller
from .transitions import copied, roll_all, roll_each


@kernel
def _play_wanted(states: States, wanted: Flags, moved: States, slots: Ints) -> int:
    count, num_actions = 0, wanted.shape[1]
    for i in range(len(states)):
        s: Struct = states[i]
        for action in range(num_actions if roller(s) == NOBODY else 0):
            if wanted[i, action] and is_legal(s, action):
                moved[count] = s
                play(moved[count], action)
                slots[count] = i * num_actions + action
                count += 1
    return count


def dice_due(states: States) -> Ints:
    """How many dice each game must roll before anyone moves."""
    unrolled = states["unrolled"]
    due: Ints = unrolled[:, 0].astype(np.int64) + unrolled[:, 1]
    return due


def after_moves(states: States, wanted: Flags) -> tuple[States, Ints]:
    """The games after each legal move of `wanted` [game, action], and its flat place there."""
    capacity = np.count_nonzero(wanted)
    moved, slots = np.empty(capacity, STRUCT), np.empty(capacity, np.int64)
    count = _play_wanted(np.ascontiguousarray(states), np.ascontiguousarray(wanted), moved, slots)
    return moved[:count], slots[:count]


def after_next_die(states: States, faces: int) -> States:
    """[game x face]: games that wait for a roll, after each face of their next die."""
    rolled = copied(states, np.arange(len(states)).repeat(faces))
    roll_each(rolled, np.tile(np.arange(1, faces + 1), len(states)))
    return rolled


def after_sampled_rolls(states: States, seeds: NDArray[np.uint64], samples: int) -> States:
    """[game x sample]: every die that is due, rolled at random from each game's own seed."""
    rolled = copied(states, np.arange(len(states)).repeat(samples))
    sample_seeds = seeds[:, None] * np.uint64(samples) + np.arange(samples, dtype=np.uint64)
    seed_streams(rolled, sample_seeds.ravel())
    roll_all(rolled)
    return rolled
