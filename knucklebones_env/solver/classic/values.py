"""What can be worked out from a value function, whether it is the exact table or a net.

A value is an expected score, where a win counts 1 and a draw 1/2. Positions are numbered by the
value function's own `duels`, and dice count from 0.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL, Duels, Positions
from ...game.jit import kernel
from ...game.layout import Flags, Floats, Ints
from ...game.options import GRID, ROWS

_CHUNK = 2048  # positions at a time, which bounds the memory of a deep lookahead


class Values(Protocol):
    """A value function for the classic game."""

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
    """[n, row]: the mover's expected score. NaN for a full row, and where `only` is false."""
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


def best(options: Floats) -> Floats:
    """The highest value on the last axis, passing over NaN."""
    highest: Floats = np.fmax(np.fmax(options[..., 0], options[..., 1]), options[..., 2])
    return highest


def after_best_moves(duels: Duels, positions: Positions, options: Floats) -> Positions:
    """[n, die, 3]: where each roll leads with its best row, given `roll_values` as `options`."""
    rows = np.nan_to_num(options, nan=-np.inf).argmax(axis=2)
    moved = duels.after[positions].transpose(0, 2, 1)
    return np.where(rows[..., None] == np.arange(ROWS), moved, positions[:, None])


def is_over(duels: Duels, positions: Positions) -> Flags:
    """Whether the player who just moved has filled their grid."""
    over: Flags = duels.fill[positions, 0].sum(axis=-1) == GRID
    return over


class Lookahead:
    """A better value function, made by playing `moves` more moves before asking `values`.

    Every roll is followed, but only along the move that `values` itself likes best. Its errors
    then average out over the rolls, at six times the cost for each move.
    """

    def __init__(self, values: Values, moves: int) -> None:
        self.duels, self.exact = values.duels, values.exact
        self._values, self._moves = values, moves

    def after_move(self, positions: Positions) -> Floats:
        out = np.empty(len(positions), np.float32)
        over = is_over(self.duels, positions)
        out[over] = self._values.after_move(positions[over])
        live = np.flatnonzero(~over)
        for at in range(0, len(live), _CHUNK):
            some = live[at : at + _CHUNK]
            out[some] = 1 - self._before_roll(self.duels.mirror[positions[some]])
        return out

    def _before_roll(self, positions: Positions) -> Floats:
        options = roll_values(self._values, positions)
        if self._moves == 1:
            replies = best(options)
        else:
            moved = after_best_moves(self.duels, positions, options).reshape(-1, ROWS)
            replies = Lookahead(self._values, self._moves - 1).after_move(moved)
        mean: Floats = replies.reshape(-1, self.duels.faces).mean(axis=1)
        return mean
