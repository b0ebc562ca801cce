"""The transitions of a state space: where each move and roll leads. space.py defines the words.

They are worked out once, by playing the rule kernels, so that no backup needs to know a rule.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...game.duels import NO_DUEL
from ...game.jit import kernel
from ...game.layout import States, Struct
from ...game.options import GRID, MAX_FACES, ROWS
from ...game.rules import is_legal, place
from .cells import ENDED, MIDDLE, NOWHERE, ROLL, STEPS, Atlas, find, lay_out
from .space import LOST, WON, Space, is_plain

Offsets = NDArray[np.uint32]
_FACTORIAL = np.array([math.factorial(n) for n in range(GRID + 1)], np.float64)


class Moves(NamedTuple):
    """Each move's successor, factored into a block and a lane within it.

        cell = target[again, block, face - 1, row] + links[link[block, face - 1, row] + lane]

    `again` is 1 if the same player moves next. The successor is seen by whoever does.
    """

    target: Offsets  # [same mover again, block, face - 1, row]: the first cell of a block
    link: Offsets  # [block, face - 1, row]: where the move's run of `links` begins
    links: Offsets  # lanes; moves that treat the lanes alike share one run of them


class Rolls(NamedTuple):
    """Open hand's chance nodes: the outcomes of each lane of a ROLL step, as a CSR matrix."""

    first: NDArray[np.int64]  # [kind, games left]: where in `spans` the step's lanes begin
    spans: NDArray[np.int64]  # each lane's first entry in `lane` and `prob`; and then the end
    lane: Offsets  # [entry]: the lane, in the same block, that a pair of hands leads to
    prob: NDArray[np.float64]  # [entry]: the probability of rolling that pair


@kernel
def _follow(atlas: Atlas, block: int, face: int, row: int, scratch: States, out: Offsets) -> bool:
    """Play one move from each lane of `block`, and fill `out` [lane] with the lanes reached.

    Returns False if any of them leaves the state space.
    """
    s: Struct = scratch[0]
    kind = atlas.kind[block]
    action = ROWS * (face - 1) + row if s.open_hand else row
    for step in range(atlas.bounds.shape[1] - 1):
        if step % STEPS == ENDED or step % STEPS == ROLL:
            continue
        side = 1 - step % STEPS % 2
        for lane in range(atlas.bounds[kind, step], atlas.bounds[kind, step + 1]):
            lay_out(atlas, block, atlas.key_of[kind, lane], s)
            s.die = face
            if not is_legal(s, action):
                out[lane] = WON if side else LOST
                continue
            if place(s, action):
                for each in range(MAX_FACES):
                    s.hands[0, each] = s.hands[1, each] = 0
            elif s.turn != side:
                return False
            _, found = find(atlas, s, side)
            if found == NOWHERE:
                return False
            out[lane] = found
    return True


def moves_of(space: Space) -> Moves:
    """Build `Moves`. Of the moves that map lanes alike, only one example is played out."""
    atlas, d, plain = space.atlas, space.duels, is_plain(space.rules)
    boards, kinds = atlas.boards, len(space.widths)
    mirror = atlas.block_of[tuple(d.mirror[boards].T)]
    link = np.empty((len(boards), d.faces, ROWS), np.uint32)
    target = np.empty((1 + space.rules.open_hand, *link.shape), np.uint32)
    in_lanes = (np.arange(ROWS) == MIDDLE) & plain
    examples: list[tuple[int, int, int, int]] = []
    size = 0
    for face in range(d.faces):
        reached = np.empty(boards.shape, np.int32)
        for row in range(ROWS):
            moved, after = boards.copy(), d.after[boards[:, row], face]
            np.copyto(moved[:, row], after, where=(after != NO_DUEL) & ~in_lanes[row])
            reached[:, row] = atlas.block_of[tuple(moved.T)]
        for again, seen in enumerate((mirror[reached], reached)[: len(target)]):
            target[again, :, face] = atlas.start[seen]
        # The kinds before and after a move tell how many dice it removes, or that it is illegal.
        sort = (atlas.kind[:, None].astype(np.int16) * kinds + atlas.kind[reached]) * 2 + in_lanes
        _, firsts, alike = np.unique(sort.ravel(), return_index=True, return_inverse=True)
        widths = space.widths[atlas.kind[firsts // ROWS]]
        offsets = size + np.cumsum(widths) - widths
        link[:, face] = offsets[alike].reshape(-1, ROWS)
        examples += zip(
            firsts // ROWS, [face + 1] * len(firsts), firsts % ROWS, offsets, strict=True
        )
        size += int(widths.sum())
    links, scratch = np.zeros(size, np.uint32), space.blank.copy()
    for block, face, row, offset in examples:
        if not _follow(atlas, block, face, row, scratch, links[offset:]):
            raise RuntimeError(f"A move under the rules '{space.rules}' leaves the state space.")
    return Moves(target, link, links)


def rolls_of(space: Space) -> Rolls:
    """Build `Rolls`. A hand's probability is multinomial, and the two hands are independent."""
    atlas, count = space.atlas, len(space.atlas.hands)
    held = atlas.hands.sum(axis=1)
    prob_of = _FACTORIAL[held] / _FACTORIAL[atlas.hands].prod(axis=1) / space.rules.faces**held
    first = np.zeros((len(space.widths), space.games), np.int64)
    sizes, lanes, probs, rolled = [np.zeros(1, np.int64)], [], [], 0
    for kind, keys in enumerate(space.fresh):
        # Keys in order of standing, as the lanes that wait for these rolls are.
        waiting, size = np.unique(keys - keys % count**2, return_counts=True)
        steps = atlas.bounds[kind, ROLL::STEPS]
        first[kind] = rolled + np.searchsorted(atlas.lane_of[kind, waiting], steps)
        rolled += len(size)
        sizes.append(size)
        lanes.append(atlas.lane_of[kind, keys])
        probs.append(prob_of[keys % count] * prob_of[keys // count % count])
    spans = np.cumsum(np.concatenate(sizes))
    return Rolls(first, spans, np.concatenate(lanes).astype(np.uint32), np.concatenate(probs))
