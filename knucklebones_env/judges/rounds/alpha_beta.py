"""Null-window alpha-beta: can the mover force a value of at least `beta`?

It is fail-soft negamax with a transposition table. Values are integers from -WIN to WIN, for the
player to move. A player may move twice in a row, and then the sign does not flip.

Hands only shrink within a round, so no position repeats, and depth is measured in the dice left in
both hands. The *horizon* is the number left at which the search stops: 0 reaches the round's end.
Two networks value the leaves: `ends` where the round is over, and `within` at the horizon.

Moves are ordered by the table's move, and then by the killer heuristic: each ply keeps its actions
in a move-to-front list, by their latest cutoff. Most moves refute a poor one, so the gain is that
similar lines get the same replies, and so transpose into each other.
"""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined
from ...game.layout import STRUCT, States, Struct
from ...game.options import GRID, MAX_FACES, ROWS
from ...game.rules import has_room, play
from ...networks.piece_net.net import Packed, movers_reward
from .keys import SALT, position_key

WIN = 2**14
UNKNOWN = 2 * WIN  # in place of a value
NO_MOVE = -1
_ACTIONS = ROWS * MAX_FACES
_NET_COST = 6  # nodes that take as long as the net does on a round in progress
# Most positions have few dice. They share a "near" part of the table that fits the processor's
# cache, and so evict none of those in the "far" part, which cost more to search again.
_FEW_DICE, _NEAR_BITS, _MAX_FAR_BITS = 4, 13, 20
_U = np.uint64

# An entry of the transposition table. Its bounds hold for its own horizon alone.
_ENTRY = np.dtype(
    [("key", "u8"), ("lower", "i2"), ("upper", "i2"), ("move", "i1"), ("horizon", "i1")], align=True
)


class Frame(Protocol):
    """One ply of the search's stack, as a kernel sees a record of `_FRAME`."""

    key: np.uint64  # the position's hash, salted
    slot: np.uint64  # its index in the transposition table
    dice: int  # left in both hands
    beta: int  # a value of this or more is a cutoff
    best: int  # the best value so far
    best_move: int  # the table's move or NO_MOVE, until a move causes a cutoff
    move: int  # the one being searched
    cursor: int  # how far down `killers` the search has got
    rows: int  # a bit for each row that is not a copy of an earlier one
    untried: int  # a bit for each action still to search
    killers: NDArray[np.uint8]  # every action, from the latest to cause a cutoff at this ply


_FRAME = np.dtype(
    [
        *((name, "u8") for name in ("key", "slot")),
        *((name, "i8") for name in ("dice", "beta", "best", "best_move", "move", "cursor")),
        *((name, "i8") for name in ("rows", "untried")),
        ("killers", "u1", (_ACTIONS,)),
    ],
    align=True,
)


class Control(Protocol):
    """What a whole search shares, as a kernel sees a record of `_CONTROL`."""

    salt: np.uint64  # added to each key, so that changing it empties the table
    shift: np.uint64  # from a key to an index in the far part of the table
    nodes: int  # left in the budget
    horizon: int


_CONTROL = np.dtype([("salt", "u8"), ("shift", "u8"), ("nodes", "i8"), ("horizon", "i8")])


class Workspace(NamedTuple):
    """One thread's memory for searching. The stack is explicit: cached kernels cannot recurse."""

    path: States  # [ply]: the positions from the root down
    frames: NDArray[np.void]  # [ply]: each a `Frame`
    table: NDArray[np.void]  # the transposition table
    control: NDArray[np.void]  # [1]: a `Control`

    @classmethod
    def new(cls, nodes: int) -> Workspace:
        """With a table that suits searches of about `nodes` nodes."""
        plies, control = 2 * GRID + 1, np.zeros(1, _CONTROL)
        bits = min(max(nodes.bit_length() - 5, _NEAR_BITS - 2), _MAX_FAR_BITS)
        control["shift"] = 64 - bits
        path, frames = np.zeros(plies, STRUCT), np.zeros(plies, _FRAME)
        return cls(path, frames, np.zeros(2**_NEAR_BITS + 2**bits, _ENTRY), control)


@inlined
def reset(work: Workspace, dice: int) -> None:
    """Forget the table and the killers, so that no result depends on an earlier search."""
    control: Control = work.control[0]
    control.salt += SALT
    for ply in range(dice):
        f: Frame = work.frames[ply]
        for k in range(_ACTIONS):
            f.killers[k] = _ACTIONS - 1 - k


