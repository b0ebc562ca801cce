"""The rules of a single row, in plain Python, and the look-up tables that kernels use instead.

A row is stored as its *code*: three bits for each cell, first cell lowest, which hold the face or 0
for an empty cell. Tables are indexed by that code, and then by a face from 1 to 6 where they take
one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from .options import CELLS, MAX_FACES, ROWS

Row = tuple[int, ...]  # the faces of its dice, in cell order
_Int = TypeVar("_Int", np.int8, np.uint16)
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
    """The row after `face` is played opposite it: its matches go, and the rest close up."""
    return tuple(die for die in row if die != face)


def row_score(row: Row) -> int:
    """The sum over faces of face * count ** 2."""
    return sum(die * row.count(die) for die in row)


def _table(entry: Callable[[Row], int | Sequence[int]], dtype: type[_Int]) -> NDArray[_Int]:
    """`entry(row)` for every row, indexed by the row's code. Codes of no row get zeros."""
    entries: NDArray[_Int] = np.array([entry(row) for row in EVERY_ROW], dtype)
    table = np.zeros((8**CELLS, *entries.shape[1:]), dtype)
    table[[encode(row) for row in EVERY_ROW]] = entries
    return table


def _padded(row: Row) -> Row:
    return (*row, 0, 0, 0)[:CELLS]


FILL = _table(len, np.int8)  # [code]: how many dice
SCORE = _table(row_score, np.int8)  # [code]
FACE_AT = _table(_padded, np.int8)  # [code, cell]: the face, or 0
# [code, face]: how many dice show the face, and the code after `placed` and after `removed`.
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
