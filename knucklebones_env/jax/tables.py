"""The rules of a row as look-up tables for JAX, generated from the Numba kernels.

A row is one int32, its *word*: its code as in rows.py, then a bit that says that it is full, then
its entries in an observation. So a mask and an observation take no look-up. An empty row is 0.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..game import rows
from ..game.batch import Games
from ..game.options import CELLS, ROWS, Rules

Numbers = NDArray[np.int32]
CODE = len(rows.FILL) - 1  # the bits of a word that hold the code
FULL = CODE + 1
SCORE_AT = 24  # without lines, the bits from here up hold the row's score


@dataclass(frozen=True)
class Tables:
    words: Numbers  # of every row that the rules allow
    units: Numbers  # [entry of a row's observation]: its lowest bit in a word
    fields: Numbers  # [the same]: all of its bits
    placed: Numbers  # [code, face]: the word after the row takes the die
    removed: Numbers  # [code, face]: the word after the facing row takes the die
    shares: NDArray[np.int16] | None  # [row, its code, the row before's]: of the score, with lines


@functools.cache
def tables(rules: Rules) -> Tables:
    allowed = (row for row in rows.EVERY_ROW if max(row, default=0) <= rules.faces)
    codes = np.array([rows.encode(row) for row in allowed])
    alone = Games(rules, len(codes))
    alone.states["rows"][:, 0, 0] = codes
    seen = alone.observe(0)[0][:, : alone.layout.grids.stop // (2 * ROWS)].astype(np.int32)
    bits = int(seen.max()).bit_length()
    units = (2 * FULL << bits * np.arange(seen.shape[1])).astype(np.int32)

    words, score = np.zeros((2, len(rows.FILL)), np.int32)
    words[codes] = codes + FULL * (rows.FILL[codes] == CELLS) + seen @ units
    score[codes] = alone.tally(0)[0]
    shares = _shares(rules, codes, score) if rules.lines else None
    if shares is None:
        words += score << SCORE_AT
    fields = units * (2**bits - 1)
    return Tables(words[codes], units, fields, words[rows.PLACED], words[rows.REMOVED], shares)


def _shares(rules: Rules, codes: Numbers, score: Numbers) -> NDArray[np.int16]:
    """Each pair of rows gets their score as a grid, less that of one row, which another pair has.

    Only pairs of dice add to a score, so the three shares sum to it.
    """
    shares = np.zeros((ROWS, len(score), len(score)), np.int16)
    a, b = np.repeat(codes, len(codes)), np.tile(codes, len(codes))
    for row in range(ROWS):
        both = Games(rules, len(a))
        both.states["rows"][:, 0, row], both.states["rows"][:, 0, row - 1] = a, b
        shares[row, a, b] = both.tally(0)[0] - score[b]
    return shares
