"""The kinds of network, and the logits that each gives for a batch of observations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, brief, require_choice, whole_number
from ..game.observation import Layout
from ..game.options import Rules
from .afterstate import after_each_move, expected_reward, raw_outputs, read_position
from .model_free import WIRINGS, rate_actions
from .ops import Array, Ops, Shape, ShapeOps
from .row_encoder import row_encoder

PIECE_NETS = ("judge", "rounds")
KINDS = ("mlp", "rows", "afterstate", "value", *PIECE_NETS, "module", "flat", "equivariant")
ACTIVATIONS = ("relu", "tanh")
MAX_LAYERS = 8
MAX_WIDTH = 2048
_LAYERS = {"mlp": (0, MAX_LAYERS), "rows": (1, 1), "module": (0, 0)}  # the fewest, and the most
_VALUE_SHARPNESS = 100.0
_POLICY_ALONE = ("mlp", "rows", "module")

# Identical rows get logits that differ only by rounding, which varies between backends. A slight
# taste for earlier actions makes NumPy, torch and ONNX pick the same one.
TIE_STEP = 1e-3
TIE_BREAK = {size: -TIE_STEP * np.arange(size, dtype=np.float32) for size in (3, 18)}


@dataclass(frozen=True)
class Architecture:
    """`activation` and `scale_inputs` (to the range 0 to 1) concern the `mlp` kind alone.

    `critic` gives `mlp` and `rows` a head that values the observation. The other kinds value each
    move, and need none. A `module` is a user's own network, which graph.py runs.
    """

    kind: str
    hidden: tuple[int, ...]
    activation: str = "relu"
    scale_inputs: bool = False
    critic: bool = False

    def __post_init__(self) -> None:
        require_choice("known kind of network", self.kind, KINDS)
        require_choice("known activation", self.activation, ACTIVATIONS)
        fewest, most = _LAYERS.get(self.kind, (1, MAX_LAYERS))
        if not isinstance(self.hidden, list | tuple) or not fewest <= len(self.hidden) <= most:
            wanted = {0: "no width", 1: "one width"}.get(most, f"{fewest} to {most} widths")
            raise InputError(
                f"For a {self.kind} network, hidden lists {wanted}, not {brief(self.hidden)}."
            )
        widths = tuple(whole_number("A layer's width", w, 1, MAX_WIDTH) for w in self.hidden)
        object.__setattr__(self, "hidden", widths)

    @property
    def has_critic(self) -> bool:
        return bool(self.critic) or self.kind not in _POLICY_ALONE

    @property
    def uses_rules(self) -> bool:
        """Whether it computes scores, removals or the position after a move."""
        return self.kind in ("rows", "afterstate", "value", *PIECE_NETS)

    @property
    def flat(self) -> bool | None:
        """Whether it ignores the observation's shape. None for a user's own network."""
        return None if self.kind == "module" else self.kind in ("mlp", "flat")

    def check_rules(self, rules: Rules) -> None:
        if self.kind == "rounds" and not rules.open_hand:
            raise InputError(
                f"The rounds network fits open hand alone, not the rules '{rules}'. Add "
                "rules.open_hand=true, or use the config piece-td."
            )
        if self.kind in ("afterstate", "value") and not rules.classic:
            raise InputError(
                f"The {self.kind} network fits the classic game alone, not the rules '{rules}'. "
                "Use the equivariant, flat, rows or mlp network for a variation."
            )

    def shapes(self, rules: Rules) -> dict[str, Shape]:
        """The weights that the network needs, by name."""
        self.check_rules(rules)
        ops = ShapeOps()
        run = self.with_critic if self.has_critic else self.forward
        run(ops, rules, np.zeros((1, Layout.of(rules).size), np.float32))
        return ops.shapes

    def forward(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Any]:
        """Unmasked logits [batch, action], and what a critic can use.

        That is the context for `rows`, None for `mlp`, and each action's expected reward for the
        others.
        """
        if self.kind == "mlp":
            features = self.tower(ops, rules, observations, "hidden")
            return ops.linear(features, "logits", rules.actions), None
        if self.kind in WIRINGS:
            return self.with_forecasts(ops, rules, observations)[:2]
        if self.kind == "rows":
            logits, extra = row_encoder(ops, rules, self.hidden[0], observations)
        elif self.kind in PIECE_NETS:
            from .piece_net.net import rate_moves

            logits, extra = rate_moves(ops, rules, self.hidden, observations, self.kind)
        else:
            logits, extra = self.rate(ops, after_each_move(ops, *read_position(ops, observations)))
        return logits + ops.constant(TIE_BREAK[rules.actions]), extra

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        """Logits, and the mover's expected reward: [batch, action] or else [batch, 1]."""
        logits, extra = self.forward(ops, rules, observations)
        if self.kind == "mlp":
            extra = self.tower(ops, rules, observations, "critic_hidden")
        return logits, ops.linear(extra, "critic", 1) if self.kind in _POLICY_ALONE else extra

    def with_forecasts(
        self, ops: Ops, rules: Rules, observations: Array
    ) -> tuple[Array, Array, Array]:
        """For `flat` and `equivariant`: what `with_critic` gives, and each action's forecast."""
        logits, rewards, forecasts = rate_actions(ops, self.kind, rules, self.hidden, observations)
        return logits + ops.constant(TIE_BREAK[rules.actions]), rewards, forecasts

    def rate(self, ops: Ops, positions: Array) -> tuple[Array, Array]:
        """For `afterstate` and `value`: the logit and expected reward of moving to `positions`."""
        raw = raw_outputs(ops, self.hidden, 1 if self.kind == "value" else 2, positions)
        rewards = expected_reward(ops, raw, positions)
        if self.kind == "value":
            return _VALUE_SHARPNESS * rewards, rewards
        return ops.weight("sharpness", (1,)) * rewards + raw[..., 1], rewards

    def tower(self, ops: Ops, rules: Rules, observations: Array, name: str) -> Array:
        """The hidden layers of a plain MLP."""
        x = observations
        if self.scale_inputs:
            x = x / ops.constant(Layout.of(rules).high)
        for layer, width in enumerate(self.hidden):
            x = ops.linear(x, f"{name}.{layer}", width)
            x = ops.tanh(x) if self.activation == "tanh" else ops.relu(x)
        return x
