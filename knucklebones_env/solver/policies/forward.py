"""The score of one fixed policy against another, by pushing probability forward from the start.

Each cell holds the probability that a game stands there. A sweep passes it on along every move and
roll, until nearly all has reached an ending. The score is at least what has been won so far, and at
most that plus what is still in play. One array gives both bounds, and cells that play does not
reach are skipped. Unlike `bound_values`, it gives no position's value.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...game.jit import inlined, kernel
from ...game.layout import States, Struct
from ...game.options import ROWS
from ...game.rules import end_game
from ...game.state import openings
from ...machine import require_memory
from ...progress import Advance
from ..general.cells import ENDED, ROLL, STEPS, Atlas, find, lay_out
from ..general.graph import Moves, Rolls, moves_of, rolls_of
from ..general.iteration import Policy
from ..general.space import LOST, WON, Space
from ..size import zeros_without_huge_pages

Mass: TypeAlias = NDArray[np.float64]  # [seat to move, cell]
_U = np.uint64  # indexes of this type skip the check for negative ones


def score_bounds(
    space: Space, policies: tuple[Policy, Policy], *, error: float, max_sweeps: int, report: Advance
) -> tuple[float, float]:
    """Bounds on seat 0's score with starters alternating, whose midpoint is within `error` of it.

    They are further apart if a game takes more than `max_sweeps`.
    """
    require_memory(16 * space.cells, "Working out the score", "Close other programs.")
    atlas, moves, rolls = space.atlas, moves_of(space), rolls_of(space)
    mass: Mass = zeros_without_huge_pages((2, space.cells), np.float64)
    mass[[0, 1], space.locate(openings(space.rules))] = 0.5
    weights = policies[0].weights, policies[1].weights
    scales = 1 / (policies[0].total * space.dice), 1 / (policies[1].total * space.dice)
    wanted = 2 * error / space.games  # the mass that may be left in each game of a match
    least = wanted / (4 * space.cells)  # cells below this hold half of that at most, all together

    won = left = 0.0
    for game in reversed(range(space.games)):
        live = 1.0
        for _ in range(max_sweeps):
            done = space.games - 1 - game + math.log(min(1.0, live)) / math.log(wanted)
            report(done, space.games, f"score within {live / 2:.0e}")
            if space.rules.open_hand:
                _push_rolls(atlas, rolls, game, mass)
            for step in reversed(range(game * STEPS + ENDED + 1, game * STEPS + ROLL)):
                _push_moves(atlas, moves, step, *weights, *scales, least, mass)
            if (live := _in_play(atlas, game, mass)) <= wanted:
                break
        won += _push_endings(atlas, game, space.blank.copy(), mass)
        left += live
    firsts = atlas.start[:-1]
    won += float(mass[0, firsts + WON].sum() + mass[1, firsts + LOST].sum())
    return won, won + left


@inlined
def _push_block(
    atlas: Atlas,
    moves: Moves,
    step: int,
    block: int,
    seat: int,
    weights: NDArray[Any],
    scale: float,
    least: float,
    mass: Mass,
) -> None:
    again = step % STEPS % 2
    onward = seat if again else 1 - seat
    start, kind = np.int64(atlas.start[block]), atlas.kind[block]
    for lane in range(atlas.bounds[kind, step], atlas.bounds[kind, step + 1]):
        cell = _U(start + lane)
        here = mass[seat, cell]
        if here < least:
            continue
        mass[seat, cell] = played = 0.0
        for face in range(moves.link.shape[1]):
            for row in range(ROWS):
                weight = np.int64(weights[cell, face, row])
                if weight > 0:
                    first = _U(moves.target[again, block, face, row])
                    to = first + _U(moves.links[_U(moves.link[block, face, row] + lane)])
                    mass[onward, to] += here * scale * weight
                    played += weight
        mass[seat, _U(start + LOST)] += here * (1 - scale * played)  # a forfeit


@kernel
def _push_moves(
    atlas: Atlas,
    moves: Moves,
    step: int,
    weights_0: NDArray[Any],
    weights_1: NDArray[Any],
    scale_0: float,
    scale_1: float,
    least: float,
    mass: Mass,
) -> None:
    """From the emptiest block to the fullest, so a sweep follows play until dice are removed."""
    for block in range(len(atlas.kind) - 1, -1, -1):
        _push_block(atlas, moves, step, block, 0, weights_0, scale_0, least, mass)
        _push_block(atlas, moves, step, block, 1, weights_1, scale_1, least, mass)


@kernel
def _push_rolls(atlas: Atlas, rolls: Rolls, game: int, mass: Mass) -> None:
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


@kernel
def _in_play(atlas: Atlas, game: int, mass: Mass) -> float:
    total, first, last = 0.0, game * STEPS + ENDED + 1, (game + 1) * STEPS
    for block in range(len(atlas.kind)):
        kind, start = atlas.kind[block], np.int64(atlas.start[block])
        for cell in range(start + atlas.bounds[kind, first], start + atlas.bounds[kind, last]):
            total += mass[0, _U(cell)] + mass[1, _U(cell)]
    return total


@kernel
def _push_endings(atlas: Atlas, game: int, scratch: States, mass: Mass) -> float:
    """Move the mass at `game`'s endings to the next game's start. Gives what seat 0 has won."""
    s: Struct = scratch[0]
    step, won = game * STEPS + ENDED, 0.0
    for block in range(len(atlas.kind)):
        kind = atlas.kind[block]
        for lane in range(atlas.bounds[kind, step], atlas.bounds[kind, step + 1]):
            cell = atlas.start[block] + lane
            if mass[0, cell] + mass[1, cell] == 0:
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
