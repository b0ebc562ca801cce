"""The `mlp` network: a plain MLP for the policy, and another for the critic."""

from __future__ import annotations

from typing import Self

from ...game.layout import Floats
from ...game.observation import Layout
from ...game.options import Rules
from ..architecture import MAX_LAYERS, Architecture
from ..ops import Array, Ops


class Mlp(Architecture, name="mlp"):
    """Two towers of the widths in `hidden`: one ends in the logits, and the other in V(s).

    A kind must define `with_critic`. This one also defines `logits`, so that an export can play
    without a critic, and `adapted`, since it scales its inputs by bounds that depend on the rules.
    """

    depth = 0, MAX_LAYERS  # with no hidden layer, the policy is linear
    flat = True
    optional_critic = True  # the towers share no weight
    has_activation = True

    def logits(self, ops: Ops, rules: Rules, observations: Array) -> Array:
        return ops.linear(self._tower(ops, rules, observations, "hidden"), "logits", rules.actions)

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        logits = self.logits(ops, rules, observations)
        features = self._tower(ops, rules, observations, "critic_hidden")
        return logits, ops.linear(features, "critic", 1)

    def adapted(
        self, weights: dict[str, Floats], source: Self, old_rules: Rules, new_rules: Rules
    ) -> dict[str, Floats]:
        """Rescale the first layers, so that they make up for any change in the inputs' scale."""
        scale = Layout.of(new_rules).high / (
            Layout.of(old_rules).high if source.scale_inputs else 1
        )
        first_layers = {"hidden.0.weight", "critic_hidden.0.weight"} & set(weights)
        return weights | {name: weights[name] * scale[:, None] for name in first_layers}

    def _tower(self, ops: Ops, rules: Rules, observations: Array, name: str) -> Array:
        """[batch, width]: the output of the hidden layers `name`.0, `name`.1 and so on."""
        x = observations
        if self.scale_inputs:
            x = x / ops.constant(Layout.of(rules).high)
        for layer, width in enumerate(self.hidden):
            x = ops.linear(x, f"{name}.{layer}", width)
            x = ops.tanh(x) if self.activation == "tanh" else ops.relu_(x)
        return x
