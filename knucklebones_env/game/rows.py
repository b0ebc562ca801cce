"""The rules of a single row, and the tables through which kernels apply them.

A row is stored as a code with three bits a cell, first cell lowest. An empty cell is 0.
Tables are indexed by that code, and then by a face from 1 to 6 where they take one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .options import CELLS, MAX_FACES, ROWS

Row = tuple[int, ...]
FACES = range(1, MAX_FACES + 1)
EVERY_ROW: list[Row] = [row for n in range(CELLS + 1) for row in product(FACES, repeat=n)]


def encode(row: Sequence[int]) -> int:
    return sum(face << 3 * cell for cell, face in enumerate(row))


def decode(code: int) -> Row:
    return tuple(face for cell in range(CELLS) if (face := int(code) >> 3 * cell & 7))


def placed(row: Row, face: int) -> Row:
    """A die takes the first free cell. A full row stays as it is."""
    return (*row, face)[:CELLS]


def removed(row: Row, face: int) -> Row:
    """Every die of the face goes, and the others close up in order."""
    return tuple(die for die in row if die != face)


def row_score(row: Row) -> int:
    """Each die counts once for every die of its face in the row."""
    return sum(die * row.count(die) for die in row)


def _table(entry: Callable[[Row], Any], dtype: DTypeLike) -> NDArray[Any]:
    entries = np.array([entry(row) for row in EVERY_ROW], dtype)
    table = np.zeros((8**CELLS, *entries.shape[1:]), dtype)
    table[[encode(row) for row in EVERY_ROW]] = entries
    return table


def _padded(row: Row) -> Row:
    return (*row, 0, 0, 0)[:CELLS]


FILL = _table(len, np.int8)
SCORE = _table(row_score, np.int8)
FACE_AT = _table(_padded, np.int8)  # [code, cell]
COUNT = _table(lambda row: [0, *(row.count(face) for face in FACES)], np.int8)
PLACED = _table(lambda row: [0, *(encode(placed(row, face)) for face in FACES)], np.uint16)
REMOVED = _table(lambda row: [0, *(encode(removed(row, face)) for face in FACES)], np.uint16)

_COLUMNS = [[(row, cell) for row in range(ROWS)] for cell in range(CELLS)]
_DIAGONALS = [[(row, row) for row in range(ROWS)], [(row, 2 - row) for row in range(ROWS)]]
# [15, 4]: the row and cell of both dice, for each pair that a column or diagonal joins.
LINE_PAIRS = np.array(
    [(*one, *other) for line in _COLUMNS + _DIAGONALS for one, other in combinations(line, 2)],
    np.uint8,
)
