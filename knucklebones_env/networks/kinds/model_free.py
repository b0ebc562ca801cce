"""The `flat`, `equivariant` and `gated` networks, which know no rule. See docs/selfplay.md.

For each action they give a value Q(s, a), a logit, and a forecast of the next die for PPO's
hindsight control variate. Their inputs are a thermometer code of the observation ("at least 1",
"at least 2", ...), and wiring.py says which of those bits each part of the first layer reads.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from ...game.observation import Layout
from ...game.options import MAX_FACES, ROWS, Rules
from ..architecture import TIE_BREAK, Architecture
from ..ops import Array, Ops
from ..wiring import Wiring, equivariant_wiring, flat_wiring

_EACH_FACE = np.eye(MAX_FACES, dtype=np.float32)[:, None, :, None]


def forecast_size(rules: Rules) -> int:
    """The length of an action's forecast: a coefficient for each face, and then its probability.

    A coefficient is what that face would add to the value, as the next die. Only training reads a
    forecast. Open hand shows no single die, and so has none.
    """
    return 0 if rules.open_hand else 2 * MAX_FACES


class Outputs(NamedTuple):
    logits: Array  # [batch, action]
    q_values: Array  # [batch, action], for the mover, from -1 to 1
    forecasts: Array  # [batch, action, forecast_size]
    move_embeddings: Array  # [batch, action, width]: of the row that each move plays in; or None


class ModelFree(Architecture):
    """What the three share: their inputs, and their heads.

    logit(s, a) = sharpness * stop_gradient(Q(s, a)) + preference(s, a), where `sharpness` is a
    learned inverse temperature. The policy thus follows the critic, and its own loss trains only
    the rest.
    """

    def wiring(self, rules: Rules) -> Wiring:
        raise NotImplementedError

    def outputs(self, ops: Ops, rules: Rules, observations: Array) -> Outputs:
        raise NotImplementedError

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        return self.outputs(ops, rules, observations)[:2]

    def _inputs(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array, Array]:
        """The input bits [batch, bit], the first layer's weight [input, width], and a first sum.

        That sum [batch, width] is over the inputs that belong to no row, such as the purses.
        """
        wiring = self.wiring(rules)
        bits = (ops.fixed_matmul(observations, wiring.sums) - ops.constant(wiring.levels)).clip(
            0, 1
        )
        weight = ops.weight("inputs.weight", (wiring.inputs, self.hidden[0]))
        shared = ops.dot(bits[:, ops.constant(wiring.whole)], weight[: len(wiring.whole)])
        return bits, weight, shared

    def _relu_layers(self, ops: Ops, x: Array) -> Array:
        for layer, width in enumerate(self.hidden[1:]):
            x = ops.relu_(ops.linear(x, f"hidden.{layer}", width))
        return x

    def _heads(self, ops: Ops, rules: Rules, out: Array, embeddings: Array = None) -> Outputs:
        """`out` holds, for each action, its Q before tanh, its preference and its forecast."""
        out = out.reshape(-1, rules.actions, 2 + forecast_size(rules))
        q_values = ops.tanh(out[..., 0])
        logits = ops.weight("sharpness", (1,)) * ops.detach(q_values) + out[..., 1]
        logits = logits + ops.constant(TIE_BREAK[rules.actions])
        return Outputs(logits, q_values, out[..., 2:], embeddings)


class Flat(ModelFree, name="flat"):
    """An MLP over the bits, which shares no weight between rows or faces."""

    default_hidden, flat = (256, 128, 64), True

    def wiring(self, rules: Rules) -> Wiring:
        return flat_wiring(rules)

    def outputs(self, ops: Ops, rules: Rules, observations: Array) -> Outputs:
        x = self._relu_layers(ops, ops.relu_(self._inputs(ops, rules, observations)[2]))
        out = ops.linear(x, "out", (2 + forecast_size(rules)) * rules.actions)
        return self._heads(ops, rules, out)


class Equivariant(ModelFree, name="equivariant"):
    """Deep Sets (Zaheer and others, 2017) over the three rows, once for each move.

    One layer embeds each row with its facing row. A move's own row is embedded again, marked with
    the face to be placed. An MLP reads the sum of that and the other two rows' embeddings.
    """

    default_hidden: ClassVar[tuple[int, ...]] = 256, 128, 64

    def wiring(self, rules: Rules) -> Wiring:
        return equivariant_wiring(rules)

    def outputs(self, ops: Ops, rules: Rules, observations: Array) -> Outputs:
        x = self._relu_layers(ops, self._pooled(ops, rules, observations, ops.relu_)[0])
        return self._heads(ops, rules, ops.linear(x, "out", 2 + forecast_size(rules)))

    def _rows(self, ops: Ops, rules: Rules, bits: Array, weight: Array, shared: Array) -> Array:
        """[batch, row, width]: the first layer's sums for each row, before its activation."""
        wiring = self.wiring(rules)
        row_weight = weight[len(wiring.whole) : len(wiring.whole) + wiring.rows.shape[1]]
        return ops.dot(bits[:, ops.constant(wiring.rows)], row_weight) + shared[:, None]

    def _pooled(
        self, ops: Ops, rules: Rules, observations: Array, activation: Callable[[Array], Array]
    ) -> tuple[Array, Array]:
        """Two arrays [batch, face, row, width], with an entry for each face put in each row.

        The first is the sum of the three rows' embeddings, where the move's own row is marked with
        its face. The second is that marked row's embedding alone. Unless hands are open, the face
        axis has length 1, and stands for the die that was rolled.
        """
        wiring, (bits, weight, shared) = self.wiring(rules), self._inputs(ops, rules, observations)
        rows = self._rows(ops, rules, bits, weight, shared)
        moves, by_face = bits[:, ops.constant(wiring.moves)], bits[:, ops.constant(wiring.by_face)]
        size = MAX_FACES * wiring.by_face.shape[2]
        if rules.open_hand:
            by_face = by_face[:, :, :, None] * ops.constant(_EACH_FACE)
            inputs = ops.concat([moves, by_face.reshape(-1, MAX_FACES, ROWS, size)])
        else:
            die = observations[:, Layout.of(rules).dice][:, :, None, None]
            by_face = (by_face * die).swapaxes(1, 2).reshape(-1, ROWS, size)
            inputs = ops.concat([(moves * die).sum(1), by_face])[:, None]
        move_weight = weight[len(wiring.whole) + wiring.rows.shape[1] :]
        marked = activation(ops.dot(inputs, move_weight) + rows[:, None])
        embeddings = activation(rows)
        return marked + (embeddings.sum(1)[:, None] - embeddings)[:, None], marked


