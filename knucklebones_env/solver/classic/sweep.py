"""In-place (Gauss-Seidel) value iteration for the classic game, a brick at a time.

The table holds afterstate values. V(s) is the expected score of the player who has just moved to s,
in fixed point: an integer from 0 to `one`. With s' the same position from the other player's side:

    V(s) = one - mean over dice d of (max over rows a of V(place(s', d, a)))

A finished game has its result in place of V. Games end with probability 1, so there is no discount.
index.py defines brick, tile and slot. Threads sweep ranges of bricks in one table, without locks.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL
from ...game.jit import inlined, kernel
from ..storage import BRICK, TableValues
from .index import FINISHED, PLANE, TILE, Index, locate, terminal_value
from .simd import maximum_into

_U = np.uint64  # indexes of this type skip the check for negative ones, so loops can vectorise
_WINNING_LEAD = 60  # the initial values treat a lead of this size as a sure win


class BrickStatus(NamedTuple):
    """For each brick, what lets a sweep skip it once it has converged."""

    changed_in: NDArray[np.int32]  # the last sweep that changed it
    error: NDArray[np.int32]  # its largest Bellman error, times one x faces; -1 if unknown


class Scratch(NamedTuple):
    """One thread's working arrays, since kernels do not allocate."""

    best: TableValues  # [BRICK]: the max over moves, for one die
    terminal: (
        TableValues  # [PLANE]: the values of finished games, in place of a brick that is not stored
    )
    total: NDArray[np.int32]  # [BRICK]: the sum of `best` over the dice
    transposed: NDArray[
        np.int32
    ]  # [BRICK]: `total`, with its axes in the order of the stored brick
    leads: NDArray[np.int32]  # the lead in the two duels that a move leaves alone, for one plane

    @classmethod
    def of(cls, dtype: np.dtype[np.unsignedinteger]) -> Scratch:
        total, transposed, leads = np.empty((3, BRICK), np.int32)
        return cls(np.empty(BRICK, dtype), np.empty(PLANE, dtype), total, transposed, leads)


@kernel
def initialize_from_lead(table: TableValues, index: Index, one: int, first: int, last: int) -> None:
    """Start the bricks from `first` up to `last` with values that are linear in the score lead.

    Any start converges to the same answer, but a near one saves sweeps.
    """
    step = one // (2 * _WINNING_LEAD)
    for brick in range(first, last):
        a, b, c = index.tiles[brick, 0], index.tiles[brick, 1], index.tiles[brick, 2]
        for i in range(TILE):
            for j in range(TILE):
                lead = index.lead[TILE * a + i] + index.lead[TILE * b + j]
                at = brick * BRICK + i * PLANE + j * TILE
                for k in range(TILE):
                    value = (one >> 1) + step * (lead + index.lead[_U(TILE * c + k)])
                    table[_U(at + k)] = min(max(value, 0), one)


