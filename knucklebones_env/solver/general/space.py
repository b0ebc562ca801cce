"""The state space of a set of rules, numbered so that moves can be followed in bulk.

A position is seen by the player to move, before their roll or with open hand also in mid-round. Its
grids are three duels (see game/duels.py). The values of all positions form one flat array:

- A *cell* is a position's index in that array. It is not a cell of the game's grid.
- A *block* is a run of cells that share part of the position. With open hand or betting they share
  all three duels, and otherwise the top and bottom ones.
- A *lane* is an offset within a block, so cell = the block's start + lane. It stands for the rest
  of the position: the hands, purses and standing of the match, or else the middle duel.
- A block's *kind* is how many dice each side has in its duels. Blocks of one kind have the same
  lanes.
- A *key* numbers what a lane stands for, in the same way for every kind. A kind has lanes for only
  the keys that can occur with it.
- A *step* is a run of lanes that are backed up together. Steps are in the order in which values are
  best updated: by the games left, and then smaller hands or a fuller middle row first.
- The *atlas* holds the look-up tables between all of these.

One move takes all the lanes of a block to lanes of one other block, and which lane goes where
depends only on the two kinds. So the transitions take little memory, and a backup reads one block
for each move. Blocks go from fullest to emptiest.

Variations' tables depend on this layout: a change here needs a new format version.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...game import rows
from ...game.duels import NO_DUEL, Duels, duels
from ...game.layout import Flags, Ints, States, blank_states
from ...game.options import GRID, MAX_FACES, ROWS, Rules
from ...game.state import state_of
from .cells import (
    ENDED,
    HAND_BASE,
    MIDDLE,
    NOWHERE,
    ROLL,
    STEPS,
    Atlas,
    classify,
    lay_out_moves,
    locate,
)

# Every block begins with two lanes of fixed value. An illegal move leads to the one that is a loss
# for its player, so that a backup needs no mask.
LOST, WON = 0, 1
_FIXED = 2


def is_plain(rules: Rules) -> bool:
    """Whether the grids are the whole position: there are no hands and no purses."""
    return not (rules.open_hand or rules.betting)


def standings(rules: Rules) -> int:
    """How many ways a match can stand: the purses' split x the games left x who started."""
    purse = rules.purse or ()
    splits = math.prod(2 * purse.count(worth) + 1 for worth in set(purse))
    return splits * 2 * rules.games if rules.games else 1


