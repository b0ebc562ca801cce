"""In-place (Gauss-Seidel) value iteration for the classic game, a brick at a time.

The table holds afterstate values. V(s) is the expected score of the player who has just moved to s,
as a whole number from 0 to `one`. With s' the same position from the other player's side:

    V(s) = one - mean over dice d of (max over rows a of V(place(s', d, a)))

A finished game has its result in place of V. Games end with probability 1, so there is no discount.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL
from ...game.jit import inlined, kernel
from ..storage import BRICK, Cells
from .index import FINISHED, PLANE, TILE, Index, locate, result
from .lanes import maximum_into

_U = np.uint64  # indexes of this type skip the check for negative ones, so loops can vectorise
_EVEN_LEAD = 60  # the first guess treats a lead of this size as a sure win


class Progress(NamedTuple):
    """What the sweeps so far have found, for each brick."""

    changed_in: NDArray[np.int32]  # the last sweep that changed it
    error: NDArray[np.int32]  # its largest Bellman error, times one x faces; -1 if unknown


class Scratch(NamedTuple):
    """One thread's working bricks."""

    best: Cells
    ending: Cells
    total: NDArray[np.int32]
    turned: NDArray[np.int32]
    leads: NDArray[np.int32]

    @classmethod
    def of(cls, dtype: np.dtype[Any]) -> Scratch:
        total, turned, leads = np.empty((3, BRICK), np.int32)
        return cls(np.empty(BRICK, dtype), np.empty(PLANE, dtype), total, turned, leads)


@kernel
def guess(table: Cells, index: Index, one: int, first: int, last: int) -> None:
    """Start bricks from the lead. Any start reaches the answer; a near one saves sweeps."""
    step = one // (2 * _EVEN_LEAD)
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
def _inputs_changed(index: Index, progress: Progress, since: int, a: int, b: int, c: int) -> bool:
    """Whether a move in tile `a` leads to a brick that has changed in or after sweep `since`."""
    if index.after[TILE * a, 0] == NO_DUEL:
        return False
    for slot in range(TILE * a, TILE * (a + 1)):
        for die in range(index.after.shape[1]):
            source = locate(index.brick, index.after[slot, die] // TILE, b, c)[0]
            if source != FINISHED and progress.changed_in[source] >= since:
                return True
    return False


@inlined
def _max_over_moves(
    table: Cells,
    index: Index,
    one: int,
    die: int,
    tiles: tuple[int, int, int],
    strides: tuple[int, int, int],
    best: Cells,
    ending: Cells,
    leads: NDArray[np.int32],
) -> None:
    """Raise `best` to the value of placing `die` in the first of `tiles`, where it has room."""
    a, b, c = tiles
    if index.after[TILE * a, 0] == NO_DUEL:
        return
    have_leads = False
    for i in range(TILE):
        slot = index.after[TILE * a + i, die]
        brick, along_a, along_b, along_c = locate(index.brick, slot // TILE, b, c)
        if brick != FINISHED:
            source, start = table, brick * BRICK + slot % TILE * along_a
        else:
            source, start, along_b, along_c = ending, 0, TILE, 1
            for j in range(0 if have_leads else TILE):
                for k in range(TILE):
                    leads[j * TILE + k] = (
                        index.lead[_U(TILE * b + j)] + index.lead[_U(TILE * c + k)]
                    )
            have_leads, lead = True, index.lead[slot]
            for k in range(PLANE):
                ending[k] = result(np.int32(lead + leads[k]), one)
        at = i * strides[0]
        if strides[2] != 1:
            for j in range(TILE):
                for k in range(TILE):
                    cell = _U(at + j * strides[1] + k * strides[2])
                    best[cell] = max(best[cell], source[_U(start + j * along_b + k * along_c)])
        elif along_c == 1:
            for j in range(TILE):
                maximum_into(best, at + j * strides[1], source, start + j * along_b, 1)
        else:
            for j in range(TILE):
                maximum_into(best, at + j * strides[1], source, start + j * along_b, TILE)


@inlined
def _store(table: Cells, start: int, totals: NDArray[np.int32], one: int, faces: int) -> Any:
    """Write a brick from its sums over the rolls. Gives the values changed and the error left.

    A value is kept unless it is off by more than a rounding could be. Otherwise values that lie
    halfway between two steps would flip each other for ever.
    """
    slack, share = np.int32(faces // 2 + 1), 1.0 / faces
    changed, error = np.int32(0), np.int32(0)
    for k in range(BRICK):
        wanted = np.int32(one * faces - totals[k])
        old = np.int32(table[_U(start + k)])
        stale = abs(np.int32(wanted - old * faces)) > slack
        new = np.int32(np.rint(wanted * share)) if stale else old
        table[_U(start + k)] = new
        changed = np.int32(changed + stale)
        error = max(error, abs(np.int32(wanted - new * faces)))
    return changed, error


@kernel
def sweep(
    table: Cells,
    index: Index,
    one: int,
    first: int,
    last: int,
    number: int,
    progress: Progress,
    scratch: Scratch,
) -> int:
    """Back up bricks `first` to `last` in sweep `number`, and count the values that changed."""
    best, ending, total, turned, leads = scratch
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
            _inputs_changed(index, progress, number - 1, a, b, c)
            or _inputs_changed(index, progress, number - 1, b, a, c)
            or _inputs_changed(index, progress, number - 1, c, a, b)
            or progress.error[brick] < 0
        ):
            continue

        for k in range(BRICK):
            total[k] = 0
        for die in range(faces):
            for k in range(BRICK):
                best[k] = 0
            _max_over_moves(
                table, index, one, die, (a, b, c), (PLANE, TILE, 1), best, ending, leads
            )
            _max_over_moves(
                table, index, one, die, (b, a, c), (TILE, PLANE, 1), best, ending, leads
            )
            _max_over_moves(
                table, index, one, die, (c, a, b), (1, PLANE, TILE), best, ending, leads
            )
            for k in range(BRICK):
                total[k] += best[k]

        _, along_x, along_y, along_z = locate(index.brick, x, y, z)
        for i in range(TILE):
            for j in range(TILE):
                at, source = i * PLANE + j * TILE, i * along_x + j * along_y
                for k in range(TILE):
                    turned[_U(at + k)] = total[_U(source + k * along_z)]
        changed, progress.error[brick] = _store(table, brick * BRICK, turned, one, faces)
        if changed:
            progress.changed_in[brick] = number
            changes += changed
    return changes
