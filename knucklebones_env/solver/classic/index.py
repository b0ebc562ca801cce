"""Ranks the unfinished classic positions: where each one's value lies in the table.

A position is three duels, whose order does not matter. So it could be ranked by sorting the three,
and counting the sorted triples that come before (the combinatorial number system). To keep
neighbours close in memory, that is done with groups of duels:

- A *tile* is 16 duels.
- A *slot* is a duel's number in tile order: 16 x its tile + its place in the tile.
- Each unordered triple of tiles is one *brick* of the table: the 16 x 16 x 16 positions that take a
  duel from each. A sweep then works inside a few cached bricks at a time.

All the duels of a tile agree on which of their two rows are full. So a brick's positions are all
finished or all unfinished, and the finished ones (36% with six faces) are left out. Each tile also
has a *mirror* tile, which holds the same duels from the other side in the same order.

The table format depends on this layout: a change here needs a new format version.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL, Duels, duels
from ...game.jit import inlined
from ...game.layout import Ints
from ...game.options import CELLS

TILE = 16
PLANE = TILE * TILE  # the stride of a brick's first axis
FINISHED = -1  # in place of a brick's number: its games are over, so it is not stored


class Index(NamedTuple):
    """The look-up tables of the layout, for one number of faces."""

    slot: NDArray[np.int64]  # [duel]: its slot
    after: NDArray[np.int64]  # [slot, die - 1]: the slot after a move; NO_DUEL if the row is full
    lead: NDArray[np.int32]  # [slot]: the own row's score minus the facing row's
    mirror: NDArray[np.int64]  # [tile]: its mirror tile
    brick: NDArray[np.int32]  # [triple_rank]: the brick's number, or FINISHED
    tiles: NDArray[np.int16]  # [brick, 3]: its tiles, highest first; bricks are in sweep order


@inlined
def triple_rank(high: int, middle: int, low: int) -> int:
    """The rank of high >= middle >= low among all such triples, in lexicographic order."""
    with_lower_high = high * (high + 1) * (high + 2) // 6
    with_lower_middle = middle * (middle + 1) // 2
    return with_lower_high + with_lower_middle + low


@inlined
def locate(brick: NDArray[np.int32], a: int, b: int, c: int) -> tuple[int, int, int, int]:
    """For three tiles in any order: their brick or FINISHED, and the stride of each one's axis."""
    # The highest tile takes axis 0. Equal tiles keep their order.
    axis_a = int(b > a) + int(c > a)
    axis_b = int(a >= b) + int(c > b)
    axis_c = 3 - axis_a - axis_b
    high, low = max(a, b, c), min(a, b, c)
    number = brick[triple_rank(high, a + b + c - high - low, low)]
    return number, PLANE >> 4 * axis_a, PLANE >> 4 * axis_b, PLANE >> 4 * axis_c


@inlined
def terminal_value(lead: int | np.int32, one: int) -> int:
    """A finished game's value for the player who leads by `lead`: 0, `one` / 2 or `one`."""
    return (one >> 1) * (int(lead >= 0) + int(lead > 0))


@functools.cache
def index(faces: int) -> Index:
    d = duels(faces)
    tiled, mirror = _make_tiles(d)
    duel_at = tiled.ravel()
    slot = np.unique(duel_at, return_index=True)[1].astype(np.int64)

    triples = _ranked_triples(len(tiled))
    own_full, facing_full = (d.fill[tiled[:, 0]] == CELLS).T
    finished = own_full[triples].all(axis=0) | facing_full[triples].all(axis=0)
    live = np.flatnonzero(~finished)
    live = live[_sweep_order(d, tiled, mirror, triples[:, live])]
    brick = np.full(len(finished), FINISHED, np.int32)
    brick[live] = np.arange(len(live))

    return Index(
        slot=slot,
        after=np.where(d.after[duel_at] == NO_DUEL, NO_DUEL, slot[d.after[duel_at]]),
        lead=d.lead[duel_at].astype(np.int32),
        mirror=mirror,
        brick=brick,
        tiles=np.ascontiguousarray(triples[:, live].T, np.int16),
    )


def _make_tiles(d: Duels) -> tuple[Ints, Ints]:
    """The duels of each tile [tile, 16], and each tile's mirror. Spare slots repeat a duel."""
    numbers, (own, facing) = np.arange(len(d)), d.fill.T
    own_full, facing_full = own == CELLS, facing == CELLS
    # One of each duel and its mirror is tiled here. The other takes that place in the mirror tile.
    canonical = (own > facing) | (own == facing) & (numbers <= d.mirror)

    # Tiles whose own row is full come first. They have no moves, and low tiles take the fastest
    # axis of a brick, along which a move costs the most to follow.
    tiles = []
    mirror: list[int] = []
    for kind in (own_full & facing_full, own_full & ~facing_full, ~own_full & ~facing_full):
        members = numbers[kind & canonical]
        members = members[np.lexsort((-own[members], -(own + facing)[members]))]
        half = np.pad(members, (0, -len(members) % TILE), mode="edge").reshape(-1, TILE)
        first, count = len(mirror), len(half)
        tiles += [half, d.mirror[half]]
        mirror += [*range(first + count, first + 2 * count), *range(first, first + count)]
    return np.concatenate(tiles), np.array(mirror, np.int64)


def _ranked_triples(tiles: int) -> Ints:
    """[3, rank]: every triple high >= middle >= low below `tiles`, by `triple_rank`."""
    # The pairs that go with one `high` are a prefix of the list of all pairs.
    middle, low = np.tril_indices(tiles)
    pairs_up_to = np.cumsum(np.arange(1, tiles + 1))
    high = np.repeat(np.arange(tiles), pairs_up_to)
    first_with_high = np.cumsum(pairs_up_to) - pairs_up_to
    pair = np.arange(len(high)) - first_with_high[high]
    return np.stack([high, middle[pair], low[pair]])


def _sweep_order(d: Duels, tiled: Ints, mirror: Ints, triples: Ints) -> Ints:
    """The order in which to sweep the bricks of `triples` [3, brick]: fullest positions first.

    A move that removes nothing then leads to a value that is already updated. Among equals the
    mover's most open tile varies fastest, so that consecutive bricks read the same successors.
    """
    mean_dice = ((d.fill[tiled].sum(axis=(1, 2)) + TILE // 2) // TILE).astype(np.int8)
    emptiness = -mean_dice[triples].sum(axis=0)
    low, middle, high = np.sort(mirror[triples], axis=0)
    # The four as the digits of one number, which sorts faster than four keys do.
    return np.argsort(((emptiness * len(tiled) + low) * len(tiled) + middle) * len(tiled) + high)
