"""The `afterstate` and `value` networks, which value the classic position after a move.

A position is three duels (see game/duels.py). Each duel has a learned embedding, a row of the
weight `codes`. The three are summed, since rows are interchangeable, and a small MLP reads the sum.
Duels are numbered as for six faces, whatever `faces` is.
"""

from __future__ import annotations

import functools
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...game import rows
from ...game.duels import NO_DUEL, duels
from ...game.layout import Floats, Ints
from ...game.options import CELLS, GRID, MAX_FACES, ROWS, Rules
from ..architecture import TIE_BREAK, Architecture
from ..ops import Array, Ops

_GRIDS = 2 * ROWS * MAX_FACES  # an observation begins with the counts [side, row, face]
_VALUE_SHARPNESS = 100.0  # the inverse temperature of a `value` network's policy


class _Tables(NamedTuple):
    """The rules as constant arrays, so that a move is a look-up that torch and ONNX can run too."""

    place_values: Floats  # [face, 1]: spells a row's counts as one number, in base 4
    row_number: Ints  # [that number]
    number: Ints  # [own row number x facing row number]: the duel
    dice: Floats  # [face, 1]: turns a one-hot die into its index
    after: NDArray[np.integer]  # [duel x die]: the duel after a move; the same if its row is full
    each_row: Ints  # the identity matrix
    fill: Floats  # [duel]: the dice in the own row
    lead: Floats  # [duel]: the own row's score minus the facing row's


@functools.cache
def _tables() -> _Tables:
    d = duels()
    place_values = (CELLS + 1) ** np.arange(MAX_FACES)
    codes = [rows.encode(row) for row in rows.EVERY_ROW]
    row_number = np.zeros((CELLS + 1) ** MAX_FACES, np.int64)
    row_number[rows.COUNT[codes, 1:] @ place_values] = d.row_number[codes]
    return _Tables(
        place_values=place_values.astype(np.float32)[:, None],
        row_number=row_number,
        number=d.number.clip(0).astype(np.int64).ravel(),
        dice=np.arange(MAX_FACES, dtype=np.float32)[:, None],
        after=np.where(d.after == NO_DUEL, np.arange(len(d))[:, None], d.after).ravel(),
        each_row=np.eye(ROWS, dtype=np.int64),
        fill=d.fill[:, 0].astype(np.float32),
        lead=d.lead.astype(np.float32),
    )


def read_position(ops: Ops, observations: Array) -> tuple[Array, Array]:
    """The observer's duels [batch, 3], and the die [batch] counted from 0."""
    t = _tables()
    counts = observations[:, :_GRIDS].reshape(-1, MAX_FACES)
    numbers = ops.constant(t.row_number)[ops.to_index(ops.fixed_matmul(counts, t.place_values))]
    numbers = numbers.reshape(-1, 2, ROWS)
    positions = ops.constant(t.number)[numbers[:, 0] * len(duels().number) + numbers[:, 1]]
    dice = ops.fixed_matmul(observations[:, _GRIDS : _GRIDS + MAX_FACES], t.dice)
    return positions, ops.to_index(dice[:, 0])


def after_each_move(ops: Ops, positions: Array, dice: Array) -> Array:
    """[batch, row, 3]: the position once the die goes in each row. A full row changes nothing."""
    t = _tables()
    moved = ops.constant(t.after)[positions * MAX_FACES + dice[:, None]]
    return positions[:, None] + (moved - positions)[:, :, None] * ops.constant(t.each_row)


def raw_outputs(ops: Ops, hidden: tuple[int, ...], outputs: int, positions: Array) -> Array:
    """The MLP's outputs [..., output] for afterstates `positions` [..., 3]."""
    x = ops.sum_embeddings(positions, "codes", (len(duels()), hidden[0]))
    for layer, width in enumerate(hidden[1:]):
        x = ops.relu_(ops.linear(x, f"hidden.{layer}", width))
    return ops.linear(x, "out", outputs)


def _sum_rows(x: Array) -> Array:
    return x[..., 0] + x[..., 1] + x[..., 2]  # far quicker than a sum along so short an axis


def expected_reward(ops: Ops, raw: Array, positions: Array) -> Array:
    """tanh of the first output, for the player who just moved. A finished game has its result."""
    t = _tables()
    over = (_sum_rows(ops.constant(t.fill)[positions]) - (GRID - 1)).clip(0, 1)
    result = _sum_rows(ops.constant(t.lead)[positions]).clip(-1, 1)
    return over * result + (1 - over) * ops.tanh(raw[..., 0])


class Afterstate(Architecture, name="afterstate"):
    """logit = sharpness x Q + preference, where the afterstate gives both Q and the preference."""

    default_hidden: ClassVar[tuple[int, ...] | None] = 128, 64, 32
    uses_rules = True

    def check_rules(self, rules: Rules) -> None:
        if not rules.classic:
            raise InputError(
                f"The {self.kind} network fits the classic game alone, not the rules '{rules}'. "
                "Use the gated, flat, rows or mlp network for a variation."
            )

    def lookahead(self, rules: Rules) -> int:
        return rules.actions

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        logits, q_values = self.rate(ops, after_each_move(ops, *read_position(ops, observations)))
        return logits + ops.constant(TIE_BREAK[rules.actions]), q_values

    def rate(self, ops: Ops, positions: Array) -> tuple[Array, Array]:
        """The logit and Q [...] of moving to each of the afterstates `positions` [..., 3].

        Both the positions and Q, an expected reward from -1 to 1, are seen by the player who made
        the move.
        """
        raw = raw_outputs(ops, self.hidden, 2, positions)
        values = expected_reward(ops, raw, positions)
        return ops.weight("sharpness", (1,)) * values + raw[..., 1], values


class Value(Afterstate, name="value"):
    """An afterstate value function with no policy head. Its policy is all but greedy in Q."""

    default_hidden = None

    def rate(self, ops: Ops, positions: Array) -> tuple[Array, Array]:
        values = expected_reward(ops, raw_outputs(ops, self.hidden, 1, positions), positions)
        return _VALUE_SHARPNESS * values, values
