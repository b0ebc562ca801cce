"""The classic game's solved table, and look-ups in it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ...game.duels import Positions, duels
from ...game.jit import kernel
from ...game.layout import Floats, Ints
from ...game.options import MAX_FACES, Rules
from ..storage import BRICK, MissingTableError, TableFile, as_rules
from .index import FINISHED, TILE, Index, index, locate, result
from .values import roll_values

__all__ = ["MissingTableError", "Table", "number_format"]

# Small games run long, so rounding adds up over many more moves. They get more bits.
WIDE_UP_TO = 4  # faces


def number_format(faces: int) -> tuple[np.dtype[Any], int]:
    """The type of a table's values, and the value of a win."""
    return (np.dtype("<u4"), 2**28) if faces <= WIDE_UP_TO else (np.dtype("<u2"), 2**16 - 2)


@kernel
def _find(index: Index, one: int, positions: Positions, places: Ints, results: Ints) -> None:
    for i in range(len(positions)):
        a, b = index.slot[positions[i, 0]], index.slot[positions[i, 1]]
        c = index.slot[positions[i, 2]]
        # A brick on a diagonal holds a position more than once, and the copies may round apart.
        a, b, c = max(a, b, c), a + b + c - max(a, b, c) - min(a, b, c), min(a, b, c)
        brick, along_a, along_b, along_c = locate(index.brick, a // TILE, b // TILE, c // TILE)
        within = a % TILE * along_a + b % TILE * along_b + c % TILE * along_c
        places[i] = FINISHED if brick == FINISHED else brick * BRICK + within
        results[i] = result(index.lead[a] + index.lead[b] + index.lead[c], one)


class Table(TableFile):
    """The value of every classic position, by its three duels."""

    def __init__(self, path: Path, rules: Rules | int) -> None:
        super().__init__(path, as_rules(rules))
        faces = self.rules.faces
        self.duels, self._index = duels(faces), index(faces)
        dtype, self._one = number_format(faces)
        self._map(len(self._index.tiles), dtype)

    @classmethod
    def open(cls, faces: int = MAX_FACES) -> Table:
        """The table in the per-user folder."""
        return cls.of(Rules(faces=faces))

    def after_move(self, positions: Positions) -> Floats:
        places, values = np.empty((2, len(positions)), np.int64)
        _find(self._index, self._one, np.ascontiguousarray(positions), places, values)
        stored = places != FINISHED
        values[stored] = self._read(places[stored])
        return (values / self._one).astype(np.float32)

    @property
    def first_player(self) -> float:
        """The starter's expected score under perfect play."""
        # The mean over the first roll has less rounding in it than the one stored value.
        return float(
            roll_values(self, np.zeros((1, 3), np.int16)).max(axis=2).mean(dtype=np.float64)
        )
