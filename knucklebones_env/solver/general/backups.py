"""The Bellman backups of one step, over the blocks from `first` up to `last` (see space.py).

V(s) is the mover's expected score, in fixed point: an integer from 0 to ONE. A move that leads to
s' has Q = V(s') if the same player moves again, and Q = ONE - V(s') otherwise. Then:

    optimal play     V(s) = mean over dice of (max over rows of Q)
    a fixed policy   V(s) = mean over dice of (sum over rows of pi x Q)

With open hand the player chooses the die too, so the max or the sum covers the faces as well, and
`backup_rolls` takes the mean over hands. Each backup works in place, and returns the largest change
that it made, in the same fixed point.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined, kernel
from ...game.layout import States, Struct
from ...game.memory import LINE, prefetch
from ...game.options import ROWS
from ...game.rules import end_game
from .cells import ENDED, ROLL, STEPS, Atlas, find, lay_out
from .graph import Moves, Rolls

ValueArray: TypeAlias = NDArray[np.uint32]  # [cell], or [seat to move, cell]
ONE = 2**30 - 1  # all ones, so that `value ^ ONE` is the other player's value
HALF = 2**29
DOWN, NEAREST, UP = 0.0, 0.5, 1 - 1e-6  # roundings: each is added before a fraction is cut off

_U = np.uint64  # indexes of this type skip the check for negative ones
_FURTHEST = 512  # the most lanes of a block that are worth prefetching


@inlined
def _write(values: ValueArray, cell: np.integer, wanted: float, rounding: float) -> np.int32:
    """Store `wanted`, rounded, and return by how much the value changed."""
    old, new = np.int32(values[cell]), np.int32(min(wanted + rounding, ONE))
    values[cell] = new
    return np.int32(abs(np.int32(new - old)))


@kernel
def backup_moves(
    atlas: Atlas,
    moves: Moves,
    step: int,
    first: int,
    last: int,
    own: ValueArray,
    other: ValueArray,
    zero_sum: bool,
    weights: NDArray[np.unsignedinteger] | None,
    choose_face: bool,
    scale: float,
    rounding: float,
    sums: NDArray[np.int64],
) -> int:
    """Back up the cells of a step in which a player moves: by the best move, or by a policy.

    `own` [cell] holds the values with this player to move, and is updated. `other` holds them with
    the other player to move, and if `zero_sum` they count as ONE - V. `weights` [cell, face - 1,
    row] is the policy, or None for the best move. The sum over the faces, or with `choose_face` and
    no policy their max, is multiplied by `scale`. `sums` is scratch space, as long as the widest
    step.
    """
    again = step % STEPS % 2
    onward, flip = (own, 0) if again else (other, ONE * zero_sum)
    target, link, links = moves
    change = np.int32(0)
    for block in range(first, last):
        low = np.int64(atlas.bounds[atlas.kind[block], step])
        count = atlas.bounds[atlas.kind[block], step + 1] - low
        if count == 0:
            continue
        start = atlas.start[block] + low

        # The loop is bound by memory latency: prefetching the next block's reads halves its time.
        ahead = block + (block + 1 < last and atlas.kind[block + 1] == atlas.kind[block])
        mine, near = atlas.start[ahead] + low, min(count, _FURTHEST)
        for k in range(0, near + LINE - 1, LINE):
            prefetch(own, mine + k)
            for face in range(link.shape[1]):
                for row in range(ROWS):
                    lane = links[_U(link[ahead, face, row] + low + min(k, count - 1))]
                    prefetch(onward, np.int64(target[again, ahead, face, row]) + lane)
        if weights is not None:
            each = link.shape[1] * ROWS
            for k in range(0, near * each + LINE - 1, LINE):
                prefetch(weights, mine * each + k)

        for face in range(link.shape[1]):
            to_a, by_a = _U(target[again, block, face, 0]), link[block, face, 0] + low
            to_b, by_b = _U(target[again, block, face, 1]), link[block, face, 1] + low
            to_c, by_c = _U(target[again, block, face, 2]), link[block, face, 2] + low
            keep = -1 if face else 0  # the first face starts the sums afresh
            for k in range(count):
                a = np.int64(onward[to_a + _U(links[_U(by_a + k)])]) ^ flip
                b = np.int64(onward[to_b + _U(links[_U(by_b + k)])]) ^ flip
                c = np.int64(onward[to_c + _U(links[_U(by_c + k)])]) ^ flip
                so_far = sums[k] & keep
                if weights is not None:
                    at = _U(start + k)
                    so_far += a * weights[at, face, 0] + b * weights[at, face, 1]
                    sums[k] = so_far + c * weights[at, face, 2]
                elif choose_face:
                    sums[k] = max(so_far, a, b, c)
                else:
                    sums[k] = so_far + max(a, b, c)
        for k in range(count):
            change = max(change, _write(own, _U(start + k), sums[k] * scale, rounding))
    return int(change)


@kernel
def backup_rolls(
    atlas: Atlas, rolls: Rolls, game: int, first: int, last: int, own: ValueArray, rounding: float
) -> int:
    """Back up open hand's chance nodes: V = the expectation over both players' next hands."""
    change, step = np.int32(0), game * STEPS + ROLL
    for block in range(first, last):
        kind, start = atlas.kind[block], np.int64(atlas.start[block])
        low = atlas.bounds[kind, step]
        for k in range(atlas.bounds[kind, step + 1] - low):
            at, mean = rolls.first[kind, game] + k, 0.0
            for roll in range(rolls.spans[at], rolls.spans[at + 1]):
                mean += rolls.prob[_U(roll)] * own[_U(start + rolls.lane[_U(roll)])]
            change = max(change, _write(own, start + low + k, mean, rounding))
    return int(change)


@kernel
def widest_gap(atlas: Atlas, game: int, high: ValueArray, low: ValueArray) -> int:
    """The largest `high` - `low` over the cells of `game`, for an upper and a lower bound."""
    gap = np.int32(0)
    for block in range(len(atlas.kind)):
        bounds, start = atlas.bounds[atlas.kind[block]], np.int64(atlas.start[block])
        for cell in range(start + bounds[game * STEPS], start + bounds[(game + 1) * STEPS]):
            gap = max(gap, np.int32(np.int32(high[_U(cell)]) - np.int32(low[_U(cell)])))
    return int(gap)


@kernel
def score_endings(
    atlas: Atlas, game: int, first: int, last: int, scratch: States, values: ValueArray
) -> None:
    """Set the boundary values of `game`, in `values` [seat to move, cell].

    Where the episode ends, that is its result. Where a match goes on, it is the value of the next
    game's opening, which must already be solved.
    """
    s: Struct = scratch[0]
    step, seats = game * STEPS + ENDED, len(values)
    for block in range(first, last):
        kind = atlas.kind[block]
        for lane in range(atlas.bounds[kind, step], atlas.bounds[kind, step + 1]):
            lay_out(atlas, block, atlas.key_of[kind, lane], s)
            end_game(s)
            cell = atlas.start[block] + lane
            if s.over:
                for seat in range(seats):
                    values[seat, cell] = min(ONE, HALF * (s.result + 1))
                continue
            opening, onward = find(atlas, s, np.int64(s.turn))
            for seat in range(seats):
                value = values[(seat + s.turn) % seats, atlas.start[opening] + onward]
                values[seat, cell] = value ^ ONE * s.turn
