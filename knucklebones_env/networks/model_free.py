"""The `flat` and `equivariant` networks, which know no rule. docs/selfplay.md has the reasons.

Both give each action a value, a logit that builds on that value, and a forecast of the next die.
"""

from __future__ import annotations

import numpy as np

from ..game.observation import Layout
from ..game.options import MAX_FACES, ROWS, Rules
from .ops import Array, Ops
from .wiring import Wiring, equivariant_wiring, flat_wiring

WIRINGS = {"flat": flat_wiring, "equivariant": equivariant_wiring}
_EACH_FACE = np.eye(MAX_FACES, dtype=np.float32)[:, None, :, None]


def forecast_size(rules: Rules) -> int:
    """For each face: what it would add to the value as the next die seen, and then its chance.

    Only training reads a forecast. Open hand shows no single die, and so has none.
    """
    return 0 if rules.open_hand else 2 * MAX_FACES


def rate_actions(
    ops: Ops, kind: str, rules: Rules, hidden: tuple[int, ...], observations: Array
) -> tuple[Array, Array, Array]:
    """Logits and the mover's expected rewards [batch, action], and forecasts [batch, action, k]."""
    wiring = WIRINGS[kind](rules)
    bits = (ops.times(observations, wiring.sums) - ops.constant(wiring.levels)).clip(0, 1)
    weight = ops.weight("inputs.weight", (wiring.inputs, hidden[0]))
    x = ops.dot(bits[:, ops.constant(wiring.whole)], weight[: len(wiring.whole)])
    if kind == "flat":
        x = ops.relu(x)
    else:
        x = _pooled(ops, rules, wiring, weight, x, bits, observations[:, Layout.of(rules).dice])
    for layer, width in enumerate(hidden[1:]):
        x = ops.relu(ops.linear(x, f"hidden.{layer}", width))
    each = 2 + forecast_size(rules)
    out = ops.linear(x, "out", each * rules.actions if kind == "flat" else each)
    out = out.reshape(-1, rules.actions, each)
    rewards = ops.tanh(out[..., 0])
    logits = ops.weight("sharpness", (1,)) * ops.detach(rewards) + out[..., 1]
    return logits, rewards, out[..., 2:]


def _pooled(
    ops: Ops, rules: Rules, wiring: Wiring, weight: Array, whole: Array, bits: Array, dice: Array
) -> Array:
    """[batch, face, row, width]: the rows' codes summed, with each move's own row marked by it.

    With one die a turn, that die's is the only face.
    """
    start = len(wiring.whole)
    end = start + wiring.rows.shape[1]
    rows = ops.dot(bits[:, ops.constant(wiring.rows)], weight[start:end]) + whole[:, None]
    moves, by_face = bits[:, ops.constant(wiring.moves)], bits[:, ops.constant(wiring.by_face)]
    size = MAX_FACES * wiring.by_face.shape[2]
    if rules.open_hand:
        by_face = by_face[:, :, :, None] * ops.constant(_EACH_FACE)
        inputs = ops.join([moves, by_face.reshape(-1, MAX_FACES, ROWS, size)])
    else:
        die = dice[:, :, None, None]
        by_face = (by_face * die).swapaxes(1, 2).reshape(-1, ROWS, size)
        inputs = ops.join([(moves * die).sum(1), by_face])[:, None]
    marked = ops.relu(ops.dot(inputs, weight[end:]) + rows[:, None])
    codes = ops.relu(rows)
    return marked + (codes.sum(1)[:, None] - codes)[:, None]
