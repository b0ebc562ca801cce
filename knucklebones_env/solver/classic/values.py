"""Move values, by one step of lookahead on an afterstate value function: the table or a network.

A value is an expected score, where a win counts 1 and a draw 1/2. A position is three duels, as the
value function's own `duels` numbers them, and dice count from 0.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL, Duels, Positions
from ...game.jit import kernel
from ...game.layout import Flags, Floats, Ints
from ...game.options import ROWS


class Values(Protocol):
    """An afterstate value function for the classic game."""

    duels: Duels
    exact: bool

    def after_move(self, positions: Positions) -> Floats:
        """For [n, 3] positions seen by the player who just moved: that player's expected score.

        A position where that player's grid is full has its result.
        """


@kernel
def _list_moves(
    after: NDArray[np.int16],
    positions: Positions,
    dice: Ints,
    wanted: Flags,
    moved: Positions,
    slots: Ints,
) -> int:
    """Fill `moved` with the afterstate of each legal, `wanted` move, and return their number.

    `slots` gets each one's flat index in [position, row].
    """
    count = 0
    for i in range(len(positions)):
        for row in range(ROWS):
            duel = after[positions[i, row], dice[i]]
            if duel != NO_DUEL and wanted[i, row]:
                for other in range(ROWS):
                    moved[count, other] = positions[i, other]
                moved[count, row] = duel
                slots[count] = ROWS * i + row
                count += 1
    return count


def move_values(
    values: Values, positions: Positions, dice: Ints, *, only: Flags | None = None
) -> Floats:
    """[n, row]: the mover's expected score after placing `dice` [n] in `positions` [n, 3].

    Positions are seen by the mover. The value is NaN for a full row, and where `only` [n, row] is
    false.
    """
    size = ROWS * len(positions)
    wanted = np.ones(positions.shape, np.bool_) if only is None else only
    moved, slots = np.empty((size, ROWS), np.int16), np.empty(size, np.int64)
    count = _list_moves(values.duels.after, positions, dice, wanted, moved, slots)
    out = np.full(size, np.nan, np.float32)
    out[slots[:count]] = values.after_move(moved[:count])
    return out.reshape(-1, ROWS)


def roll_values(values: Values, positions: Positions) -> Floats:
    """[n, die, row]: `move_values` for each roll that the mover could make."""
    faces = values.duels.faces
    dice = np.tile(np.arange(faces), len(positions))
    return move_values(values, np.repeat(positions, faces, axis=0), dice).reshape(-1, faces, ROWS)
