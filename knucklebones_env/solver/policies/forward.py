"""The score of one fixed policy against another, by pushing probability forward from the start.

Two fixed policies make the game an absorbing Markov chain. Each cell holds the probability, or
*mass*, that a game stands there. A sweep passes it on along every move and roll, until nearly all
has reached an ending. At any moment

    score = mass at won endings + sum over the cells in play of mass * value

The values are unknown, but lie from 0 to 1. So one array gives both bounds, and cells that play
seldom reaches can be skipped. Unlike `bound_values`, this gives no position's value.

The equation is linear, so it also holds for any affine combination of two sweeps' arrays, in which
mass may be negative. Every second sweep takes the combination that leaves least in play: Anderson
acceleration with a window of one. A poor choice could cost time, but never the bounds.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined, kernel
from ...game.layout import States, Struct
from ...game.memory import prefetch
from ...game.options import ROWS
from ...game.rules import end_game
from ...game.state import openings
from ...machine import require_memory
from ...progress import Advance
from ..general.cells import ENDED, ROLL, STEPS, Atlas, find, lay_out
from ..general.graph import Moves, Offsets, Rolls, moves_of, rolls_of
from ..general.iteration import Policy
from ..general.space import LOST, WON, Space
from ..size import zeros_without_huge_pages

Mass: TypeAlias = NDArray[np.float64]  # [seat to move, cell]
Weights: TypeAlias = NDArray[np.unsignedinteger]  # [cell, face - 1, row], as in `Policy`
_U = np.uint64  # indexes of this type skip the check for negative ones
# The most of the mass in play that a sweep leaves in cells with little. More spoils extrapolation.
_SKIPPED_SHARE = 0.02
_MAX_STRIDE = 1e3  # a stride multiplies rounding errors too, and this keeps them negligible
_LINE_BYTES, _MASS_PER_LINE = 64, 8  # of the processor's cache
_MAX_PREFETCH = 512  # lanes of a block


def score_bounds(
    space: Space, policies: tuple[Policy, Policy], *, error: float, max_sweeps: int, report: Advance
) -> tuple[float, float]:
    """Bounds on seat 0's score with starters alternating, whose midpoint is within `error` of it.

    They are further apart if a game takes more than `max_sweeps`.
    """
    require_memory(32 * space.cells, "Working out the score", "Close other programs.")
    atlas, moves, rolls = space.atlas, moves_of(space), rolls_of(space)
    mass, previous = (zeros_without_huge_pages((2, space.cells), np.float64) for _ in range(2))
    mass[[0, 1], space.locate(openings(space.rules))] = 0.5
    weights = policies[0].weights, policies[1].weights
    scales = 1 / (policies[0].total * space.dice), 1 / (policies[1].total * space.dice)
    tolerance = 2 * error / space.games  # the mass that may be left in each game of a match
    active = np.empty(space.widths.max(), np.uint32)

    won = below = above = 0.0
    for game in reversed(range(space.games)):
        in_play = 1.0
        for sweep in range(max_sweeps):
            done = space.games - 1 - game + math.log(min(1.0, in_play)) / math.log(tolerance)
            report(done, space.games, f"score within {in_play / 2:.0e}")
            if sweep % 2:
                previous[:] = mass
            if space.rules.open_hand:
                _push_rolls(atlas, rolls, game, mass)
            threshold = _SKIPPED_SHARE * in_play / mass.size
            for step in reversed(range(game * STEPS + ENDED + 1, game * STEPS + ROLL)):
                _push_moves(atlas, moves, step, *weights, *scales, threshold, active, mass)
            negative, positive = _mass_in_play(atlas, game, mass, mass, 0.0)
            if sweep % 2:
                negative, positive = _extrapolate(atlas, game, previous, mass, (negative, positive))
            if (in_play := negative + positive) <= tolerance:
                break
        won += _push_endings(atlas, game, space.blank.copy(), mass)
        below, above = below + negative, above + positive
    first_cells = atlas.start[:-1]  # forfeits end in each block's lanes WON and LOST
    won += float(mass[0, first_cells + WON].sum() + mass[1, first_cells + LOST].sum())
    report(space.games, space.games, f"score within {(below + above) / 2:.0e}")
    return max(0.0, won - below), min(1.0, won + above)


def _extrapolate(
    atlas: Atlas, game: int, previous: Mass, mass: Mass, before: tuple[float, float]
) -> tuple[float, float]:
    """Add `stride` * (mass - previous) to `mass`, if that leaves less in play than `before`.

    Returns what is then in play. Both pairs are as `_mass_in_play` gives them.
    """
    stride = min(max(_best_stride(atlas, game, previous, mass), -_MAX_STRIDE), _MAX_STRIDE)
    after = _mass_in_play(atlas, game, previous, mass, stride)
    if sum(after) >= sum(before):
        return before
    previous -= mass
    previous *= stride
    mass -= previous
    return after


@inlined
def _push_block(
    atlas: Atlas,
    moves: Moves,
    step: int,
    block: int,
    seat: int,
    weights: Weights,
    scale: float,
    threshold: float,
    active: Offsets,
    mass: Mass,
) -> None:
    """Pass on the mass of `seat`'s cells in one step of one block, where it reaches `threshold`.

    Which cells hold mass and which moves a policy takes are both unpredictable, so neither is a
    branch: the cells are first listed in `active`, and a move of weight 0 adds 0.
    """
    start, kind = _U(atlas.start[block]), atlas.kind[block]
    low, high = np.int64(atlas.bounds[kind, step]), np.int64(atlas.bounds[kind, step + 1])
    if low == high:
        return
    again, faces = step % STEPS % 2, moves.link.shape[1]
    own, onward = mass[seat], mass[seat if again else 1 - seat]

    # Most of the time would go on waiting for memory, so prefetch what the next block will use.
    ahead = block - (block > 0 and atlas.kind[block - 1] == kind)
    first, lanes = atlas.start[ahead] + low, min(int(high - low), _MAX_PREFETCH)
    for k in range(0, lanes + _MASS_PER_LINE - 1, _MASS_PER_LINE):
        prefetch(own, first + k)
        for face in range(faces):
            for row in range(ROWS):
                to = moves.links[_U(moves.link[ahead, face, row] + min(low + k, high - 1))]
                prefetch(onward, np.int64(moves.target[again, ahead, face, row]) + to)
    for k in range(0, lanes * faces * ROWS + _LINE_BYTES - 1, _LINE_BYTES):
        prefetch(weights, first * faces * ROWS + k)

    count = 0
    for lane in range(low, high):
        active[_U(count)] = lane
        count += abs(own[start + _U(lane)]) >= threshold
    forfeited = 0.0
    for k in range(count):
        cell = start + _U(active[k])
        here, own[cell], total_weight = own[cell], 0.0, np.int64(0)
        for face in range(faces):
            for row in range(ROWS):
                weight = np.int64(weights[cell, face, row])
                to = moves.links[_U(moves.link[block, face, row]) + _U(active[k])]
                onward[_U(moves.target[again, block, face, row]) + _U(to)] += here * scale * weight
                total_weight += weight
        forfeited += here * (1 - scale * total_weight)
    own[start + _U(LOST)] += forfeited


@kernel
def _push_moves(
    atlas: Atlas,
    moves: Moves,
    step: int,
    weights_0: Weights,
    weights_1: Weights,
    scale_0: float,
    scale_1: float,
    threshold: float,
    active: Offsets,
    mass: Mass,
) -> None:
    """Go from the emptiest block to the fullest, so a sweep follows play until dice are removed."""
    for block in range(len(atlas.kind) - 1, -1, -1):
        _push_block(atlas, moves, step, block, 0, weights_0, scale_0, threshold, active, mass)
        _push_block(atlas, moves, step, block, 1, weights_1, scale_1, threshold, active, mass)


@kernel
def _push_rolls(atlas: Atlas, rolls: Rolls, game: int, mass: Mass) -> None:
    """With open hand: share the mass that waits for a roll among all the hands that can come."""
    step = game * STEPS + ROLL
    for block in range(len(atlas.kind)):
        kind, start = atlas.kind[block], np.int64(atlas.start[block])
        low = atlas.bounds[kind, step]
        for k in range(atlas.bounds[kind, step + 1] - low):
            at = rolls.first[kind, game] + k
            for seat in range(2):
                here, mass[seat, start + low + k] = mass[seat, start + low + k], 0.0
                for roll in range(rolls.spans[at], rolls.spans[at + 1] if here else 0):
                    mass[seat, start + rolls.lane[roll]] += here * rolls.prob[roll]


@inlined
def _cells_in_play(atlas: Atlas, game: int, block: int) -> tuple[np.uint64, np.uint64]:
    """The first of a block's cells in which `game` goes on, and the one after the last."""
    bounds, start = atlas.bounds[atlas.kind[block]], np.int64(atlas.start[block])
    return _U(start + bounds[game * STEPS + ENDED + 1]), _U(start + bounds[(game + 1) * STEPS])


