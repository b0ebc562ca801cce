"""The `rows` network: a shared encoder embeds each row with its facing row, as in Deep Sets.

The three embeddings are summed into a context, and each row's logits come from its own embedding
and that context. The inputs are fixed features of the observation, such as scores and what a
die would remove. They are hints for learning and not rules: what a removal costs under lines, for
one, ignores how the other dice then close up.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...game.layout import Flags, Floats
from ...game.observation import Layout
from ...game.options import CELLS, GRID, MAX_FACES, MAX_WORTH, ROWS, Rules
from ...game.rows import LINE_PAIRS
from ..architecture import TIE_BREAK, Architecture
from ..ops import Array, Ops

_FACES = np.arange(1, MAX_FACES + 1, dtype=np.float32)
_WORTHS = np.arange(1, MAX_WORTH + 1, dtype=np.float32)
_FIRST_CELL = np.eye(CELLS, dtype=np.float32)[0]
# For a row's occupancy x, x @ _NEXT_CELL + _FIRST_CELL is one-hot at its first free cell.
_NEXT_CELL = np.eye(CELLS, k=1, dtype=np.float32) - np.eye(CELLS, dtype=np.float32)
# Reorders logits from [row, face] to open hand's actions, which are [face, row].
_BY_FACE_THEN_ROW = np.arange(ROWS * MAX_FACES).reshape(ROWS, MAX_FACES).T.ravel()
_MOVE_WIDTH = 16
_POINTS = 20.0  # a typical swing in score, to bring features near 1


def _joined_cells() -> Array:
    joined = np.zeros((ROWS, CELLS, ROWS, CELLS), np.float32)
    joined[tuple(LINE_PAIRS.T)] = 1
    square = joined.reshape(GRID, GRID)
    return np.kron(square + square.T, np.eye(MAX_FACES, dtype=np.float32))


_JOINED = _joined_cells()  # [cell and face, cell and face]: 1 where a column or diagonal joins them


class _GridFeatures:
    """Counts, fills and points for each row. Arrays begin [batch, side, row]; side 0 observes."""

    def __init__(self, ops: Ops, rules: Rules, grids: Array) -> None:
        faces = ops.constant(_FACES) / _POINTS
        self.cells = grids.reshape(-1, 2, ROWS, CELLS if rules.lines else 1, MAX_FACES)
        self.counts = self.cells.sum(3)
        self.fill = self.counts.sum(3)
        self.room = (CELLS - self.fill).clip(0, 1)
        gain, loss = 2 * self.counts + 1, self.counts * self.counts
        points = loss
        if rules.lines:
            partners = ops.fixed_matmul(grids.reshape(-1, GRID * MAX_FACES), _JOINED)
            partners = partners.reshape(-1, 2, ROWS, CELLS, MAX_FACES)
            free = ops.fixed_matmul(self.cells.sum(4), _NEXT_CELL) + ops.constant(_FIRST_CELL)
            linked = (self.cells * partners).sum(3)
            gain = gain + 2 * (free[..., None] * partners).sum(3)
            points, loss = loss + linked, loss + 2 * linked
        self.gain = gain * faces * self.room[..., None]  # [..., face]: points for adding one
        self.loss = loss * faces  # [..., face]: points lost if they are removed
        self.score = (points * faces).sum(3)


def _match_features(ops: Ops, rules: Rules, match: Array, fill: Array) -> list[Array]:
    """Betting's features, each [batch, feature]: the purses, the lead in worth, and spare dice."""
    purses = match[:, : 2 * MAX_WORTH].reshape(-1, 2, MAX_WORTH)
    worth = (purses * ops.constant(_WORTHS)).sum(2) / float(np.mean(rules.purse or 1))
    lead = worth[:, :1] - worth[:, 1:]
    spare = purses.sum(2) - fill
    games_left = match[:, -2:-1]
    return [
        match / ops.constant(Layout.of(rules).high)[-match.shape[1] :],
        lead / 10,
        (lead / 4).clip(-1, 1),
        spare / GRID,
        spare.clip(0, 4) / 4,
        games_left.clip(0, 1),
    ]


