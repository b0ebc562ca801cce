"""The inputs of the model-free networks: which parts of an observation each part of them reads.

Every input is a bit of a thermometer code, which says "these entries add up to more than k". The
wiring knows the observation's axes (side, row, cell and face), and which row and face an action
names. It knows no rule: not what a die scores, nor what a move does.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..game.layout import Floats, Ints
from ..game.observation import Layout
from ..game.options import CELLS, MAX_FACES, ROWS, Rules

# Under lines a row also reads the other two. This order makes the outer rows mirror images.
_OTHERS = ((1, 2), (0, 2), (1, 0))


class Wiring(NamedTuple):
    """Bit b is `observation @ sums[:, b] > levels[b]`. The other arrays list bits by number.

    The first layer's weight has a row for each input: those of `whole`, of a row and of a move,
    and then those of `by_face` for each face in turn.
    """

    sums: Floats  # [entry, bit]
    levels: Floats  # [bit]
    whole: Ints  # [input]: what belongs to no row
    rows: Ints  # [row, input]
    moves: Ints  # [face, row, input], with weights that all faces share
    by_face: Ints  # [face, row, input], with weights of each face's own

    @property
    def inputs(self) -> int:
        """How many rows the first layer's weight has."""
        shared = len(self.whole) + self.rows.shape[1] + self.moves.shape[2]
        return int(shared + MAX_FACES * self.by_face.shape[2])


class _Bits:
    """Builds a `Wiring`. Each method returns numbers of bits, and equal bits share a number."""

    def __init__(self, rules: Rules) -> None:
        self._high = Layout.of(rules).high
        self._numbers: dict[tuple[tuple[int, ...], int], int] = {}

    def _number(self, entries: ArrayLike, level: int) -> int:
        key = tuple(np.ravel(entries).tolist()), level
        return self._numbers.setdefault(key, len(self._numbers))

    def constant(self, on: bool) -> list[int]:
        """A bit that is always on, for a bias, or always off."""
        return [self._number([], -1 if on else 0)]

    def thermometers(self, entries: Ints) -> list[int]:
        """A thermometer code of each entry: at least 1, at least 2, and so on."""
        return [self._number(e, k) for e in entries.ravel() for k in range(int(self._high[e]))]

    def sum_thermometers(self, groups: Ints) -> list[int]:
        """A thermometer code, up to a full row's dice, of the sum of each group of entries."""
        return [self._number(group, k) for group in groups for k in range(CELLS)]

    def wiring(self, *lists: ArrayLike) -> Wiring:
        """The finished wiring. `lists` are its `whole`, `rows`, `moves` and `by_face`."""
        sums = np.zeros((len(self._high), len(self._numbers)), np.float32)
        for (entries, _), bit in self._numbers.items():
            sums[list(entries), bit] = 1
        levels = np.array([level for _, level in self._numbers], np.float32)
        return Wiring(sums, levels, *(np.array(bits, np.int64) for bits in lists))


@functools.cache
def flat_wiring(rules: Rules) -> Wiring:
    """Each entry by itself, with no notion of a row or a face."""
    bits, none = _Bits(rules), np.zeros((MAX_FACES, 0, 0))
    whole = bits.constant(True) + bits.thermometers(np.arange(Layout.of(rules).size))
    return bits.wiring(whole, none[0], none, none)


@functools.cache
def equivariant_wiring(rules: Rules, *, detailed: bool = False) -> Wiring:
    """A row reads itself and the row that it faces. A move reads its own row and face.

    If `detailed`, a move also counts its row's dice of other faces, and each face has weights of
    its own for what a variation adds.
    """
    layout, bits = Layout.of(rules), _Bits(rules)
    entries = np.arange(layout.size)
    grids = entries[layout.grids].reshape(2, ROWS, -1, MAX_FACES)  # [side, row, cell, face]
    hands = entries[layout.dice if rules.open_hand else slice(0)].reshape(-1, MAX_FACES)

    def counts(row: int, face: int) -> list[int]:
        return bits.sum_thermometers(grids[:, row, :, face])

    def fills(row: int) -> list[int]:
        return bits.sum_thermometers(grids[:, row])

    def cells(row: int, faces: int | slice) -> list[int]:
        if not rules.lines:
            return []
        return bits.constant(row == 1) + bits.thermometers(
            grids[:, [row, *_OTHERS[row]]][..., faces]
        )

    def of_row(row: int) -> list[int]:
        each_face = [bit for face in range(MAX_FACES) for bit in counts(row, face)]
        return each_face + fills(row) + cells(row, slice(None))

    def of_move(row: int, face: int) -> list[int]:
        own = counts(row, face) + fills(row) + cells(row, face) + bits.thermometers(hands[:, face])
        return own + (
            bits.sum_thermometers(np.delete(grids[:, row], face, axis=2)) if detailed else []
        )

    def of_face(row: int, face: int) -> list[int]:
        own = bits.constant(True) + counts(row, face)
        if detailed and rules.lines:
            own += fills(row) + cells(row, face)
        return own + (bits.thermometers(hands[:1, face]) if detailed else [])

    rows, faces = range(ROWS), range(MAX_FACES)
    return bits.wiring(
        bits.constant(True) + bits.thermometers(hands) + bits.thermometers(entries[layout.match]),
        [of_row(row) for row in rows],
        [[of_move(row, face) for row in rows] for face in faces],
        [[of_face(row, face) for row in rows] for face in faces],
    )