class Gated(Equivariant, name="gated"):
    """`equivariant` with SiLU embeddings, and SwiGLU layers (Shazeer, 2020): silu(x W) * (x V).

    Only the critic trains the hidden layers: the preference is a linear readout, through which no
    gradient reaches them. So the backward pass needs the move that was played, and no other.
    """

    # Few inputs are on at once, so the first layer is like an embedding, and needs larger steps.
    weight_scales: ClassVar = {**Equivariant.weight_scales, "inputs.weight": 4.0}

    def wiring(self, rules: Rules) -> Wiring:
        return equivariant_wiring(rules, detailed=True)

    def outputs(self, ops: Ops, rules: Rules, observations: Array) -> Outputs:
        x, marked = self._pooled(ops, rules, observations, ops.silu)
        for layer, width in enumerate(self.hidden[1:]):
            gate_and_value = ops.linear(x, f"hidden.{layer}", 2 * width)
            x = ops.silu(gate_and_value[..., :width]) * gate_and_value[..., width:]
        size = 2 + forecast_size(rules)
        out, readout = ops.linear(x, "out", size), ops.linear(ops.detach(x), "out", size)
        out = ops.concat([out[..., :1], readout[..., 1:2], out[..., 2:]])
        return self._heads(ops, rules, out, marked.reshape(-1, rules.actions, self.hidden[0]))

    def row_embeddings(self, ops: Ops, rules: Rules, observations: Array) -> Array:
        """[batch, row, width]: the targets of the consistency loss."""
        return ops.silu(self._rows(ops, rules, *self._inputs(ops, rules, observations)))
