"""Where each unfinished position lies in the table.

Duels are dealt into tiles of 16, and the table is made of bricks: one 16 x 16 x 16 array for each
unordered triple of tiles. A sweep then works inside a few cached bricks at a time.

All the duels of a tile agree on which of their two rows are full. So a brick's positions are all
finished or all unfinished, and the finished ones (36% with six faces) are left out. Each tile also
has a mirror tile, which holds the same duels from the other side in the same order.

The table format depends on this layout: a change here needs a new format version.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..game.duels import NO_DUEL, duels
from ..game.jit import inlined
from ..game.options import CELLS

TILE = 16
PLANE = TILE * TILE
BRICK = TILE * PLANE
FINISHED = -1
Cells: TypeAlias = NDArray[Any]  # values, flat and of the table's unsigned type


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
    return high * (high + 1) * (high + 2) // 6 + middle * (middle + 1) // 2 + low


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
    numbers, dice = np.arange(len(d)), d.fill.sum(axis=1)
    own_full, facing_full = (d.fill == CELLS).T
    leads_pair = (d.fill[:, 0] > d.fill[:, 1]) | (d.fill[:, 0] == d.fill[:, 1]) & (
        numbers <= d.mirror
    )

    # Tiles whose own row is full come first. They have no moves, and low tiles take the fastest
    # axis of a brick, across which a move is dearest to follow.
    tile_duels = []
    mirror: list[int] = []
    for kind in (own_full & facing_full, own_full & ~facing_full, ~own_full & ~facing_full):
        members = numbers[kind & leads_pair]
        members = members[np.lexsort((-d.fill[members, 0], -dice[members]))]
        half = np.pad(members, (0, -len(members) % TILE), mode="edge").reshape(-1, TILE)
        first, count = len(mirror), len(half)
        tile_duels += [half, d.mirror[half]]
        mirror += [*range(first + count, first + 2 * count), *range(first, first + count)]
    tiled = np.concatenate(tile_duels)
    duel_at = tiled.ravel()
    slot = np.unique(duel_at, return_index=True)[1].astype(np.int64)

    middle, low = np.tril_indices(len(tiled))
    counts = np.cumsum(np.arange(1, len(tiled) + 1))
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    triples = np.stack([np.repeat(np.arange(len(tiled)), counts), middle[within], low[within]])
    finished = own_full[tiled[:, 0]][triples].all(0) | facing_full[tiled[:, 0]][triples].all(0)
    live = np.flatnonzero(~finished)
    # Fullest positions first: a move that removes nothing then leads to a value already renewed.
    fullness = ((dice[tiled].sum(axis=1) + TILE // 2) // TILE).astype(np.int8)
    # Among equals the mover's most open tile varies fastest, so neighbours read the same bricks.
    low, middle, high = np.sort(np.array(mirror)[triples[:, live]], axis=0)
    emptiness = -fullness[triples[:, live]].sum(axis=0)
    live = live[np.argsort(np.polyval([emptiness, low, middle, high], len(tiled)))]
    brick = np.full(len(finished), FINISHED, np.int32)
    brick[live] = np.arange(len(live))

    return Index(
        slot=slot,
        after=np.where(d.after[duel_at] == NO_DUEL, NO_DUEL, slot[d.after[duel_at]]),
        lead=d.lead[duel_at].astype(np.int32),
        mirror=np.array(mirror, np.int64),
        brick=brick,
        tiles=np.ascontiguousarray(triples[:, live].T, np.int16),
    )