def _move_features(ops: Ops, g: _GridFeatures, hands: Array) -> Array:
    """[batch, row, face, feature]: what each open-hand move gains, removes and exposes."""
    ones = g.gain[:, 0] * 0 + 1
    mine, theirs = hands[:, None, 0] * ones, hands[:, None, 1] * ones
    threatened = theirs.clip(0, 1) * g.room[:, 1, :, None]
    features = [
        g.gain[:, 0],
        g.loss[:, 1],
        g.counts[:, 0],
        g.counts[:, 1],
        mine / 2,
        theirs / 2,
        threatened,
        threatened * (g.gain[:, 0] + g.loss[:, 0]),
        ones * ops.constant(_FACES) / MAX_FACES,
    ]
    return ops.concat([feature[..., None] for feature in features])


def row_encoder(ops: Ops, rules: Rules, width: int, observations: Array) -> tuple[Array, Array]:
    """Logits [batch, action], and the context [batch, width] that a critic can read."""
    layout = Layout.of(rules)
    g = _GridFeatures(ops, rules, observations[:, layout.grids])
    dice = observations[:, layout.dice]
    fill, score = g.fill.sum(2), g.score.sum(2)

    per_row = []
    for side in range(2):
        per_row += [g.counts[:, side], g.gain[:, side], g.loss[:, side]]
        per_row += [part[:, side, :, None] for part in (g.fill / CELLS, g.room, g.score)]
    overall = [dice, fill / GRID, (fill - 6).clip(0, 3) / 2, score[:, :1] - score[:, 1:]]
    if rules.open_hand:
        hands = dice.reshape(-1, 2, MAX_FACES)
        overall += [hands.sum(2) / GRID]
        for side in range(2):
            holds = hands[:, None, side].clip(0, 1) * g.room[:, side, :, None]
            per_row += [holds * g.loss[:, 1 - side], holds * g.gain[:, side]]
    else:
        with_die = (g.gain[:, 0], g.loss[:, 0], g.loss[:, 1], g.counts[:, 0], g.counts[:, 1])
        per_row += [(part * dice[:, None]).sum(2)[..., None] for part in with_die]
    if rules.betting:
        overall += _match_features(ops, rules, observations[:, layout.match], fill)
    if rules.lines:
        per_row += [g.cells[:, side].reshape(-1, ROWS, CELLS * MAX_FACES) for side in range(2)]

    embedding = ops.linear(ops.concat(per_row), "row", width)
    embedding = embedding + ops.linear(ops.concat(overall), "overall", width)[:, None]
    if rules.lines:  # the rows are not interchangeable, so each knows which it is
        embedding = embedding + ops.weight("row_place", (ROWS, width))
    embedding = ops.relu_(ops.linear(ops.relu_(embedding), "code", width))
    context = ops.relu_(ops.linear(embedding.sum(1), "context", width))
    mixed = ops.linear(embedding, "own", width) + ops.linear(context, "shared", width)[:, None]
    mixed = ops.relu_(mixed)
    if not rules.open_hand:
        return ops.linear(mixed, "logits", 1)[..., 0], context

    moves = ops.linear(_move_features(ops, g, hands), "move", _MOVE_WIDTH)
    moves = ops.relu_(moves + ops.linear(mixed, "move_row", _MOVE_WIDTH)[:, :, None])
    logits = ops.linear(mixed, "logits", MAX_FACES) + ops.linear(moves, "move_logits", 1)[..., 0]
    return logits.reshape(-1, ROWS * MAX_FACES)[:, ops.constant(_BY_FACE_THEN_ROW)], context


class Rows(Architecture, name="rows"):
    """`row_encoder` as the policy, with a linear critic of V(s) on its context."""

    depth, default_hidden = (1, 1), (64,)
    uses_rules = optional_critic = True
    activations_per_unit = 5

    def logits(self, ops: Ops, rules: Rules, observations: Array) -> Array:
        return self._encode(ops, rules, observations)[0]

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        logits, context = self._encode(ops, rules, observations)
        return logits, ops.linear(context, "critic", 1)

    def play(
        self,
        weights: Mapping[str, Floats],
        rules: Rules,
        observations: Floats,
        legal: Flags,
        *,
        critic: bool,
    ) -> tuple[Floats, Floats | None]:
        # The features have short axes, so NumPy is quicker along the batch.
        return super().play(weights, rules, np.asfortranarray(observations), legal, critic=critic)

    def _encode(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        logits, context = row_encoder(ops, rules, self.hidden[0], observations)
        return logits + ops.constant(TIE_BREAK[rules.actions]), context
