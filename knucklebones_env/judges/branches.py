"""Where games can go next: by each legal move, by each roll, or by a sample of rolls."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..game.chance import roll_dice, seed_streams
from ..game.jit import kernel
from ..game.rules import give_roll, is_legal, play, roller
from ..game.state import NOBODY, RECORD, Flags, Ints, Record, States

_NO_SCRIPT = np.zeros(0, np.int8)


@kernel
def _play_each(states: States, wanted: Flags, moved: States, slots: Ints) -> int:
    count, actions = 0, wanted.shape[1]
    for i in range(len(states)):
        s: Record = states[i]
        for action in range(actions if roller(s) == NOBODY else 0):
            if wanted[i, action] and is_legal(s, action):
                moved[count] = s
                play(moved[count], action)
                slots[count] = i * actions + action
                count += 1
    return count


@kernel
def _roll_each(states: States, rolled: States) -> None:
    for i in range(len(states)):
        s: Record = states[i]
        for face in range(s.faces):
            rolled[i * s.faces + face] = s
            give_roll(rolled[i * s.faces + face], roller(s), face + 1)


@kernel
def _roll_all(states: States, script: NDArray[np.int8]) -> None:
    for i in range(len(states)):
        states[i].scripted = 0
        roll_dice(states[i], script)


def picked(states: States, index: Ints | Flags) -> States:
    """`states[index]`, at the speed of plain bytes. NumPy would copy records field by field."""
    some: States = np.ascontiguousarray(states).view(f"V{RECORD.itemsize}")[index].view(RECORD)
    return some


def dice_due(states: States) -> Ints:
    """How many dice each game must roll before anyone moves."""
    unrolled = states["unrolled"]
    due: Ints = unrolled[:, 0].astype(np.int64) + unrolled[:, 1]
    return due


def after_moves(states: States, wanted: Flags) -> tuple[States, Ints]:
    """The games after each legal move of `wanted` [game, action], and its flat place there."""
    most = np.count_nonzero(wanted)
    moved, slots = np.empty(most, RECORD), np.empty(most, np.int64)
    count = _play_each(np.ascontiguousarray(states), np.ascontiguousarray(wanted), moved, slots)
    return moved[:count], slots[:count]


def after_next_die(states: States, faces: int) -> States:
    """[game x face]: games that wait for a roll, after each face of their next die."""
    rolled = np.empty(len(states) * faces, RECORD)
    _roll_each(np.ascontiguousarray(states), rolled)
    return rolled


def after_sampled_rolls(states: States, seeds: NDArray[np.uint64], samples: int) -> States:
    """[game x sample]: every die that is due, rolled at random from each game's own seed."""
    rolled = picked(states, np.repeat(np.arange(len(states)), samples))
    seed_streams(
        rolled, (seeds[:, None] * np.uint64(samples) + np.arange(samples, dtype="u8")).ravel()
    )
    _roll_all(rolled, _NO_SCRIPT)
    return rolled
