"""How large a game is, without building it, so that one which is too large is refused at once."""

from __future__ import annotations

import functools
import math
import mmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..game.duels import duels
from ..game.options import CELLS, GRID, ROWS, Rules
from ..machine import gigabytes
from .general.space import is_plain, standings
from .storage import rule_flags

_Scalar = TypeVar("_Scalar", bound=np.generic)

MAX_MEMORY = 8 * 10**9  # bytes; rules that need more are refused on any machine
OVERHEAD = 300_000_000  # bytes for Python, Numba and the index


class Size:
    """Estimates of the size of `Space(rules, merged=merged)`, whose words general/space.py defines.

    `positions` counts unfinished positions, and `states` counts each once for every die that the
    mover may hold. `cells` adds the finished ones to `positions`. `overhead` is the bytes needed
    beside the values. The counts are good to a tenth, except with betting, where they can be half
    as large again: they include purses with too few dice for the grid.
    """

    def __init__(self, rules: Rules, *, merged: bool) -> None:
        d = duels(rules.faces, cell_order=rules.lines)
        one_row = np.zeros((CELLS + 1,) * 2, np.float64)
        np.add.at(one_row, tuple(d.fill.T), 1)
        # `one_row` counts duels by [own dice, facing dice]. As a generating function, its cube
        # counts whole boards likewise. Padding lets 1-D convolutions multiply in two variables.
        polynomial = np.pad(one_row, (0, GRID - CELLS)).ravel()
        boards = np.convolve(np.convolve(polynomial, polynomial), polynomial)[
            : len(polynomial)
        ].reshape(GRID + 1, -1)

        faces = rules.faces if rules.open_hand else 0
        hands = np.array([math.comb(GRID - dice + faces, faces) for dice in range(GRID + 1)])
        lanes = np.outer(hands, hands) * float(standings(rules))
        symmetries = 1 if not merged else 2 if rules.lines or is_plain(rules) else 6
        self.positions = int((boards * lanes)[:GRID, :GRID].sum() / symmetries)
        self.states = self.positions * (1 if rules.open_hand else rules.faces)  # with the die
        self.cells = self.positions + int(boards[:GRID, GRID].sum() * standings(rules) / symmetries)

        unmerged_blocks = len(d) ** (ROWS - is_plain(rules))
        keys = len(d) if is_plain(rules) else hands[0] ** 2 * float(standings(rules))
        # Bytes for the blocks and their moves, the keys of each kind, and the links.
        self.overhead = OVERHEAD + int(
            unmerged_blocks * (40 + (60 + 36 * rules.faces) / symmetries)
            + keys * (30 + 4 * lanes.size)
            + lanes.sum() * 16 * (1 + rules.faces)
        )

    def too_large(self, rules: Rules, needed: int) -> str:
        """The opening sentence of a refusal, where the work would take `needed` bytes."""
        return (
            f"The rules '{rules}' have about {_in_words(self.positions)} positions, which would "
            f"take {gigabytes(needed)} of memory, and the limit is {gigabytes(MAX_MEMORY)}."
        )


def _in_words(count: int) -> str:
    for power, word in ((12, "trillion"), (9, "billion"), (6, "million")):
        if 10**power <= count < 10 ** (power + 3):
            return f"{count / 10**power:.3g} {word}"
    return f"{count:.1e}"


@functools.cache
def solve_memory(rules: Rules) -> int:
    """The bytes that solving a variation takes."""
    size = Size(rules, merged=True)
    return size.overhead + 4 * size.cells


def is_solvable(rules: Rules) -> bool:
    """Whether `solve` takes these rules, on a machine with the memory."""
    return rules.classic or solve_memory(rules) <= MAX_MEMORY


def require_solvable(rules: Rules, error: type[InputError] = InputError) -> None:
    if not is_solvable(rules):
        raise error(
            f"{Size(rules, merged=True).too_large(rules, solve_memory(rules))} That is too large "
            "to solve. Lines can be solved with up to 4 faces, and open hand or betting with up to "
            "3 (--rules faces=3). For larger games, `knucklebones judge` learns an estimate."
        )


@functools.cache
def measure_memory(rules: Rules) -> int:
    """The bytes that a best response takes: four bounds a cell, and the agent's probabilities."""
    size = Size(rules, merged=False)
    return size.overhead + size.cells * 4 * (4 + ROWS * rules.faces)


def is_measurable(rules: Rules) -> bool:
    """Whether `best_response` and `policy_values` take these rules."""
    return measure_memory(rules) <= MAX_MEMORY


def require_measurable(rules: Rules) -> None:
    if not is_measurable(rules):
        raise InputError(
            f"{Size(rules, merged=False).too_large(rules, measure_memory(rules))} That is too "
            "large to ask an agent about. Exact measures cover the classic game with up to 4 "
            "faces, lines with up to 3, and open hand or betting with 2. For a lower bound on "
            "exploitability, train an opponent with `knucklebones train best_response "
            f"opponents.fixed=AGENT{rule_flags(rules)} --out DIR`."
        )


def zeros_without_huge_pages(
    shape: tuple[int, ...], dtype: type[_Scalar] | np.dtype[_Scalar]
) -> NDArray[_Scalar]:
    """`np.zeros` without huge pages, which NumPy asks for and which can exhaust a machine."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    private = {"flags": mmap.MAP_PRIVATE} if hasattr(mmap, "MAP_PRIVATE") else {}
    try:
        memory = mmap.mmap(-1, size, **private)
    except (OSError, MemoryError) as error:
        raise InputError(
            f"The system refused {gigabytes(size)} of memory ({error}). Raise its limit, or choose "
            "a game with fewer faces."
        ) from None
    return np.frombuffer(memory, dtype).reshape(shape)