@inlined
def _probe(work: Workspace, s: Struct, f: Frame) -> int:
    """A finished game's value, or a bound from the table that settles `f.beta`, or else UNKNOWN.

    For an unfinished game it also sets the frame's `key`, `slot`, `rows` and `best_move`.
    """
    control: Control = work.control[0]
    f.best_move = NO_MOVE
    if s.over:
        return int(WIN * s.result * (1 - 2 * s.turn))
    key, f.rows = position_key(s)
    near, far = key >> _U(64 - _NEAR_BITS), _U(2**_NEAR_BITS) + (key >> control.shift)
    f.key, f.slot = key + control.salt, far if f.dice > _FEW_DICE else near
    entry = work.table[f.slot]
    if entry.key == f.key:
        f.best_move = entry.move
        if entry.horizon == control.horizon:
            if entry.lower >= f.beta:
                return int(entry.lower)
            if entry.upper < f.beta:
                return int(entry.upper)
    return UNKNOWN


@inlined
def _generate_moves(s: Struct, f: Frame) -> None:
    """Set `f.untried` to the legal actions, less those in a row that copies an earlier one."""
    rows = faces = 0
    for row in range(ROWS):
        rows |= has_room(s, row) << row
    for face in range(MAX_FACES):
        faces |= (s.hands[s.turn & 1, face] > 0) << ROWS * face
    f.untried, f.best, f.cursor = faces * (rows & f.rows), -WIN, -1


@inlined
def _next_move(f: Frame) -> int:
    """Take a move out of `f.untried`: the table's first, and then the killers in order.

    The table's move may be for the same rows in another order, so it is checked like any other.
    """
    move: int = f.best_move & 31  # NO_MOVE becomes a bit that is never set
    while not f.untried >> move & 1:
        f.cursor += 1
        move = np.int64(f.killers[_U(f.cursor)])  # type: ignore[assignment]
    f.move = move
    f.untried ^= 1 << move
    return move & 31  # which spares `play` its checks for negative numbers


@inlined
def _store(work: Workspace, f: Frame, lower: int, upper: int) -> None:
    """Enter bounds in the table. They tighten this position's own, and replace any other's."""
    control: Control = work.control[0]
    entry = work.table[f.slot]
    if entry.key == f.key and entry.horizon == control.horizon:
        lower, upper = max(lower, entry.lower), min(upper, entry.upper)
    entry.key, entry.horizon, entry.move = f.key, control.horizon, f.best_move
    entry.lower, entry.upper = lower, upper


@inlined
def _record_cutoff(f: Frame) -> None:
    """Make the current move the best, and move it to the front of the killers."""
    moved = f.best_move = f.move
    for k in range(_ACTIONS):
        moved, f.killers[k] = f.killers[k], moved
        if moved == f.best_move:
            return


@inlined
def null_window_search(work: Workspace, ends: Packed, within: Packed, beta: int) -> int:
    """Search the position at ply 0, and return a bound on its value for the mover.

    A result of `beta` or more is a lower bound, which the root frame's `best_move` attains. A
    smaller one is an upper bound. It is UNKNOWN if the budget of nodes runs out.
    """
    path, frames = work.path, work.frames
    control: Control = work.control[0]
    ply, frames[0].beta = 0, beta
    while control.nodes > 0:
        # Visit a node: the table settles it, or it is a leaf, or it has moves to search.
        control.nodes -= 1
        s, f = path[_U(ply)], frames[_U(ply)]
        value = _probe(work, s, f)
        if value == UNKNOWN:
            ended = s.unrolled[0] | s.unrolled[1]
            if ended or f.dice <= control.horizon:
                control.nodes -= 0 if ended else _NET_COST
                # Only a finished game is a sure win or loss.
                value = int(movers_reward(ends if ended else within, s) * (WIN - 1))
                _store(work, f, value, value)
            else:
                _generate_moves(s, f)
        # Back a value up, as far as the first ply that has no cutoff and a move left to try.
        while value != UNKNOWN:
            if ply == 0:
                return value
            ply, replier = ply - 1, s.turn
            s, f = path[_U(ply)], frames[_U(ply)]
            f.best, value = max(f.best, value if s.turn == replier else -value), UNKNOWN
            if f.best >= f.beta:
                _record_cutoff(f)
                _store(work, f, f.best, WIN)
                value = f.best
            elif f.untried == 0:
                _store(work, f, -WIN, f.best)
                value = f.best
        # Descend. For the other player, the window (beta - 1, beta) is (-beta, 1 - beta).
        ply += 1
        path[_U(ply)] = s
        moved, child = path[_U(ply)], frames[_U(ply)]
        play(moved, _next_move(f))
        child.dice, child.beta = f.dice - 1, f.beta if moved.turn == s.turn else 1 - f.beta
    return UNKNOWN
