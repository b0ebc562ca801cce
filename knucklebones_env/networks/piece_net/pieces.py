"""Splits a position into pieces: the sparse, categorical inputs of the piece net.

A *piece* is one fact about a position, as a tuple of small integers. A *part* is a family of
pieces, with an axis for each integer. Side 0 is the player who moves next, and "own" means theirs.

    part   rules      one for each          its axes
    duel   all        row                   the duel (see game/duels.py)
    lead   all        position              own score - the other's
    stage  all        position              dice in each hand, and on each grid
    row    lines      row of either side    side, whether it is the middle, its dice in order
    pair   lines      die with a match or   side, face, holding in the second cell's row, dice
                      a free cell in line   needed to fill that cell, fills of both facing rows
    hand   open hand  face in either hand   face, how many each hand holds
    play   open hand  such a face and a     face, holding, each side's fill of the row, how many
                      row that can take it  each hand holds
    match  betting    position              own purse's worth, games left, if side 0 starts next
    spare  betting    side                  side, dice owned, dice on the grid
    purse  betting    worth of die          worth, how many side 0 owns

A `pair` is two cells in one column or diagonal: the first holds a die, and the second is free or
shows the same face.

A *holding* is how many dice of one face a side has in a row, less those in the facing row, plus 3.
Pieces are numbered from 1, part after part, in the row-major order of their part's axes. 0 is
padding. Stored judges rely on the parts and their features.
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

# [game, PieceSplitter.width]: each row is a count, that many numbers of pieces, and then zeros.
Pieces: TypeAlias = NDArray[np.uint16]
Numbers: TypeAlias = NDArray[np.int16]

PARTS = ("duel", "lead", "stage", "row", "pair", "hand", "play", "match", "spare", "purse")
_DUEL, _LEAD, _STAGE, _ROW, _PAIR, _HAND, _PLAY, _MATCH, _SPARE, _PURSE = range(len(PARTS))
MAX_LEAD = 120  # larger leads look alike
_MAX_GAMES = 7  # more games to come look alike
_MAX_OWNED = 14  # more dice than this cannot run out soon
_FILLS = CELLS + 1
_HOLDINGS = 2 * CELLS + 1  # of one face in a duel: from three on side 1 to three on side 0
_HANDS = GRID + 1
_DICE = 4 * GRID + 1


def part_shapes(rules: Rules) -> dict[str, tuple[int, ...]]:
    """The parts that these rules have, with the size of each axis."""
    hands = _HANDS if rules.open_hand else 1
    parts: dict[str, tuple[int, ...]] = {
        "duel": (len(duels()),),
        "lead": (2 * MAX_LEAD + 1,),
        "stage": (hands, hands, GRID, GRID),
    }
    if rules.lines:
        parts["row"] = (2, 2, len(FILL))
        parts["pair"] = (2, MAX_FACES, _HOLDINGS, _FILLS, _FILLS, _FILLS)
    if rules.open_hand:
        parts["hand"] = (MAX_FACES, _HANDS, _HANDS)
        parts["play"] = (MAX_FACES, _HOLDINGS, _FILLS, _FILLS, _FILLS, _FILLS)
    if rules.purse:
        parts["match"] = (2 * sum(rules.purse) + 1, _MAX_GAMES + 1, 2)
        parts["spare"] = (2, _MAX_OWNED + 1, GRID)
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
    """Add the pieces of the parts `row` and `pair`."""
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
    """Add the pieces of the parts `hand` and `play`."""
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
    """Add the pieces of the parts `match`, `spare` and `purse`."""
    me = s.turn
    piece = worth(s, me) * (_MAX_GAMES + 1) + min(s.games_left, _MAX_GAMES)
    _add(out, i, starts[_MATCH] + 2 * piece + (s.starter != me and s.games_left > 0))
    for side in range(2):
        piece = side * (_MAX_OWNED + 1) + min(owned(s, me ^ side), _MAX_OWNED)
        _add(out, i, starts[_SPARE] + piece * GRID + filled(s, me ^ side))
    for slot in range(MAX_WORTH):
        if s.share[slot]:
            _add(out, i, starts[_PURSE] + slot * _DICE + s.purses[me, slot])


@inlined
def list_pieces(
    s: Struct, starts: Ints, row_number: Numbers, duel: Numbers, out: Pieces, i: int
) -> None:
    """Append the pieces of an unfinished game to row `i` of `out`.

    `starts` [part] is the number of each part's first piece. `row_number` and `duel` are the tables
    `row_number` and `number` of the six-face `Duels`.
    """
    me = s.turn
    for row in range(ROWS):
        own, facing = row_number[s.rows[me, row]], row_number[s.rows[1 - me, row]]
        _add(out, i, starts[_DUEL] + duel[own, facing])
    lead = min(max(score(s, me) - score(s, 1 - me), -MAX_LEAD), MAX_LEAD)
    _add(out, i, starts[_LEAD] + lead + MAX_LEAD)
    stage = (held(s, me) * _HANDS + held(s, 1 - me)) * GRID + filled(s, me)
    _add(out, i, starts[_STAGE] + stage * GRID + filled(s, 1 - me))
    if s.lines:
        _add_lines(s, starts, out, i)
    if s.open_hand:
        _add_hands(s, starts, out, i)
    if s.betting:
        _add_match(s, starts, out, i)


@kernel
def _list_batch(
    states: States, starts: Ints, row_number: Numbers, duel: Numbers, out: Pieces
) -> None:
    for i in range(len(states)):
        s: Struct = states[i]
        if not s.over:
            list_pieces(s, starts, row_number, duel, out, i)


class PieceSplitter:
    """Lists the pieces of games under one set of rules. A finished game has none."""

    def __init__(self, rules: Rules) -> None:
        sizes = {name: int(np.prod(shape)) for name, shape in part_shapes(rules).items()}
        self.starts = np.cumsum([1, *(sizes.get(name, 0) for name in PARTS)], dtype=np.int64)
        most = ROWS + 2 + rules.lines * 2 * (ROWS + len(LINE_PAIRS))
        most += rules.open_hand * MAX_FACES * (1 + ROWS) + rules.betting * (3 + MAX_WORTH)
        self.width = 1 + most + -most % 5  # embeddings are added five at a time

    def __call__(self, states: States) -> Pieces:
        out = np.zeros((len(states), self.width), np.uint16)
        _list_batch(
            np.ascontiguousarray(states), self.starts, duels().row_number, duels().number, out
        )
        return out