@inlined
def _successors_changed(
    index: Index, status: BrickStatus, since: int, a: int, b: int, c: int
) -> bool:
    """Whether a move in tile `a` leads to a brick that has changed in or after sweep `since`."""
    if index.after[TILE * a, 0] == NO_DUEL:
        return False
    for slot in range(TILE * a, TILE * (a + 1)):
        for die in range(index.after.shape[1]):
            source = locate(index.brick, index.after[slot, die] // TILE, b, c)[0]
            if source != FINISHED and status.changed_in[source] >= since:
                return True
    return False


@inlined
def _max_over_moves(
    table: TableValues,
    index: Index,
    one: int,
    die: int,
    tiles: tuple[int, int, int],
    strides: tuple[int, int, int],
    best: TableValues,
    terminal: TableValues,
    leads: NDArray[np.int32],
) -> None:
    """Raise `best` to the value of placing `die` in the first of `tiles`, if its row has room.

    `best` is the brick of the positions before the move, and `strides` gives each tile's stride in
    it. The move changes one duel, so each of the tile's 16 slots reads a 16 x 16 plane of one other
    brick.
    """
    a, b, c = tiles
    if index.after[TILE * a, 0] == NO_DUEL:
        return
    have_leads = False
    for i in range(TILE):
        slot = index.after[TILE * a + i, die]
        brick, stride_a, stride_b, stride_c = locate(index.brick, slot // TILE, b, c)
        if brick != FINISHED:
            source, start = table, brick * BRICK + slot % TILE * stride_a
        else:
            source, start, stride_b, stride_c = terminal, 0, TILE, 1
            for j in range(0 if have_leads else TILE):
                for k in range(TILE):
                    leads[j * TILE + k] = (
                        index.lead[_U(TILE * b + j)] + index.lead[_U(TILE * c + k)]
                    )
            have_leads, lead = True, index.lead[slot]
            for k in range(PLANE):
                terminal[k] = terminal_value(np.int32(lead + leads[k]), one)
        at = i * strides[0]
        if strides[2] != 1:
            for j in range(TILE):
                for k in range(TILE):
                    cell = _U(at + j * strides[1] + k * strides[2])
                    best[cell] = max(best[cell], source[_U(start + j * stride_b + k * stride_c)])
        elif stride_c == 1:
            for j in range(TILE):
                maximum_into(best, at + j * strides[1], source, start + j * stride_b, 1)
        else:
            for j in range(TILE):
                maximum_into(best, at + j * strides[1], source, start + j * stride_b, TILE)


@inlined
def _store(
    table: TableValues, start: int, totals: NDArray[np.int32], one: int, faces: int
) -> tuple[np.int32, np.int32]:
    """Write one brick's backup, V = one - totals / faces, at `start`.

    Returns how many values changed, and the largest Bellman error left, times one x faces. A value
    is kept unless it is off by more than rounding could explain. Otherwise values that lie halfway
    between two integers would flip each other for ever.
    """
    tolerance, prob = np.int32(faces // 2 + 1), 1.0 / faces
    changed, error = np.int32(0), np.int32(0)
    for k in range(BRICK):
        target = np.int32(one * faces - totals[k])
        old = np.int32(table[_U(start + k)])
        stale = abs(np.int32(target - old * faces)) > tolerance
        new = np.int32(np.rint(target * prob)) if stale else old
        table[_U(start + k)] = new
        changed = np.int32(changed + stale)
        error = max(error, abs(np.int32(target - new * faces)))
    return changed, error


@kernel
def sweep(
    table: TableValues,
    index: Index,
    one: int,
    first: int,
    last: int,
    sweep_number: int,
    status: BrickStatus,
    scratch: Scratch,
) -> int:
    """Back up the bricks from `first` up to `last`, and return how many values changed.

    A brick is skipped if it has been backed up before, and none of its successors has changed in
    this sweep or the last.
    """
    best, terminal, total, transposed, leads = scratch
    faces = index.after.shape[1]
    changes = 0
    for brick in range(first, last):
        # The same positions from the side of the player now to move, highest tile first.
        x = index.mirror[index.tiles[brick, 0]]
        y = index.mirror[index.tiles[brick, 1]]
        z = index.mirror[index.tiles[brick, 2]]
        a, c = max(x, y, z), min(x, y, z)
        b = x + y + z - a - c
        if not (
            _successors_changed(index, status, sweep_number - 1, a, b, c)
            or _successors_changed(index, status, sweep_number - 1, b, a, c)
            or _successors_changed(index, status, sweep_number - 1, c, a, b)
            or status.error[brick] < 0
        ):
            continue

        for k in range(BRICK):
            total[k] = 0
        for die in range(faces):
            for k in range(BRICK):
                best[k] = 0
            _max_over_moves(
                table, index, one, die, (a, b, c), (PLANE, TILE, 1), best, terminal, leads
            )
            _max_over_moves(
                table, index, one, die, (b, a, c), (TILE, PLANE, 1), best, terminal, leads
            )
            _max_over_moves(
                table, index, one, die, (c, a, b), (1, PLANE, TILE), best, terminal, leads
            )
            for k in range(BRICK):
                total[k] += best[k]

        _, stride_x, stride_y, stride_z = locate(index.brick, x, y, z)
        for i in range(TILE):
            for j in range(TILE):
                at, source = i * PLANE + j * TILE, i * stride_x + j * stride_y
                for k in range(TILE):
                    transposed[_U(at + k)] = total[_U(source + k * stride_z)]
        changed, status.error[brick] = _store(table, brick * BRICK, transposed, one, faces)
        if changed:
            status.changed_in[brick] = sweep_number
            changes += int(changed)
    return changes
