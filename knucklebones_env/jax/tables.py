"""The rules of a row as look-up tables for JAX, generated from the Numba kernels.

A row is packed into one int32, its *word*, so that masks, observations and classic scores take bit
operations and no gather. An empty row is 0. From the lowest bit:

- 9 bits: its code, as in game/rows.py.
- 1 bit: whether it is full.
- Its entries in an observation: 6 counts of 2 bits, or with lines 18 of 1 bit.
- From `SCORE_AT` up, without lines: its score.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..game import rows
from ..game.batch import Games
from ..game.options import CELLS, ROWS, Rules

Int32s = NDArray[np.int32]
CODE = len(rows.FILL) - 1  # the bits of a word that hold the code
FULL = CODE + 1  # the bit of a full row
SCORE_AT = 24  # without lines, the bits from here up hold the row's score


@dataclass(frozen=True)
class Tables:
    words: Int32s  # of every row that the rules allow
    units: Int32s  # [entry of a row's observation]: its lowest bit in a word
    fields: Int32s  # [entry of a row's observation]: all of its bits
    placed: Int32s  # [code, face]: the word after the row takes the die
    removed: Int32s  # [code, face]: the word after the facing row takes the die
    pair_scores: NDArray[np.int16] | None  # with lines alone: see `_pair_scores`


@functools.cache
def tables(rules: Rules) -> Tables:
    """Build the tables, by having the Numba kernels observe and score every possible row."""
    allowed = (row for row in rows.EVERY_ROW if max(row, default=0) <= rules.faces)
    codes = np.array([rows.encode(row) for row in allowed])
    games = Games(rules, len(codes))
    games.states["rows"][:, 0, 0] = codes
    entries = games.observe(0)[0][:, : games.layout.grids.stop // (2 * ROWS)].astype(np.int32)
    bits = int(entries.max()).bit_length()
    units = (2 * FULL << bits * np.arange(entries.shape[1])).astype(np.int32)

    words, score = np.zeros((2, len(rows.FILL)), np.int32)
    words[codes] = codes + FULL * (rows.FILL[codes] == CELLS) + entries @ units
    score[codes] = games.tally(0)[0]
    pair_scores = _pair_scores(rules, codes, score) if rules.lines else None
    if pair_scores is None:
        words += score << SCORE_AT
    fields = units * (2**bits - 1)
    return Tables(words[codes], units, fields, words[rows.PLACED], words[rows.REMOVED], pair_scores)


def _pair_scores(rules: Rules, codes: Int32s, score: Int32s) -> NDArray[np.int16]:
    """The lines score of a grid, split into three terms that each depend on two rows.

    The result is [row, its code, the code of row - 1], where row -1 is the last. A term is the
    score of a grid with only those two rows, less that of row - 1 alone. A score is a sum over
    single dice and pairs of dice, so the three terms add up to it.
    """
    table = np.zeros((ROWS, len(score), len(score)), np.int16)
    a, b = np.repeat(codes, len(codes)), np.tile(codes, len(codes))
    for row in range(ROWS):
        games = Games(rules, len(a))
        games.states["rows"][:, 0, row], games.states["rows"][:, 0, row - 1] = a, b
        table[row, a, b] = games.tally(0)[0] - score[b]
    return table
