"""Node expansion for batched search: the successors of games, by move or by roll.

Each function returns new structs, and leaves the ones that it is given unchanged.
"""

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
    """[game]: how many dice must be rolled before anyone moves. Above 0 at a chance node."""
    unrolled = states["unrolled"]
    due: Ints = unrolled[:, 0].astype(np.int64) + unrolled[:, 1]
    return due


def after_moves(states: States, wanted: Flags) -> tuple[States, Ints]:
    """The afterstates of the legal moves that `wanted` [game, action] marks. No die is rolled.

    Also returns each one's flat index into `wanted`: game * actions + action. A game that is over,
    or that waits for a roll, has none.
    """
    capacity = np.count_nonzero(wanted)
    moved, slots = np.empty(capacity, STRUCT), np.empty(capacity, np.int64)
    count = _play_wanted(np.ascontiguousarray(states), np.ascontiguousarray(wanted), moved, slots)
    return moved[:count], slots[:count]


def after_next_die(states: States, faces: int) -> States:
    """Every outcome of each game's next die, which must be due.

    The result is flat: game i after the face f is at i * faces + f - 1.
    """
    rolled = copied(states, np.arange(len(states)).repeat(faces))
    roll_each(rolled, np.tile(np.arange(1, faces + 1), len(states)))
    return rolled


def after_sampled_rolls(states: States, seeds: NDArray[np.uint64], samples: int) -> States:
    """`samples` copies of each game, each with all of its due dice rolled at random.

    The result is flat: game i's are from i * samples on. Their dice depend on `seeds[i]` and
    `samples`, and not on the rest of the batch.
    """
    rolled = copied(states, np.arange(len(states)).repeat(samples))
    sample_seeds = seeds[:, None] * np.uint64(samples) + np.arange(samples, dtype=np.uint64)
    seed_streams(rolled, sample_seeds.ravel())
    roll_all(rolled)
    return rolled
