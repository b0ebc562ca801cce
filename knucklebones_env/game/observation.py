"""Observations and masks, from records and back. docs/environments.md specifies the layout."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from .jit import inlined, kernel
from .options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS, Rules
from .rows import COUNT, FACE_AT, PLACED
from .rules import has_room
from .state import Floats, Masks, Record, States

VERSION = 0
Switches = tuple[bool, bool, bool]  # lines, open hand and betting
_LINES_ROW = CELLS * MAX_FACES
_ONE_HOT = np.eye(MAX_FACES + 1, dtype=np.float32)[:, 1:].copy()  # [face or 0, face - 1]
_ROW_AS_COUNTS = COUNT[:, 1:].astype(np.float32)
_ROW_AS_CELLS = _ONE_HOT[FACE_AT].reshape(-1, _LINES_ROW)


@dataclass(frozen=True)
class Layout:
    """Where each part of an observation lies, and the most that each entry can hold."""

    grids: slice
    dice: slice
    turn: slice
    match: slice  # both purses, the games left and who starts the next; empty without betting
    high: Floats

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
    for k in range(width):
        out[i, np.uint64(at + k)] = table[key, k]


@inlined
def write_observation(s: Record, switches: Switches, seat: int, out: Floats, i: int) -> None:
    """Fill `out[i]` with what the player in `seat` sees."""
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
def write_mask(s: Record, open_hand: bool, seat: int, out: Masks, i: int) -> None:
    """Fill `out[i]` with the legal actions of the player in `seat`."""
    to_move = (s.turn == seat) & (not s.over)
    for row in range(ROWS):
        room = to_move & has_room(s, row)
        if open_hand:
            for face in range(MAX_FACES):
                out[i, ROWS * face + row] = room & (s.hands[seat, face] > 0)
        else:
            out[i, row] = room


@inlined
def _read_row(s: Record, observations: Floats, i: int, at: int) -> int:
    code = 0
    for k in range(_LINES_ROW if s.lines else MAX_FACES):
        for _ in range(int(observations[i, at + k])):
            code = PLACED[code, k % MAX_FACES + 1]
    return code


@kernel
def read_observations(observations: Floats, states: States) -> None:
    """Rebuild blank `states` with each observer as player 0. Entries must lie within `high`.

    Without lines the dice of a row come back in order of face, which plays the same.
    """
    for i in range(len(states)):
        s: Record = states[i]
        at = 0
        for side in range(2):
            for row in range(ROWS):
                s.rows[side, row] = _read_row(s, observations, i, at)
                at += _LINES_ROW if s.lines else MAX_FACES
        for side in range(2 if s.open_hand else 1):
            for face in range(MAX_FACES):
                if s.open_hand:
                    s.hands[side, face] = int(observations[i, at + face])
                elif observations[i, at + face]:
                    s.die = face + 1
            at += MAX_FACES
        s.turn = 0 if observations[i, at] else 1
        at += 1
        if s.betting:
            for side in range(2):
                for slot in range(MAX_WORTH):
                    s.purses[side, slot] = int(observations[i, at + slot])
                at += MAX_WORTH
            s.games_left = int(observations[i, at])
            s.starter = int(observations[i, at + 1])
