"""Alpha-beta with a null window: whether the mover can force a value of at least some bar.

Values here are whole numbers from -WIN to WIN, for the player to move. Hands only shrink, so no
position repeats, and the dice left in them tell how far a position is from the horizon.

Each ply tries first the moves that lately refuted something there. Most moves refute a poor one,
so what counts is that like lines get like replies, and meet again in the table.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined
from ...game.layout import STRUCT, States
from ...game.options import GRID, MAX_FACES, ROWS
from ...game.rules import has_room, play
from ...networks.piece_net.net import Packed, movers_reward
from .keys import SALT, position_key

WIN = 2**14
UNKNOWN = 2 * WIN  # in place of a value
NO_MOVE = -1
_ACTIONS = ROWS * MAX_FACES
_NET_COST = 6  # nodes that take as long as the net does on a round in progress
# Most positions have few dice. They share a part of the table that fits the processor's cache, and
# so evict none of those that cost more to search again.
_FEW_DICE, _NEAR_BITS, _MOST_FAR_BITS = 4, 13, 20
_U = np.uint64

_ENTRY = np.dtype(
    [("key", "u8"), ("low", "i2"), ("high", "i2"), ("move", "i1"), ("horizon", "i1")], align=True
)
_FRAME = np.dtype(
    [
        *((name, "u8") for name in ("key", "slot")),
        *((name, "i8") for name in ("dice", "bar", "best", "choice", "move", "place")),
        *((name, "i8") for name in ("rows", "untried")),  # a bit for each row, and for each action
        ("favourites", "u1", (_ACTIONS,)),  # every action, from the latest to refute a move
    ],
    align=True,
)
_CLOCK = np.dtype([("salt", "u8"), ("shift", "u8"), ("nodes", "i8"), ("horizon", "i8")])


class Work(NamedTuple):
    """A search's memory, with a stack of its own, as cached kernels cannot recurse."""

    path: States  # [ply]
    frames: NDArray[np.void]  # [ply]
    table: NDArray[np.void]  # bounds and best moves, by position
    clock: NDArray[np.void]  # [1]

    @classmethod
    def new(cls, nodes: int) -> Work:
        """For searches of about that size."""
        plies, clock = 2 * GRID + 1, np.zeros(1, _CLOCK)
        bits = min(max(nodes.bit_length() - 5, _NEAR_BITS - 2), _MOST_FAR_BITS)
        clock["shift"] = 64 - bits
        path, frames = np.zeros(plies, STRUCT), np.zeros(plies, _FRAME)
        return cls(path, frames, np.zeros(2**_NEAR_BITS + 2**bits, _ENTRY), clock)


@inlined
def forget(work: Work, dice: int) -> None:
    """Begin as if the table were empty, so that no result depends on an earlier search."""
    clock: Any = work.clock[0]
    clock.salt += SALT
    for ply in range(dice):
        f: Any = work.frames[ply]
        for k in range(_ACTIONS):
            f.favourites[k] = _ACTIONS - 1 - k


@inlined
def _look_up(work: Work, s: Any, f: Any) -> int:
    """A bound that answers for a position without trying a move, or UNKNOWN."""
    clock: Any = work.clock[0]
    f.choice = NO_MOVE
    if s.over:
        return int(WIN * s.result * (1 - 2 * s.turn))
    key, f.rows = position_key(s)
    near, far = key >> _U(64 - _NEAR_BITS), _U(2**_NEAR_BITS) + (key >> clock.shift)
    f.key, f.slot = key + clock.salt, far if f.dice > _FEW_DICE else near
    entry = work.table[f.slot]
    if entry.key == f.key:
        f.choice = entry.move
        if entry.horizon == clock.horizon:
            if entry.low >= f.bar:
                return int(entry.low)
            if entry.high < f.bar:
                return int(entry.high)
    return UNKNOWN


@inlined
def _list_moves(s: Any, f: Any) -> None:
    rows = faces = 0
    for row in range(ROWS):
        rows |= has_room(s, row) << row
    for face in range(MAX_FACES):
        faces |= (s.hands[s.turn & 1, face] > 0) << ROWS * face
    f.untried, f.best, f.place = faces * (rows & f.rows), -WIN, -1


@inlined
def _next_move(f: Any) -> int:
    """The table's move, if it is not from rows in another order, and then the favourites."""
    move: int = f.choice & 31  # NO_MOVE becomes a bit that is never set
    while not f.untried >> move & 1:
        f.place += 1
        move = np.int64(f.favourites[_U(f.place)])  # type: ignore[assignment]
    f.move = move
    f.untried ^= 1 << move
    return move & 31  # which spares `play` its checks for negative numbers


@inlined
def _remember(work: Work, f: Any, low: int, high: int) -> None:
    clock: Any = work.clock[0]
    entry = work.table[f.slot]
    if entry.key == f.key and entry.horizon == clock.horizon:
        low, high = max(low, entry.low), min(high, entry.high)
    entry.key, entry.horizon, entry.move = f.key, clock.horizon, f.choice
    entry.low, entry.high = low, high


@inlined
def _favour(f: Any) -> None:
    moved = f.choice = f.move
    for k in range(_ACTIONS):
        moved, f.favourites[k] = f.favourites[k], moved
        if moved == f.choice:
            return


@inlined
def bound(work: Work, ends: Packed, within: Packed, bar: int) -> int:
    """For the position at ply 0: a lower bound of `bar` or more, or else an upper bound below it.

    It is UNKNOWN if the clock's nodes run out.
    """
    path: Any = work.path
    frames: Any = work.frames
    clock: Any = work.clock[0]
    ply, frames[0].bar = 0, bar
    while clock.nodes > 0:
        clock.nodes -= 1
        s, f = path[_U(ply)], frames[_U(ply)]
        value = _look_up(work, s, f)
        if value == UNKNOWN:
            ended = s.unrolled[0] | s.unrolled[1]
            if ended or f.dice <= clock.horizon:
                clock.nodes -= 0 if ended else _NET_COST
                # Only a finished game is a sure win or loss.
                value = int(movers_reward(ends if ended else within, s) * (WIN - 1))
                _remember(work, f, value, value)
            else:
                _list_moves(s, f)
        while value != UNKNOWN:
            if ply == 0:
                return value
            ply, replier = ply - 1, s.turn
            s, f = path[_U(ply)], frames[_U(ply)]
            f.best, value = max(f.best, value if s.turn == replier else -value), UNKNOWN
            if f.best >= f.bar:
                _favour(f)
                _remember(work, f, f.best, WIN)
                value = f.best
            elif f.untried == 0:
                _remember(work, f, -WIN, f.best)
                value = f.best
        ply += 1
        path[_U(ply)] = s
        moved, below = path[_U(ply)], frames[_U(ply)]
        play(moved, _next_move(f))
        below.dice, below.bar = f.dice - 1, f.bar if moved.turn == s.turn else 1 - f.bar
    return UNKNOWN
