"""The `mlp` network: a plain MLP for the policy, and another for the critic."""

from __future__ import annotations

from typing import Self

from ...game.layout import Floats
from ...game.observation import Layout
from ...game.options import Rules
from ..architecture import MAX_LAYERS, Architecture
from ..ops import Array, Ops


class Mlp(Architecture, name="mlp"):
    depth = 0, MAX_LAYERS
    flat = optional_critic = has_activation = True

    def logits(self, ops: Ops, rules: Rules, observations: Array) -> Array:
        return ops.linear(self._tower(ops, rules, observations, "hidden"), "logits", rules.actions)

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        logits = self.logits(ops, rules, observations)
        features = self._tower(ops, rules, observations, "critic_hidden")
        return logits, ops.linear(features, "critic", 1)

    def adapted(
        self, weights: dict[str, Floats], source: Self, was: Rules, now: Rules
    ) -> dict[str, Floats]:
        """The first layers make up for any change in the inputs' scale."""
        scale = Layout.of(now).high / (Layout.of(was).high if source.scale_inputs else 1)
        firsts = {"hidden.0.weight", "critic_hidden.0.weight"} & set(weights)
        return weights | {name: weights[name] * scale[:, None] for name in firsts}

    def _tower(self, ops: Ops, rules: Rules, observations: Array, name: str) -> Array:
        x = observations
        if self.scale_inputs:
            x = x / ops.constant(Layout.of(rules).high)
        for layer, width in enumerate(self.hidden):
            x = ops.linear(x, f"{name}.{layer}", width)
            x = ops.tanh(x) if self.activation == "tanh" else ops.relu(x)
        return x
