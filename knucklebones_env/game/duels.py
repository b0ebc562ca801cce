"""A compact form of classic positions, for the solver and the networks that read positions.

A *duel* is a row and its facing row, seen from one player's side. Without lines, the order of a
row's dice does not matter, and a move changes one duel alone. So a classic position is three duel
numbers, in any order, and a move is one look-up in `Duels.after`. Where a table here takes a die,
that is its face - 1.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import rows
from .layout import Ints, States
from .options import CELLS, MAX_FACES

Positions: TypeAlias = NDArray[np.int16]  # [..., 3] duel numbers
NO_DUEL = -1


@dataclass(frozen=True, eq=False)
class Duels:
    """Tables over every duel of a game with `faces` faces.

    The numbering must never change: stored tables and networks rely on it.
    """

    faces: int
    codes: NDArray[np.uint16]  # [duel, side]: row codes, own side first
    fill: NDArray[np.int8]  # [duel, side]: how many dice the row holds
    lead: NDArray[np.int16]  # [duel]: own score minus the other's, within the row
    mirror: NDArray[np.int16]  # [duel]: the same duel from the other side
    after: NDArray[np.int16]  # [duel, die]: once the own row takes the die; NO_DUEL if it is full
    row_number: NDArray[np.int16]  # [row code]: ignores the order of dice, unless `cell_order`
    number: NDArray[np.int16]  # [own row number, facing row number]: the duel, or NO_DUEL

    def __len__(self) -> int:
        return len(self.lead)

    def of_rows(self, own: NDArray[np.uint16], facing: NDArray[np.uint16]) -> Positions:
        """The duel numbers of two arrays of row codes, element by element, from `own`'s side."""
        return self.number[self.row_number[own], self.row_number[facing]]

    def of_movers(self, states: States, index: Ints) -> tuple[Positions, Ints]:
        """Positions [n, 3] of the games `index` from the mover's side, and each face - 1 [n]."""
        grids, turn = states["rows"], states["turn"][index]
        positions = self.of_rows(grids[index, turn], grids[index, 1 - turn])
        return positions, states["die"][index].astype(np.int64) - 1


@functools.cache
def duels(faces: int = MAX_FACES, *, cell_order: bool = False) -> Duels:
    """The tables for `faces` faces, built from the row rules.

    With `cell_order`, which lines needs, the rows 12 and 21 keep different numbers and make
    different duels.
    """
    usable = [row for row in rows.EVERY_ROW if max(row, default=0) <= faces]
    distinct = [row for row in usable if cell_order or list(row) == sorted(row)]
    row_number = np.zeros(len(rows.FILL), np.int16)
    for row in usable:
        row_number[rows.encode(row)] = distinct.index(row if cell_order else tuple(sorted(row)))

    row_codes = np.array([rows.encode(row) for row in distinct], np.uint16)
    present = rows.COUNT[row_codes] > 0
    own, facing = np.nonzero(~(present[:, None] & present[None]).any(axis=2))
    number = np.full((len(distinct),) * 2, NO_DUEL, np.int16)
    number[own, facing] = np.arange(len(own))

    codes = np.stack([row_codes[own], row_codes[facing]], axis=1)
    placed = rows.PLACED[codes[:, 0], 1 : faces + 1]
    removed = rows.REMOVED[codes[:, 1], 1 : faces + 1]
    after = np.ascontiguousarray(number[row_number[placed], row_number[removed]])
    fill = rows.FILL[codes]
    after[fill[:, 0] == CELLS] = NO_DUEL
    lead = rows.SCORE[codes[:, 0]].astype(np.int16) - rows.SCORE[codes[:, 1]]
    return Duels(faces, codes, fill, lead, number[facing, own], after, row_number, number)
