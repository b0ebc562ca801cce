"""Encodes structs as observations and action masks, and decodes a user's back into structs.

An observation is a flat float32 array of whole numbers, with the observer's side first.
docs/environments.md specifies the layout.
"""

from __future__ import annotations

import functools
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, brief
from .jit import inlined
from .layout import Flags, Floats, Masks, States, Struct, blank_states
from .options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS, Rules
from .reading import ENTRY, FAULTS, VALID, read_observations
from .rows import COUNT, FACE_AT
from .rules import has_room

VERSION = 0  # of the layout: the `v0` in the environments' ids
Switches = tuple[bool, bool, bool]  # lines, open hand and betting
_LINES_ROW = CELLS * MAX_FACES
_ONE_HOT = np.eye(MAX_FACES + 1, dtype=np.float32)[:, 1:].copy()  # [face or 0, face - 1]
_ROW_AS_COUNTS = COUNT[:, 1:].astype(np.float32)
_ROW_AS_CELLS = _ONE_HOT[FACE_AT].reshape(-1, _LINES_ROW)


class Observation(TypedDict):
    """What one player sees, in PettingZoo's form."""

    observation: Floats  # [entry]
    action_mask: Masks  # [action]: all 0 unless this player is to move


@dataclass(frozen=True)
class Layout:
    """The slice of an observation that each of its parts takes, under one set of rules."""

    grids: slice
    dice: slice
    turn: slice
    match: slice  # both purses, the games left and who starts the next; empty without betting
    high: Floats  # [entry]: the upper bounds of the observation space

    @property
    def size(self) -> int:
        return len(self.high)

    @staticmethod
    @functools.cache
    def of(rules: Rules) -> Layout:
        grids = [1] * (2 * ROWS * _LINES_ROW) if rules.lines else [CELLS] * (2 * ROWS * MAX_FACES)
        dice = [GRID] * (2 * MAX_FACES) if rules.open_hand else [1] * MAX_FACES
        match = []
        if rules.purse and rules.games:
            purse = [max(1, 2 * rules.purse.count(worth + 1)) for worth in range(MAX_WORTH)]
            match = [*purse, *purse, max(1, rules.games - 1), 1]
        turn = len(grids) + len(dice)
        return Layout(
            grids=slice(0, len(grids)),
            dice=slice(len(grids), turn),
            turn=slice(turn, turn + 1),
            match=slice(turn + 1, turn + 1 + len(match)),
            high=np.array([*grids, *dice, 1, *match], np.float32),
        )


@inlined
def _copy_entry(table: Floats, key: int, width: int, out: Floats, i: int, at: int) -> None:
    """`out[i, at : at + width] = table[key]`. An unsigned index skips Numba's wraparound test."""
    for k in range(width):
        out[i, np.uint64(at + k)] = table[key, k]


@inlined
def write_observation(s: Struct, switches: Switches, seat: int, out: Floats, i: int) -> None:
    """Fill `out[i]` with what the player in `seat` sees.

    `switches` repeats three of the struct's fields, so that a caller can make them compile-time
    constants.
    """
    lines, open_hand, betting = switches
    at = 0
    for side in range(2):
        for row in range(ROWS):
            if lines:
                _copy_entry(_ROW_AS_CELLS, s.rows[seat ^ side, row], _LINES_ROW, out, i, at)
                at += _LINES_ROW
            else:
                _copy_entry(_ROW_AS_COUNTS, s.rows[seat ^ side, row], MAX_FACES, out, i, at)
                at += MAX_FACES
    if open_hand:
        for side in range(2):
            for face in range(MAX_FACES):
                out[i, np.uint64(at + face)] = s.hands[seat ^ side, face]
            at += MAX_FACES
    else:
        _copy_entry(_ONE_HOT, s.die, MAX_FACES, out, i, at)
        at += MAX_FACES
    out[i, at] = (s.turn == seat) & (not s.over)
    at += 1
    if betting:
        for side in range(2):
            for slot in range(MAX_WORTH):
                out[i, np.uint64(at + slot)] = s.purses[seat ^ side, slot]
            at += MAX_WORTH
        out[i, at] = s.games_left
        out[i, at + 1] = s.starter != seat


