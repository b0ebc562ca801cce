"""Moves and rolls as separate steps, over arrays of structs: the kernels under `BatchModel`."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .chance import roll_dice
from .jit import kernel
from .layout import NOBODY, STRUCT, Ints, Masks, States, Struct
from .rules import apply_roll, is_legal, play, roller

_NO_SCRIPT = np.zeros(0, np.int8)
_BYTES = np.dtype((np.void, STRUCT.itemsize))


@kernel
def play_each(states: States, actions: Ints, num_actions: int) -> int:
    """Make one move in every unfinished game, and return -1.

    If a game waits for a roll or its action is illegal, return the first such game and change none.
    """
    for i in range(len(states)):
        s: Struct = states[i]
        ready = (s.unrolled[0] | s.unrolled[1]) == 0 and 0 <= actions[i] < num_actions
        if not (s.over or (ready and is_legal(s, actions[i]))):
            return i
    for i in range(len(states)):
        s = states[i]
        if not s.over:
            play(s, actions[i])
    return -1


@kernel
def roll_each(states: States, faces: Ints) -> int:
    """Resolve one die as `faces[i]` in each game that has one due, and return -1.

    If such a face is not on the die, return the first such game and change none.
    """
    for i in range(len(states)):
        s: Struct = states[i]
        if roller(s) != NOBODY and not 1 <= faces[i] <= s.faces:
            return i
    for i in range(len(states)):
        s = states[i]
        if roller(s) != NOBODY:
            apply_roll(s, roller(s), faces[i])
    return -1


@kernel
def roll_all(states: States) -> None:
    """Roll every die that is due, from each game's own stream."""
    for i in range(len(states)):
        s: Struct = states[i]
        s.scripted = 0
        roll_dice(s, _NO_SCRIPT)


@kernel
def find_rollers(states: States, out: Ints) -> None:
    for i in range(len(states)):
        out[i] = roller(states[i])


@kernel
def mask_chance_nodes(states: States, masks: Masks) -> None:
    """Zero the mask of every game that waits for a roll."""
    for i in range(len(states)):
        s: Struct = states[i]
        if s.unrolled[0] | s.unrolled[1]:
            for action in range(masks.shape[1]):
                masks[i, action] = 0


def copied(states: States, index: Ints | None = None) -> States:
    """A copy of `states`, or of those at `index`. Raw bytes copy faster than NumPy's structs."""
    raw = states.view(_BYTES)
    return (raw.copy() if index is None else raw.take(index)).view(STRUCT)


def joined(parts: Iterable[States]) -> States:
    """`np.concatenate` for arrays of structs, as raw bytes for speed."""
    return np.concatenate([part.view(_BYTES) for part in parts]).view(STRUCT)