class Space:
    """The numbering of every position of `rules`. `cells` is how many there are.

    With `merged`, positions share a cell if they differ only by a swap of rows that the rules
    ignore. That is sound for optimal values, but not for a user's policy, which may tell the rows
    apart.
    """

    def __init__(self, rules: Rules, *, merged: bool) -> None:
        self.rules, self.games = rules, rules.games or 1
        self.duels = duels(rules.faces, cell_order=rules.lines)
        self.blank = blank_states(rules, 1)
        boards, block_of, kind = _blocks(self.duels, rules, merged)
        self.first_of_kind = np.searchsorted(kind, np.arange(int(kind[-1]) + 2))
        hands, hand_of = _hands(rules)
        keys = len(self.duels) if is_plain(rules) else len(hands) ** 2 * standings(rules)
        kinds = len(self.first_of_kind) - 1
        self.atlas = atlas = Atlas(
            codes=self.duels.codes,
            duel_of=_duel_of(self.duels),
            boards=boards,
            block_of=block_of,
            kind=kind,
            start=np.zeros(len(boards) + 1, np.uint32),
            hands=hands,
            hand_of=hand_of,
            key_of=np.zeros((kinds, _FIXED + keys), np.int32),
            lane_of=np.full((kinds, keys), NOWHERE, np.int32),
            bounds=np.zeros((kinds, self.games * STEPS + 1), np.int32),
        )
        # For each kind, the keys whose hands are as a round's roll leaves them.
        self.fresh: list[Ints] = []
        steps, fresh = np.empty(keys, np.int64), np.empty(keys, np.bool_)
        for number, block in enumerate(self.first_of_kind[:-1]):
            classify(atlas, block, not merged, self.blank.copy(), steps, fresh)
            used = np.flatnonzero(steps != NOWHERE)
            used = used[np.argsort(steps[used].astype(np.int16), kind="stable")]
            atlas.key_of[number, _FIXED : _FIXED + len(used)] = used
            atlas.lane_of[number, used] = _FIXED + np.arange(len(used))
            firsts = np.searchsorted(steps[used], np.arange(atlas.bounds.shape[1]))
            atlas.bounds[number] = _FIXED + firsts
            self.fresh.append(np.flatnonzero(fresh))
        self.widths = atlas.bounds[:, -1].astype(np.int64)  # [kind]: the lanes of each block
        atlas.start[1:] = np.cumsum(self.widths[kind])
        self.cells = int(atlas.start[-1])

    def locate(self, states: States) -> Ints:
        """[game]: each unfinished game's cell, from its mover's side. Others raise InputError."""
        cells = np.empty(len(states), np.int64)
        locate(self.atlas, self.blank, np.ascontiguousarray(states), cells)
        if len(cells) and cells.min() == NOWHERE:
            stray = state_of(self.rules, states, int(cells.argmin()))
            raise InputError(
                f"The rules '{self.rules}' give no value to {stray.position} with the hands "
                f"{stray.hands}, the purses {stray.purses} and {stray.games_left} games left. "
                "Give a position of these rules in which both players can go on, before a roll "
                "or with whole hands rolled."
            )
        return cells

    def move_lanes(self, kind: int) -> Ints:
        """The lanes of a kind in which a player has a move to make."""
        sizes = np.diff(self.atlas.bounds[kind])
        step = np.repeat(np.arange(len(sizes)) % STEPS, sizes)
        return _FIXED + np.flatnonzero((step != ENDED) & (step != ROLL))

    @property
    def dice(self) -> int:
        """The decisions that one cell stands for: one for each roll, unless hands are open."""
        return 1 if self.rules.open_hand else self.rules.faces

    def count_decisions(self) -> int:
        """How many games `decisions` yields in all."""
        blocks = np.diff(self.first_of_kind)
        return self.dice * sum(int(n) * len(self.move_lanes(k)) for k, n in enumerate(blocks))

    def decisions(self, batch: int) -> Iterator[tuple[Ints, States]]:
        """Yield every state with a move to make, as player 0 to move, about `batch` at a time.

        Each item is the cells [n], and their games [n x dice] with the die varying fastest. The
        next item overwrites those games.
        """
        most = max(1, batch // self.dice)
        room = blank_states(self.rules, most * self.dice)
        for kind, (first, last) in enumerate(itertools.pairwise(self.first_of_kind.tolist())):
            every = self.move_lanes(kind)
            for lanes in (every[at : at + most] for at in range(0, len(every), most)):
                for block in range(first, last, most // len(lanes)):
                    cells = np.empty(min(most // len(lanes), last - block) * len(lanes), np.int64)
                    states = room[: len(cells) * self.dice]
                    lay_out_moves(self.atlas, block, lanes, self.dice, states, cells)
                    yield cells, states


def _blocks(
    d: Duels, rules: Rules, merged: bool
) -> tuple[NDArray[np.int16], NDArray[np.int32], NDArray[np.uint8]]:
    """The atlas's `boards`, `block_of` and `kind`, with the blocks sorted by kind."""
    shape = (len(d), 1 if is_plain(rules) else len(d), len(d))
    every = np.indices(shape, np.int16).reshape(ROWS, -1)
    standard = every.copy()
    if merged:
        middle_stays = rules.lines or is_plain(rules)
        alike = [row for row in range(ROWS) if not (row == MIDDLE and middle_stays)]
        standard[alike] = np.sort(every[alike], axis=0)
    stands: Flags = (standard == every).all(axis=0)
    own, facing = d.fill[every[:, stands]].sum(axis=0, dtype=np.int16).T
    kind = np.unique(own - (GRID + 1) * (own + facing), return_inverse=True)[1].astype(np.uint8)
    order = np.argsort(kind, kind="stable")
    chosen = np.flatnonzero(stands)[order]
    number = np.zeros(len(stands), np.int32)
    number[chosen] = np.arange(len(chosen))
    block_of = number[np.ravel_multi_index(tuple(standard), shape)].reshape(shape)
    return np.ascontiguousarray(every[:, chosen].T), block_of, kind[order]


def _duel_of(d: Duels) -> NDArray[np.int16]:
    """The atlas's `duel_of`: NO_DUEL where two rows cannot face each other in this game."""
    faces = rows.FACE_AT.max(axis=1)
    usable = np.flatnonzero((faces <= d.faces) & ((faces > 0) | (np.arange(len(faces)) == 0)))
    duel_of = np.full((len(faces),) * 2, NO_DUEL, np.int16)
    duel_of[np.ix_(usable, usable)] = d.number[np.ix_(d.row_number[usable], d.row_number[usable])]
    return duel_of


def _hands(rules: Rules) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
    """The atlas's `hands` and `hand_of`. Without open hand there is one hand, the empty one."""
    faces = rules.faces if rules.open_hand else 0
    counts = np.array(list(itertools.product(range(HAND_BASE), repeat=faces)), np.int8)
    held = counts.sum(axis=1) <= GRID
    hands = np.pad(counts[held], ((0, 0), (0, MAX_FACES - faces)))
    return hands, np.where(held, np.cumsum(held) - 1, NOWHERE).astype(np.int32)
