"""The classic game's solved table, and look-ups in it."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ...game.duels import Positions, duels
from ...game.jit import kernel
from ...game.layout import Floats, Ints
from ...game.options import MAX_FACES, Rules
from ..storage import BRICK, MissingTableError, TableFile, as_rules
from .index import FINISHED, TILE, Index, index, locate, terminal_value
from .values import roll_values

__all__ = ["MissingTableError", "Table", "number_format"]

# Small games run long, so rounding adds up over many more moves. They get more bits.
WIDE_UP_TO = 4  # faces


def number_format(faces: int) -> tuple[np.dtype[np.unsignedinteger], int]:
    """The dtype of a table's fixed-point values, and the integer that stands for a win."""
    return (np.dtype("<u4"), 2**28) if faces <= WIDE_UP_TO else (np.dtype("<u2"), 2**16 - 2)


@kernel
def _rank_positions(
    index: Index, one: int, positions: Positions, indices: Ints, terminal: Ints
) -> None:
    """Fill in each position's index in the table or FINISHED, and its value were it finished."""
    for i in range(len(positions)):
        a, b = index.slot[positions[i, 0]], index.slot[positions[i, 1]]
        c = index.slot[positions[i, 2]]
        # A brick on a diagonal holds a position more than once, and the copies may round apart.
        a, b, c = max(a, b, c), a + b + c - max(a, b, c) - min(a, b, c), min(a, b, c)
        brick, stride_a, stride_b, stride_c = locate(index.brick, a // TILE, b // TILE, c // TILE)
        offset = a % TILE * stride_a + b % TILE * stride_b + c % TILE * stride_c
        indices[i] = FINISHED if brick == FINISHED else brick * BRICK + offset
        terminal[i] = terminal_value(index.lead[a] + index.lead[b] + index.lead[c], one)


class Table(TableFile):
    """The exact afterstate value of every classic position. It implements `values.Values`."""

    def __init__(self, path: Path, rules: Rules | int) -> None:
        super().__init__(path, as_rules(rules))
        faces = self.rules.faces
        self.duels, self._index = duels(faces), index(faces)
        dtype, self._one = number_format(faces)
        self._map(len(self._index.tiles), dtype)

    @classmethod
    def open(cls, faces: int = MAX_FACES) -> Table:
        """Open the table with that many faces in the per-user folder."""
        return cls.of(Rules(faces=faces))

    def after_move(self, positions: Positions) -> Floats:
        """For [n, 3] positions seen by the player who just moved: their expected score, [n]."""
        indices, values = np.empty((2, len(positions)), np.int64)
        _rank_positions(self._index, self._one, np.ascontiguousarray(positions), indices, values)
        stored = indices != FINISHED
        values[stored] = self._read(indices[stored])
        return (values / self._one).astype(np.float32)

    @property
    def first_player(self) -> float:
        """The starter's expected score under perfect play."""
        # The mean over the first roll has less rounding in it than the one stored value.
        return float(
            roll_values(self, np.zeros((1, 3), np.int16)).max(axis=2).mean(dtype=np.float64)
        )
