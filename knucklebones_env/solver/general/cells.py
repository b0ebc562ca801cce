"""Converts between a game's struct and its cell in a state space. space.py defines the words."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL
from ...game.jit import inlined, kernel
from ...game.layout import Flags, Ints, States, Struct
from ...game.options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS
from ...game.rows import FILL
from ...game.rules import filled, has_finished, held, mark_dice_due, owned

NOWHERE = -1  # in place of a cell, lane, step or hand that does not exist
MIDDLE = 1  # the row that Lines keeps in place when it swaps the other two
HAND_BASE = GRID + 1  # a hand is spelled as a number in this base: a digit counts one face

# The steps of one game, in the order of a sweep. ENDED holds its final positions, and ROLL those
# that wait for open hands to be rolled. In the steps between, a player is to move: in an odd step
# the same player then moves again, and in an even step the turn passes.
ENDED = 0
ROLL = 4 * GRID + 2
STEPS = ROLL + 1


class Atlas(NamedTuple):
    """The index of a state space: the look-up tables between positions and cell numbers."""

    codes: NDArray[np.uint16]  # [duel, side]: row codes, as in game/rows.py
    duel_of: NDArray[np.int16]  # [own row code, facing row code], or NO_DUEL
    boards: NDArray[np.int16]  # [block, row]: duels; the middle one is empty if lanes hold it
    block_of: NDArray[np.int32]  # [top duel, middle duel or else 0, bottom duel]
    kind: NDArray[np.uint8]  # [block]
    start: NDArray[np.uint32]  # [block]: its first cell; one more entry holds the number of cells
    hands: NDArray[np.int8]  # [hand, face - 1]: how many dice show that face
    hand_of: NDArray[np.int32]  # [spelled hand], or NOWHERE
    key_of: NDArray[np.int32]  # [kind, lane]
    lane_of: NDArray[np.int32]  # [kind, key], or NOWHERE
    bounds: NDArray[np.int32]  # [kind, STEPS x games left + step]: the step's first lane


@inlined
def lay_out(atlas: Atlas, block: int, key: int, s: Struct) -> None:
    """Decode a block and a key into `s`, which already holds the rules. Player 0 is to move."""
    for row in range(ROWS):
        keyed = row == MIDDLE and not (s.open_hand or s.betting)
        duel = key if keyed else atlas.boards[block, row]
        s.rows[0, row], s.rows[1, row] = atlas.codes[duel, 0], atlas.codes[duel, 1]
    s.turn = s.die = s.unrolled[0] = s.unrolled[1] = s.result = 0
    s.over = False
    if s.open_hand:
        for player in range(2):
            key, hand = divmod(key, len(atlas.hands))
            for face in range(MAX_FACES):
                s.hands[player, face] = atlas.hands[hand, face]
    if s.betting:
        for slot in range(MAX_WORTH):
            if s.share[slot]:
                key, mine = divmod(key, 2 * s.share[slot] + 1)
                s.purses[0, slot], s.purses[1, slot] = mine, 2 * s.share[slot] - mine
        s.games_left, s.starter = divmod(key, 2)


@inlined
def find(atlas: Atlas, s: Struct, side: int | np.int64) -> tuple[int, int]:
    """Encode `s`, as player `side` sees it, into its block and lane. The lane may be NOWHERE."""
    top = atlas.duel_of[s.rows[side, 0], s.rows[1 - side, 0]]
    middle = atlas.duel_of[s.rows[side, 1], s.rows[1 - side, 1]]
    bottom = atlas.duel_of[s.rows[side, 2], s.rows[1 - side, 2]]
    if top == NO_DUEL or middle == NO_DUEL or bottom == NO_DUEL:
        return 0, NOWHERE
    key = 0
    if s.betting:
        key = 2 * s.games_left + (s.starter != side)
        for slot in range(MAX_WORTH - 1, -1, -1):
            key = key * (2 * s.share[slot] + 1) + s.purses[side, slot]
    if s.open_hand:
        for player in (1 - side, side + 0):
            spelled = 0
            for face in range(s.faces):
                spelled = spelled * HAND_BASE + s.hands[player, face]
            key = key * len(atlas.hands) + atlas.hand_of[spelled]
    if not (s.open_hand or s.betting):
        key, middle = middle, 0
    block = atlas.block_of[top, middle, bottom]
    return block, atlas.lane_of[atlas.kind[block], key]


@inlined
def _step(s: Struct, played_only: bool) -> tuple[int, bool]:
    """The step of a game from `lay_out`, or NOWHERE if the space leaves it out; and if it is fresh.

    A game is *fresh* if both open hands are whole, as a round's roll leaves them. `played_only`
    also leaves out empty grids with hands that are not fresh, which can be set up but never come up
    in play.
    """
    mine, theirs = held(s, 0), held(s, 1)
    if s.betting and (owned(s, 0) < max(1, filled(s, 0)) or owned(s, 1) < max(1, filled(s, 1))):
        return NOWHERE, False
    if has_finished(s, 0) or has_finished(s, 1):
        # Games are seen by the player who would move next. Only a spent hand makes that the mover.
        seen = not has_finished(s, 0) or (s.open_hand and not has_finished(s, 1))
        return ENDED if seen and mine + theirs == 0 else NOWHERE, False
    if not s.open_hand:
        free = 2 * CELLS - FILL[s.rows[0, MIDDLE]] - FILL[s.rows[1, MIDDLE]]
        return 2 if s.betting else 2 + 2 * free, False
    if mine + theirs == 0:
        return ROLL, False
    mark_dice_due(s)
    fresh = mine == s.unrolled[0] and theirs == s.unrolled[1]
    unplayed = played_only and not fresh and filled(s, 0) + filled(s, 1) == 0
    if mine == 0 or mine > s.unrolled[0] or theirs > s.unrolled[1] or unplayed:
        return NOWHERE, False
    return 2 * (mine + theirs) + (theirs == 0 and mine > 1), fresh


@kernel
def classify(
    atlas: Atlas, block: int, played_only: bool, scratch: States, steps: Ints, fresh: Flags
) -> None:
    """Fill `steps` and `fresh` [key] by `_step`, for `block`. Steps count on through all games."""
    s: Struct = scratch[0]
    for key in range(len(steps)):
        lay_out(atlas, block, key, s)
        step, fresh[key] = _step(s, played_only)
        steps[key] = NOWHERE if step == NOWHERE else STEPS * s.games_left + step


@inlined
def _is_sound(s: Struct, blank: Struct) -> bool:
    """Whether `s` is an unfinished position of `blank`'s rules, at a point where it has a value.

    Without this check, `find` could read out of bounds, or give the cell of some other position.
    """
    sound = s.faces == blank.faces and s.stake == blank.stake and s.die == 0
    sound &= s.lines == blank.lines and s.open_hand == blank.open_hand
    sound &= s.betting == blank.betting and 0 <= s.turn <= 1 and 0 <= s.games_left < blank.games
    for slot in range(MAX_WORTH):
        mine, theirs = s.purses[0, slot], s.purses[1, slot]
        sound &= s.share[slot] == blank.share[slot] and min(mine, theirs) >= 0
        sound &= mine + theirs == 2 * blank.share[slot]
    in_hand = held(s, 0) + held(s, 1)
    for player in range(2):
        sound &= held(s, player) <= GRID and not (in_hand and s.unrolled[player])
        for face in range(MAX_FACES):
            most = GRID if s.open_hand and face < s.faces else 0
            sound &= 0 <= s.hands[player, face] <= most
    return sound and not (has_finished(s, 0) or has_finished(s, 1))


@kernel
def locate(atlas: Atlas, blank: States, states: States, cells: Ints) -> None:
    """Fill `cells` [game] with each game's cell from its mover's side, or NOWHERE."""
    for i in range(len(states)):
        s: Struct = states[i]
        cells[i] = NOWHERE
        if _is_sound(s, blank[0]):
            block, lane = find(atlas, s, np.int64(s.turn))
            if lane != NOWHERE:
                cells[i] = atlas.start[block] + lane


@kernel
def lay_out_moves(
    atlas: Atlas, first: int, lanes: Ints, dice: int, states: States, cells: Ints
) -> None:
    """Decode `lanes` of the blocks from `first` on, until `cells` [block x lane] is full.

    `states` [block x lane x die] gets each position once for each of `dice` rolls.
    """
    at = 0
    for block in range(first, first + len(cells) // len(lanes)):
        for lane in lanes:
            cells[at] = atlas.start[block] + lane
            for die in range(dice):
                s: Struct = states[at * dice + die]
                lay_out(atlas, block, atlas.key_of[atlas.kind[block], lane], s)
                s.die = 0 if s.open_hand else die + 1
            at += 1
