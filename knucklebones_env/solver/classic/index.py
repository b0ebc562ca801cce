"""Where each unfinished classic position lies in the table.

The order of a position's three duels does not matter, so sorting them and counting the sorted
triples that come before gives it a place. Doing that with groups of duels keeps neighbours close.

Duels are dealt into tiles of 16, and the table is made of bricks: one 16 x 16 x 16 array for each
unordered triple of tiles. A sweep then works inside a few cached bricks at a time.

All the duels of a tile agree on which of their two rows are full. So a brick's positions are all
finished or all unfinished, and the finished ones (36% with six faces) are left out. Each tile also
has a mirror tile, which holds the same duels from the other side in the same order.

The table format depends on this layout: a change here needs a new format version.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL, Duels, duels
from ...game.jit import inlined
from ...game.layout import Ints
from ...game.options import CELLS

TILE = 16
PLANE = TILE * TILE
FINISHED = -1


class Index(NamedTuple):
    """A slot is a duel's place among the tiles: 16 x its tile + its place in the tile."""

    slot: NDArray[np.int64]  # [duel]
    after: NDArray[np.int64]  # [slot, die]: the slot after a move, or NO_DUEL
    lead: NDArray[np.int32]  # [slot]
    mirror: NDArray[np.int64]  # [tile]
    brick: NDArray[np.int32]  # [triple_rank]: the brick's number, or FINISHED
    tiles: NDArray[np.int16]  # [brick, 3]: highest first; bricks are in the order of a sweep


@inlined
def triple_rank(high: Any, middle: Any, low: Any) -> Any:
    """A triple's place in the list of all with high >= middle >= low: how many come before it."""
    with_lower_high = high * (high + 1) * (high + 2) // 6
    with_lower_middle = middle * (middle + 1) // 2
    return with_lower_high + with_lower_middle + low


@inlined
def locate(brick: NDArray[np.int32], a: int, b: int, c: int) -> tuple[int, int, int, int]:
    """For three tiles in any order: their brick, and the stride of each one's axis in it."""
    # Equal tiles keep their order.
    place_a = int(b > a) + int(c > a)
    place_b = int(a >= b) + int(c > b)
    place_c = 3 - place_a - place_b
    high, low = max(a, b, c), min(a, b, c)
    number = brick[triple_rank(high, a + b + c - high - low, low)]
    return number, PLANE >> 4 * place_a, PLANE >> 4 * place_b, PLANE >> 4 * place_c


@inlined
def result(lead: Any, one: int) -> Any:
    """The value of a finished game, which the table leaves out. A win is `one`."""
    return (one >> 1) * (int(lead >= 0) + int(lead > 0))


@functools.cache
def index(faces: int) -> Index:
    d = duels(faces)
    tiled, mirror = _deal_tiles(d)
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


def _deal_tiles(d: Duels) -> tuple[Ints, Ints]:
    """The duels of each tile [tile, 16], and each tile's mirror. Spare places repeat a duel."""
    numbers, (own, facing) = np.arange(len(d)), d.fill.T
    own_full, facing_full = own == CELLS, facing == CELLS
    # Of a duel and its mirror, one is dealt, and the other goes to the same place of a mirror tile.
    dealt = (own > facing) | (own == facing) & (numbers <= d.mirror)

    # Tiles whose own row is full come first. They have no moves, and low tiles take the fastest
    # axis of a brick, across which a move is dearest to follow.
    tiles = []
    mirror: list[int] = []
    for kind in (own_full & facing_full, own_full & ~facing_full, ~own_full & ~facing_full):
        members = numbers[kind & dealt]
        members = members[np.lexsort((-own[members], -(own + facing)[members]))]
        half = np.pad(members, (0, -len(members) % TILE), mode="edge").reshape(-1, TILE)
        first, count = len(mirror), len(half)
        tiles += [half, d.mirror[half]]
        mirror += [*range(first + count, first + 2 * count), *range(first, first + count)]
    return np.concatenate(tiles), np.array(mirror, np.int64)


def _ranked_triples(tiles: int) -> Ints:
    """[3, triple_rank]: high, middle and low. Those with one `high` are a prefix of all pairs."""
    middle, low = np.tril_indices(tiles)
    pairs_up_to = np.cumsum(np.arange(1, tiles + 1))
    high = np.repeat(np.arange(tiles), pairs_up_to)
    first_with_high = np.cumsum(pairs_up_to) - pairs_up_to
    pair = np.arange(len(high)) - first_with_high[high]
    return np.stack([high, middle[pair], low[pair]])


def _sweep_order(d: Duels, tiled: Ints, mirror: Ints, triples: Ints) -> Ints:
    """Fullest positions first: a move that removes nothing then leads to a value already updated.

    Among equals the mover's most open tile varies fastest, so neighbours read the same bricks.
    """
    mean_dice = ((d.fill[tiled].sum(axis=(1, 2)) + TILE // 2) // TILE).astype(np.int8)
    emptiness = -mean_dice[triples].sum(axis=0)
    low, middle, high = np.sort(mirror[triples], axis=0)
    # The four as the digits of one number, which sorts faster than four keys do.
    return np.argsort(((emptiness * len(tiled) + low) * len(tiled) + middle) * len(tiled) + high)
