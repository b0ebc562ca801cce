"""A policy's move probabilities in every position, as a table of fixed-point weights.

A probability is weight / total. The table begins with one byte a weight, which holds argmax
policies, and is widened to four bytes at the first probability that a byte cannot hold.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...game.jit import kernel
from ...game.layout import Ints, States
from ...game.options import ROWS
from ...game.transitions import copied
from ...machine import require_memory
from ..general.iteration import Policy
from ..general.space import Space
from ..size import zeros_without_huge_pages

Probs = NDArray[np.float64]  # [game, action]

_BATCH = 2**12  # positions; with more, a network's layers leave the cache and it runs slower
# A byte holds a certain move, and most ties shared evenly. Other probabilities take four.
_COARSE = 252
_FINER = 2**22


@kernel
def _quantise(probs: Probs, out: NDArray[np.uint32]) -> bool:
    """Turn `probs` [game, action] into fine weights, and return whether they are all coarse ones.

    Rounding the running sum, and not each probability, keeps each game's total.
    """
    remainders = 0
    for game in range(len(out)):
        total = 0.0
        for action in range(out.shape[1]):
            total += probs[game, action]
        # A total near 1 is off by the agent's own rounding. A lower one leaves room for forfeits.
        scale = _COARSE * _FINER / (total if total > 1 - 1e-3 else 1.0)
        running, assigned = 0.0, 0
        for action in range(out.shape[1]):
            running += probs[game, action]
            weight = int(running * scale + 0.5) - assigned
            out[game, action] = weight
            assigned += weight
            remainders |= weight % _FINER
    return remainders == 0


def tabulate(
    space: Space,
    query: Callable[[States], Probs],
    on_progress: Callable[[int], None],
    *,
    symmetric: bool = False,
) -> Policy:
    """Call `query` on every position of `space`, in batches, and keep its probabilities.

    `on_progress` is given the number of positions so far. A `symmetric` policy treats all rows
    alike, so it is queried in only one of their six orders.
    """
    shape = (space.cells, space.rules.faces, ROWS)
    weights, queries, reached = _table(shape, np.uint8), 0, 0
    for cells, states in space.decisions(_BATCH):
        queries, reached = queries + len(states), max(reached, int(cells[-1]) + 1)
        if symmetric:
            in_order = (np.diff(_row_keys(states[:: space.dice])) >= 0).all(axis=1)
            cells = cells[in_order]
            states = copied(states, np.flatnonzero(in_order.repeat(space.dice)))
            if not len(cells):
                continue
        quantised = np.empty((len(states), shape[1] * ROWS // space.dice), np.uint32)
        coarse = _quantise(np.ascontiguousarray(query(states), np.float64), quantised)
        if weights.itemsize == 1 and not coarse:
            weights, coarse_weights = _table(shape, np.uint32), weights
            np.multiply(coarse_weights[:reached], np.uint32(_FINER), out=weights[:reached])
            del coarse_weights
        if weights.itemsize == 1:
            quantised = (quantised // _FINER).astype(np.uint8)
        _rows(weights)[cells] = _rows(quantised.reshape(-1, *shape[1:]))
        on_progress(queries)
    if symmetric:
        _copy_to_other_orders(space, weights)
    return Policy(weights, _COARSE * (1 if weights.itemsize == 1 else _FINER))


def _row_keys(states: States) -> Ints:
    """[game, row]: each row with its facing row, as one number."""
    rows = states["rows"].astype(np.int64)
    keys: Ints = rows[:, 0] << 16 | rows[:, 1]
    return keys


def _copy_to_other_orders(space: Space, weights: NDArray[np.uint32]) -> None:
    """Give each cell the weights of the one whose rows are the same, but sorted."""
    for cells, rolled in space.decisions(_BATCH * space.dice):
        states = copied(rolled, np.arange(0, len(rolled), space.dice))
        order = _row_keys(states).argsort(axis=1, kind="stable")[:, None]
        states["rows"], states["die"] = np.take_along_axis(states["rows"], order, axis=2), 0
        weights[cells] = np.take_along_axis(weights[space.locate(states)], order.argsort(), axis=2)


def cells_of(space: Space, states: States) -> Ints:
    """[game]: the cell of a game whose dice are rolled. With its `die`, that names the position."""
    before_roll = copied(states)
    before_roll["die"] = 0
    return space.locate(before_roll)


def look_up(space: Space, policy: Policy, states: States) -> Probs:
    """[game, action]: the mover's probabilities, in games whose dice are rolled."""
    cells = cells_of(space, states)
    if not space.rules.open_hand:
        probs: Probs = policy.weights[cells, states["die"] - 1] / policy.total
        return probs
    probs, used = np.zeros((len(states), space.rules.actions)), space.rules.faces * ROWS
    probs[:, :used] = policy.weights[cells].reshape(-1, used)
    return probs / policy.total


def _table(shape: tuple[int, int, int], dtype: type[np.unsignedinteger]) -> NDArray[np.uint32]:
    size = shape[0] * shape[1] * shape[2] * np.dtype(dtype).itemsize
    # Four values of four bytes for each cell come next.
    require_memory(size + 16 * shape[0], "Keeping an agent's every move", "Close other programs.")
    return zeros_without_huge_pages(shape, dtype)


def _rows(weights: NDArray[np.uint32]) -> NDArray[np.void]:
    """Each cell's weights as one item, which NumPy moves far faster."""
    return weights.reshape(len(weights), -1).view(f"V{weights[0].nbytes}")[:, 0]
