"""A 64-bit hash of a position, for the transposition table. Equivalent positions share it.

As in Zobrist hashing, each part of the position contributes a fixed random number, but here they
are added. Side 0 is the mover, so a search takes the same course from either seat.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ...game import rows
from ...game.jit import inlined
from ...game.layout import Struct
from ...game.options import MAX_FACES, MAX_WORTH, ROWS

_U = np.uint64


def _odd_numbers(seed: int, *shape: int) -> NDArray[np.uint64]:
    numbers = np.random.SeedSequence(seed).generate_state(int(np.prod(shape)), _U) | _U(1)
    return numbers.reshape(shape)


_HANDS, _PURSE = _odd_numbers(0, 2), _odd_numbers(1, MAX_WORTH)
_MATCH, SALT = _odd_numbers(2, 2)
# [kind, side, row code]. Rows may swap places, and so may the cells of one. With lines each row is
# a kind of its own: the game is the same upside down, but the net's value is not quite.
_ROWS = _odd_numbers(3, 1 + ROWS, 2, len(rows.FILL))
_ROWS[0] = _ROWS[0][:, [rows.encode(sorted(rows.decode(code))) for code in range(len(rows.FILL))]]


@inlined
def _row_key(s: Struct, row: int) -> np.uint64:
    """The hash of a row with its facing row. Where two are equal, so are the moves in them."""
    kind, me = s.lines * (1 + row), s.turn & 1
    key: np.uint64 = _ROWS[kind, 0, s.rows[me, row]] * _ROWS[kind, 1, s.rows[me ^ 1, row]]
    return key


@inlined
def position_key(s: Struct) -> tuple[np.uint64, int]:
    """The hash of `s`, and a bit for each row that does not repeat an earlier one."""
    top, middle, bottom = _row_key(s, 0), _row_key(s, 1), _row_key(s, 2)
    key = top + middle + bottom
    for side in range(2):
        hand = 0
        for face in range(MAX_FACES):
            hand = 16 * hand + s.hands[(s.turn ^ side) & 1, face]
        key += _HANDS[side] * _U(hand)
    if s.betting:
        key += _MATCH * _U(2 * s.games_left + (s.starter ^ s.turn))
        for slot in range(MAX_WORTH):
            key += _PURSE[slot] * _U(s.purses[s.turn, slot])
    return key, 1 + 2 * (middle != top) + 4 * ((bottom != top) & (bottom != middle))
