"""The kernel under `observation.read_states`, which decodes observations into structs.

It checks that the parts of an observation fit together, not that play could have led to them.
Kernels cannot format a message, so each step returns an error code: `VALID`, `ENTRY` for a number
that is out of range or not whole, or a key of `FAULTS`.
"""

from __future__ import annotations

import numpy as np

from .jit import inlined, kernel
from .layout import Floats, States, Struct
from .options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS
from .rows import COUNT, FACE_AT, FILL, PLACED
from .rules import end_episode, filled, forfeit, held, mark_dice_due, owned, score, worth

VALID, ENTRY, ROW, CELL, CLASH, DICE, PURSES, HANDS, ENDED, TURN = range(10)
FAULTS = {
    ROW: "has more than three dice in a row",
    CELL: "has two dice in one cell, or an empty cell before a die",
    CLASH: "has one face on both sides of a row",
    DICE: "has more than one die to place",
    PURSES: "has purses that do not add up to the dice that were shared out",
    HANDS: "gives a player dice that they have no room for, or do not own",
    ENDED: "has a game that goes on after a player's last cell or last die",
    TURN: "has hands that do not fit the player to move",
}


@inlined
def _read_grids(s: Struct, observations: Floats, i: int) -> int:
    width = CELLS * MAX_FACES if s.lines else MAX_FACES
    for at in range(2 * ROWS):
        code = 0
        for k in range(width):
            for _ in range(int(observations[i, at * width + k])):
                if s.lines and FILL[code] != k // MAX_FACES:
                    return CELL
                if FILL[code] == CELLS:
                    return ROW
                code = PLACED[code, k % MAX_FACES + 1]
        s.rows[at // ROWS, at % ROWS] = code
    for row in range(ROWS):
        for cell in range(CELLS):
            if COUNT[s.rows[1, row], FACE_AT[s.rows[0, row], cell]]:
                return CLASH
    return VALID


@inlined
def _read_dice_and_match(s: Struct, observations: Floats, i: int) -> int:
    at = 2 * ROWS * (CELLS * MAX_FACES if s.lines else MAX_FACES)
    for side in range(2 if s.open_hand else 1):
        for face in range(MAX_FACES):
            if s.open_hand:
                s.hands[side, face] = int(observations[i, at + face])
            elif observations[i, at + face]:
                if s.die:
                    return DICE
                s.die = face + 1
        at += MAX_FACES
    s.turn = 0 if observations[i, at] else 1
    at += 1
    if s.betting:
        for slot in range(MAX_WORTH):
            s.purses[0, slot] = int(observations[i, at + slot])
            s.purses[1, slot] = int(observations[i, at + MAX_WORTH + slot])
            if s.purses[0, slot] + s.purses[1, slot] != 2 * s.share[slot]:
                return PURSES
        s.games_left = int(observations[i, at + 2 * MAX_WORTH])
        s.starter = int(observations[i, at + 2 * MAX_WORTH + 1])
    return VALID


@inlined
def _could_end(s: Struct, player: int, lead: int) -> bool:
    """Whether a move by `player`, whose score is `lead` ahead, could have ended the episode."""
    on_grid = filled(s, player)
    if s.die or held(s, player) or on_grid == 0 or filled(s, 1 - player) == GRID:
        return False
    if not s.betting:
        return on_grid == GRID
    mine, theirs = owned(s, player), owned(s, 1 - player)
    if s.games_left and mine and theirs:
        return False
    # The stake has changed hands since, and a loser who has nothing left may have paid less.
    paid = mine - on_grid if lead > 0 else on_grid - mine
    stake = s.stake if lead else 0
    return on_grid == GRID or paid == stake or (0 <= paid < stake and mine * theirs == 0)


@inlined
def _infer_phase(s: Struct) -> int:
    """Infer what an observation omits: which dice are due, and whether the episode is over."""
    fault = VALID
    for player in range(2):
        in_play = filled(s, player) + held(s, player)
        if in_play > GRID:
            return HANDS
        limit = min(GRID, owned(s, player)) if s.betting else GRID
        if filled(s, player) >= limit:
            fault = ENDED
        elif in_play > limit:
            fault = HANDS
    mover = s.turn
    rolled = s.die > 0 or held(s, mover) > 0
    if mover == 1 and (fault != VALID or not rolled):
        lead = score(s, 0) - score(s, 1)
        for player in range(2):
            if _could_end(s, player, -lead if player else lead):
                s.turn = player
                end_episode(s, worth(s, 0) - worth(s, 1) if s.betting else lead)
                return VALID
    if fault != VALID:
        return fault
    if not rolled and held(s, 1 - mover):
        if mover == 0:
            return TURN
        s.turn = 0  # the observer held the only dice, and is not to move: they forfeited
        forfeit(s)
    elif not rolled:
        mark_dice_due(s)
    elif s.open_hand and filled(s, 0) + filled(s, 1) == 0:
        # Only on an empty board can a hand that is still being rolled be told from a spent one.
        mark_dice_due(s)
        for player in range(2):
            s.unrolled[player] -= held(s, player)
        if s.unrolled[mover] and held(s, 1 - mover):
            return TURN
    return VALID


@kernel
def read_observations(observations: Floats, high: Floats, states: States) -> tuple[int, int]:
    """Decode `observations` into blank `states`, with each observer as player 0.

    `high` [entry] bounds the entries. Returns the first error code and its game, or `(VALID, 0)`.
    """
    for i in range(len(states)):
        in_range = True
        for k in range(len(high)):
            entry = observations[i, k]
            in_range &= (entry >= 0) & (entry <= high[k]) & (entry == np.floor(entry))
        s: Struct = states[i]
        fault = _read_grids(s, observations, i) if in_range else ENTRY
        if fault == VALID:
            fault = _read_dice_and_match(s, observations, i)
        if fault == VALID:
            fault = _infer_phase(s)
        if fault != VALID:
            return fault, i
    return VALID, 0
