"""The struct that holds one game. A batch is an array of them, and a single game a batch of one.

A struct carries its rules and its random streams, so kernels need nothing else, and a copy of the
array is a copy of the games.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .options import MAX_FACES, MAX_WORTH, ROWS, SWITCHES, Rules

Struct: TypeAlias = Any  # one element of a States array, inside compiled code
States: TypeAlias = NDArray[np.void]  # [game], with the dtype STRUCT
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Masks: TypeAlias = NDArray[np.int8]  # 1 for a legal action
Flags: TypeAlias = NDArray[np.bool_]

AGENTS = ("player_0", "player_1")
NOBODY = -1  # in place of a player, 0 or 1

STRUCT = np.dtype(
    [
        ("dice_stream", np.uint64),
        ("choice_stream", np.uint64),  # for agents' random choices, apart from the dice
        ("scripted", np.int32),  # its place in the scripted rolls, or 0: see `roll_dice`
        ("rows", np.uint16, (2, ROWS)),  # [player, row]: codes, as in rows.py
        ("hands", np.int8, (2, MAX_FACES)),  # [player, face - 1]: dice in an open hand
        ("purses", np.int8, (2, MAX_WORTH)),  # [player, worth - 1]: dice owned, on the grid or off
        ("unrolled", np.int8, (2,)),  # [player]: dice to roll before anyone moves
        ("die", np.int8),  # the mover's die; 0 if there is none, as always with open hand
        ("turn", np.int8),  # the mover, 0 or 1; after the end, who moved last
        ("starter", np.int8),  # of the game in progress
        ("games_left", np.int8),  # after the game in progress
        ("over", np.bool_),
        ("result", np.int8),  # for player 0: 1, 0 or -1; 0 until the episode is over
        ("forfeiter", np.int8),  # NOBODY, unless an illegal move ended the episode
        # The rule options:
        ("faces", np.int8),
        ("lines", np.bool_),
        ("open_hand", np.bool_),
        ("betting", np.bool_),
        ("stake", np.int8),
        ("games", np.int8),
        ("share", np.int8, (MAX_WORTH,)),  # [worth - 1]: the purse that each player begins with
    ],
    align=True,
)


def blank_states(rules: Rules, count: int) -> States:
    """`count` structs with `rules` and empty grids. They are unseeded, and have not begun."""
    states = np.zeros(count, STRUCT)
    states["forfeiter"] = NOBODY
    for name in ("faces", *SWITCHES):
        states[name] = getattr(rules, name)
    states["stake"] = rules.stake or 0
    states["games"] = rules.games or 1
    if rules.purse:
        states["share"] = np.bincount(rules.purse, minlength=MAX_WORTH + 1)[1:]
    return states