@inlined
def write_mask(s: Struct, open_hand: bool, seat: int, out: Masks, i: int) -> None:
    """Fill `out[i]` with the action mask of the player in `seat`: all 0 unless it is their turn."""
    to_move = (s.turn == seat) & (not s.over)
    for row in range(ROWS):
        room = to_move & has_room(s, row)
        if open_hand:
            for face in range(MAX_FACES):
                out[i, ROWS * face + row] = room & (s.hands[seat, face] > 0)
        else:
            out[i, row] = room


def read_states(observations: ArrayLike, rules: Rules, reader: str) -> States:
    """Decode observations [game, entry] into structs, with each observer as player 0.

    One that no game can show raises `InputError`, which names `reader` as the caller. Dice that are
    still to roll come back in `unrolled`, and a finished episode as `over`. Without lines the dice
    of a row come back in order of face, which plays the same.
    """
    high = _upper_bounds(rules)
    batch = as_numbers(observations, "observations", reader)
    if batch.shape[1:] != high.shape:
        raise InputError(
            f"{reader} is set up for the rules '{rules}', whose observations have {len(high)} "
            f"entries each. This batch has the shape {batch.shape}, not [games, {len(high)}]. "
            "Give it a batch, and the same rule options as the environment."
        )
    batch = np.require(batch, np.float32, ["C", "A", "W", "E"])  # the one kind that is compiled for
    states = blank_states(rules, len(batch))
    fault, index = read_observations(batch, high, states)
    if fault == VALID:
        return states
    if fault == ENTRY:
        observation = batch[index]
        k = np.flatnonzero(
            (observation != np.floor(observation)) | (observation < 0) | (observation > high)
        )[0]
        allowed = f"a whole number from 0 to {high[k]:g}" if high[k] else "0"
        cause = f"has {observation[k]:g} in entry {k}, where a game has {allowed}"
    else:
        cause = FAULTS[fault]
    which = f"Observation {index} of the batch" if len(batch) > 1 else "This observation"
    raise InputError(
        f"{which} {cause}, so no game under the rules '{rules}' can show it. Give {reader} the "
        "environment's own observations, unscaled, and the same rule options as the environment."
    )


def moves_next(states: States) -> Flags:
    """[game]: for structs from `read_states`, whether the observer has a move to make now."""
    unrolled = states["unrolled"]
    waiting = states["turn"] | unrolled[:, 0] | unrolled[:, 1]
    ready: Flags = (waiting == 0) & ~states["over"]
    return ready


def as_numbers(value: object, what: str, reader: str) -> NDArray[Any]:
    """A user's `value` as an array of real numbers. `what` and `reader` word the refusal."""
    with suppress(ValueError, TypeError, RuntimeError):
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
        if array.dtype.kind in "biuf":
            return array
    raise InputError(f"{reader} takes {what} as an array of numbers, not {brief(value)}.")


def as_masks(value: object, count: int, rules: Rules, reader: str) -> Flags:
    """A user's masks as booleans [count, action]. Any entry but 0 or 1 is refused.

    An additive logit mask has 0 for a legal move, and would otherwise be read the wrong way round.
    """
    masks, shape = as_numbers(value, "masks", reader), (count, rules.actions)
    if masks.shape != shape:
        raise InputError(
            f"Expected masks of shape {shape} for the rules '{rules}', not {masks.shape}. "
            "Give one mask of 0s and 1s for each observation."
        )
    allowed: Flags = masks == 1
    if (invalid := masks[masks != allowed]).size:
        raise InputError(
            f"Expected masks of 0s and 1s, with 1 for a move that is allowed, but one holds "
            f"{invalid[0]:g}. Give {reader} the environment's own masks."
        )
    return allowed


@functools.cache
def _upper_bounds(rules: Rules) -> Floats:
    """[entry]: the most that play can put there. The space's `high` is looser, as it avoids 0."""
    layout = Layout.of(rules)
    high = layout.high.copy()
    high[: layout.dice.stop].reshape(-1, MAX_FACES)[:, rules.faces :] = 0
    if rules.games:
        high[-2] = rules.games - 1
    return high