@kernel
def _best_stride(atlas: Atlas, game: int, previous: Mass, mass: Mass) -> float:
    """The stride that minimises the sum of squares of the extrapolated mass in play."""
    product = square = 0.0
    for block in range(len(atlas.kind)):
        first, end = _cells_in_play(atlas, game, block)
        for cell in range(first, end):
            for seat in range(2):
                change = mass[seat, cell] - previous[seat, cell]
                product, square = product + change * mass[seat, cell], square + change * change
    return -product / square if square else 0.0


@kernel
def _mass_in_play(
    atlas: Atlas, game: int, previous: Mass, mass: Mass, stride: float
) -> tuple[float, float]:
    """The sizes of the negative and the positive part of mass + `stride` * (mass - previous)."""
    negative = positive = 0.0
    for block in range(len(atlas.kind)):
        first, end = _cells_in_play(atlas, game, block)
        for cell in range(first, end):
            for seat in range(2):
                here = mass[seat, cell] + stride * (mass[seat, cell] - previous[seat, cell])
                negative, positive = negative - min(here, 0.0), positive + max(here, 0.0)
    return negative, positive


@kernel
def _push_endings(atlas: Atlas, game: int, scratch: States, mass: Mass) -> float:
    """Move the mass at `game`'s endings to the next game's start. Returns what seat 0 has won."""
    s: Struct = scratch[0]
    step, won = game * STEPS + ENDED, 0.0
    for block in range(len(atlas.kind)):
        kind = atlas.kind[block]
        for lane in range(atlas.bounds[kind, step], atlas.bounds[kind, step + 1]):
            cell = atlas.start[block] + lane
            if mass[0, cell] == 0 and mass[1, cell] == 0:
                continue
            lay_out(atlas, block, atlas.key_of[kind, lane], s)
            end_game(s)
            if s.over:
                won += (mass[0, cell] * (1 + s.result) + mass[1, cell] * (1 - s.result)) / 2
                continue
            opening, onward = find(atlas, s, np.int64(s.turn))
            for seat in range(2):
                mass[(seat + s.turn) % 2, atlas.start[opening] + onward] += mass[seat, cell]
    return won
