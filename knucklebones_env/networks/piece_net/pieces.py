"""A game as a list of small pieces, which the piece net gives a code each and adds up.

A piece is a few whole numbers, such as a duel, or a face with how many of it each hand holds. Side
0 is the player who moves next. Pieces are numbered from 1, part after part, in the row-major order
of their part's axes. Stored judges rely on the parts and their features.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...game.duels import duels
from ...game.jit import inlined, kernel
from ...game.layout import Ints, States, Struct
from ...game.options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS, Rules
from ...game.rows import COUNT, FACE_AT, FILL, LINE_PAIRS
from ...game.rules import filled, held, owned, score, worth

Pieces: TypeAlias = NDArray[np.uint16]  # [game]: how many pieces, their numbers, and then zeros
Numbers: TypeAlias = NDArray[np.int16]

PARTS = ("duel", "lead", "stage", "row", "pair", "hand", "play", "match", "spare", "purse")
_DUEL, _LEAD, _STAGE, _ROW, _PAIR, _HAND, _PLAY, _MATCH, _SPARE, _PURSE = range(len(PARTS))
MOST_LEAD = 120
_MOST_GAMES = 7  # more games to come look alike
_MOST_OWNED = 14  # more dice than this cannot run out soon
_FILLS = CELLS + 1
_HOLDINGS = 2 * CELLS + 1  # of one face in a duel: from three on side 1 to three on side 0
_HANDS = GRID + 1
_DICE = 4 * GRID + 1


def axes(rules: Rules) -> dict[str, tuple[int, ...]]:
    """The parts that these rules have, with the size of each axis."""
    hands = _HANDS if rules.open_hand else 1
    parts: dict[str, tuple[int, ...]] = {
        "duel": (len(duels()),),
        "lead": (2 * MOST_LEAD + 1,),
        "stage": (hands, hands, GRID, GRID),
    }
    if rules.lines:
        parts["row"] = (2, 2, len(FILL))
        parts["pair"] = (2, MAX_FACES, _HOLDINGS, _FILLS, _FILLS, _FILLS)
    if rules.open_hand:
        parts["hand"] = (MAX_FACES, _HANDS, _HANDS)
        parts["play"] = (MAX_FACES, _HOLDINGS, _FILLS, _FILLS, _FILLS, _FILLS)
    if rules.purse:
        parts["match"] = (2 * sum(rules.purse) + 1, _MOST_GAMES + 1, 2)
        parts["spare"] = (2, _MOST_OWNED + 1, GRID)
        parts["purse"] = (MAX_WORTH, _DICE)
    return parts


@inlined
def _add(out: Pieces, i: int, piece: int) -> None:
    out[i, 0] += 1
    out[i, out[i, 0]] = piece


@inlined
def _holding(s: Struct, player: int, row: int, face: int) -> int:
    count: int = COUNT[s.rows[player, row], face] - COUNT[s.rows[1 - player, row], face]
    return count + CELLS


@inlined
def _add_lines(s: Struct, starts: Ints, out: Pieces, i: int) -> None:
    """Each row in order; and each die, with every match or free cell in its column or diagonal."""
    for side in range(2):
        player = s.turn ^ side
        for row in range(ROWS):
            _add(out, i, starts[_ROW] + (2 * side + row % 2) * len(FILL) + s.rows[player, row])
        for pair in range(len(LINE_PAIRS)):
            row, to_row, to_cell = LINE_PAIRS[pair, 0], LINE_PAIRS[pair, 2], LINE_PAIRS[pair, 3]
            face = FACE_AT[s.rows[player, row], LINE_PAIRS[pair, 1]]
            other = FACE_AT[s.rows[player, to_row], to_cell]
            if face == 0:
                row, to_row, to_cell, face, other = to_row, row, LINE_PAIRS[pair, 1], other, face
            if face and (other == face or other == 0):
                dice_away = 0 if other else to_cell + 1 - FILL[s.rows[player, to_row]]
                holding = _holding(s, player, to_row, face)
                piece = (side * MAX_FACES + face - 1) * _HOLDINGS + holding
                piece = (piece * _FILLS + dice_away) * _FILLS + FILL[s.rows[1 - player, row]]
                _add(out, i, starts[_PAIR] + piece * _FILLS + FILL[s.rows[1 - player, to_row]])


@inlined
def _add_hands(s: Struct, starts: Ints, out: Pieces, i: int) -> None:
    """Each face in either hand; and that face with each duel that can still take it."""
    me = s.turn
    for face in range(MAX_FACES):
        mine, theirs = s.hands[me, face], s.hands[1 - me, face]
        if mine + theirs == 0:
            continue
        _add(out, i, starts[_HAND] + (face * _HANDS + mine) * _HANDS + theirs)
        for row in range(ROWS):
            fill, facing = FILL[s.rows[me, row]], FILL[s.rows[1 - me, row]]
            if (mine and fill < CELLS) or (theirs and facing < CELLS):
                piece = (face * _HOLDINGS + _holding(s, me, row, face + 1)) * _FILLS + fill
                piece = (piece * _FILLS + facing) * _FILLS + min(mine, CELLS)
                _add(out, i, starts[_PLAY] + piece * _FILLS + min(theirs, CELLS))


@inlined
def _add_match(s: Struct, starts: Ints, out: Pieces, i: int) -> None:
    me = s.turn
    piece = worth(s, me) * (_MOST_GAMES + 1) + min(s.games_left, _MOST_GAMES)
    _add(out, i, starts[_MATCH] + 2 * piece + (s.starter != me and s.games_left > 0))
    for side in range(2):
        piece = side * (_MOST_OWNED + 1) + min(owned(s, me ^ side), _MOST_OWNED)
        _add(out, i, starts[_SPARE] + piece * GRID + filled(s, me ^ side))
    for slot in range(MAX_WORTH):
        if s.share[slot]:
            _add(out, i, starts[_PURSE] + slot * _DICE + s.purses[me, slot])


@inlined
def list_pieces(
    s: Struct, starts: Ints, row_number: Numbers, duel: Numbers, out: Pieces, i: int
) -> None:
    """Add the pieces of an unfinished game to row `i` of `out`."""
    me = s.turn
    for row in range(ROWS):
        own, facing = row_number[s.rows[me, row]], row_number[s.rows[1 - me, row]]
        _add(out, i, starts[_DUEL] + duel[own, facing])
    lead = min(max(score(s, me) - score(s, 1 - me), -MOST_LEAD), MOST_LEAD)
    _add(out, i, starts[_LEAD] + lead + MOST_LEAD)
    stage = (held(s, me) * _HANDS + held(s, 1 - me)) * GRID + filled(s, me)
    _add(out, i, starts[_STAGE] + stage * GRID + filled(s, 1 - me))
    if s.lines:
        _add_lines(s, starts, out, i)
    if s.open_hand:
        _add_hands(s, starts, out, i)
    if s.betting:
        _add_match(s, starts, out, i)


@kernel
def _list(states: States, starts: Ints, row_number: Numbers, duel: Numbers, out: Pieces) -> None:
    for i in range(len(states)):
        s: Struct = states[i]
        if not s.over:
            list_pieces(s, starts, row_number, duel, out, i)


class Splitter:
    """Lists the pieces of games under one set of rules. A finished game has none."""

    def __init__(self, rules: Rules) -> None:
        sizes = {name: int(np.prod(shape)) for name, shape in axes(rules).items()}
        self.starts = np.cumsum([1, *(sizes.get(name, 0) for name in PARTS)], dtype=np.int64)
        most = ROWS + 2 + rules.lines * 2 * (ROWS + len(LINE_PAIRS))
        most += rules.open_hand * MAX_FACES * (1 + ROWS) + rules.betting * (3 + MAX_WORTH)
        self.width = 1 + most + -most % 5  # codes are added five at a time

    def __call__(self, states: States) -> Pieces:
        out = np.zeros((len(states), self.width), np.uint16)
        _list(np.ascontiguousarray(states), self.starts, duels().row_number, duels().number, out)
        return out
