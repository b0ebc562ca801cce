"""The base class of every kind of network, and how to add a kind.

A new kind is one new file in kinds/. This one is complete, and trains with `policy.kind=tiny`:

    from ..architecture import Architecture

    class Tiny(Architecture, name="tiny"):
        def with_critic(self, ops, rules, observations):
            x = ops.tanh(ops.linear(observations, "hidden", self.hidden[0]))
            return ops.linear(x, "logits", rules.actions), ops.linear(x, "critic", 1)

`with_critic` is the forward pass. It declares no parameters: each call of `ops.linear` or
`ops.weight` names a weight, and one run on zeros finds them all, with their shapes. So the same
weights must be asked for whatever the input. The trainer initialises them, and an export stores
them by those names. A `.bias` starts at zero and any other weight at random around zero, so write a
gain as `1 + ops.weight(...)`. Layers named `logits`, `critic` or `out` start near zero, as output
layers should. The names `codes` and `sharpness` are special to the trainer.

The arrays are NumPy's in play and torch's in training. Use the methods of `Ops` (ops.py), and
beyond them only arithmetic, indexing, `reshape`, `sum` and `mean`: no `np.` function, and no `var`,
which the two define differently. Training first checks that both give the same outputs. Wrap a
fixed NumPy array in `ops.constant`. `Layout.of(rules)` says where each part of an observation lies.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..errors import InputError, brief, require_choice, whole_number
from ..game.layout import Flags, Floats
from ..game.observation import Layout
from ..game.options import Rules
from .ops import Array, NumpyOps, Ops, Shape, ShapeOps

KINDS: dict[str, type[Architecture]] = {}  # by `policy.kind`; each subclass registers itself
ACTIVATIONS = ("relu", "tanh")
MAX_LAYERS = 8
MAX_WIDTH = 2048

# Identical rows get logits that differ only by rounding, which varies between backends. A slight
# preference for earlier actions makes NumPy, torch and ONNX pick the same one. A kind that treats
# rows alike adds `TIE_BREAK[rules.actions]` to its logits.
TIE_STEP = 1e-3
TIE_BREAK = {size: -TIE_STEP * np.arange(size, dtype=np.float32) for size in (3, 18)}


@dataclass(frozen=True)
class Architecture:
    """A network without its weights: its kind and sizes, as an export stores them.

    `Architecture("mlp", (64, 64))` gives an instance of that kind's class, as `pathlib.Path` does.
    `hidden` lists the widths of the layers. `activation` and `scale_inputs` (to the range 0 to 1)
    concern only a kind with `has_activation`. `critic` says whether a kind with an
    `optional_critic` has it.
    """

    kind: str
    hidden: tuple[int, ...]
    activation: str = "relu"
    scale_inputs: bool = False
    critic: bool = False

    # What a kind may override, to tell the trainer and the benchmark about itself.

    # The least and the greatest length of `hidden`.
    depth: ClassVar[tuple[int, int]] = 1, MAX_LAYERS
    # PPO's `hidden` where a config gives none. None means that PPO cannot train this kind.
    default_hidden: ClassVar[tuple[int, ...] | None] = (128, 128)
    # Whether it computes scores, removals or afterstates, which the model-free track forbids.
    uses_rules: ClassVar[bool] = False
    # Whether it takes the observation as a plain vector, blind to rows and faces. None if unknown.
    flat: ClassVar[bool | None] = False
    # Whether the policy can run without the critic's weights. Such a kind overrides `logits`.
    optional_critic: ClassVar[bool] = False
    # Activations that one sample keeps for each unit in `hidden`, to estimate training's memory.
    activations_per_unit: ClassVar[int] = 1
    # A weight named here trains as a parameter times this factor, which multiplies both its initial
    # size and its learning rate.
    weight_scales: ClassVar[Mapping[str, float]] = {"sharpness": 30.0}
    # Whether it reads `activation` and `scale_inputs`.
    has_activation: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            KINDS[name] = cls

    def __new__(cls, kind: str | None = None, *args: object, **kwargs: object) -> Self:
        if kind is None:  # from copy or pickle, which have the class already
            return super().__new__(cls)
        require_choice("known kind of network", kind, sorted(KINDS))
        subclass: Any = KINDS[kind]
        # `replace` can ask one kind's class for another kind, which Python would not initialise.
        instance: Self = (
            super().__new__(subclass)
            if issubclass(subclass, cls)
            else subclass(kind, *args, **kwargs)
        )
        return instance

    def __post_init__(self) -> None:
        require_choice("known activation", self.activation, ACTIVATIONS)
        fewest, most = self.depth
        if not isinstance(self.hidden, list | tuple) or not fewest <= len(self.hidden) <= most:
            wanted = {0: "no width", 1: "one width"}.get(most, f"{fewest} to {most} widths")
            raise InputError(
                f"For a {self.kind} network, hidden lists {wanted}, not {brief(self.hidden)}."
            )
        widths = tuple(whole_number("A layer's width", w, 1, MAX_WIDTH) for w in self.hidden)
        object.__setattr__(self, "hidden", widths)

    def with_critic(self, ops: Ops, rules: Rules, observations: Array) -> tuple[Array, Array]:
        """The forward pass, from float32 `observations` [batch, entry] to logits and values.

        The logits [batch, action] are unmasked. The values are the mover's expected reward, from -1
        to 1: either Q(s, a) [batch, action], or V(s) [batch, 1].
        """
        raise NotImplementedError

    def logits(self, ops: Ops, rules: Rules, observations: Array) -> Array:
        """Unmasked logits [batch, action]. With an `optional_critic`, it uses no critic weight."""
        return self.with_critic(ops, rules, observations)[0]

    def check_rules(self, rules: Rules) -> None:
        """Raise InputError for rules that this kind cannot play."""

    def lookahead(self, rules: Rules) -> int:
        """How many afterstates it computes for each observation, which count as searched moves."""
        return 0

    def adapted(
        self, weights: dict[str, Floats], source: Self, old_rules: Rules, new_rules: Rules
    ) -> dict[str, Floats]:
        """Convert the `weights` of `source` for this network, when a run starts from an export.

        The two have the same kind and widths, but their rules may differ in the number of faces.
        """
        return weights

    @property
    def has_critic(self) -> bool:
        return bool(self.critic) or not self.optional_critic

    def shapes(self, rules: Rules) -> dict[str, Shape]:
        """The shape of each weight by name, found by running the forward pass on zeros."""
        self.check_rules(rules)
        ops = ShapeOps()
        forward = self.with_critic if self.has_critic else self.logits
        forward(ops, rules, np.zeros((1, Layout.of(rules).size), np.float32))
        return ops.shapes

    def play(
        self,
        weights: Mapping[str, Floats],
        rules: Rules,
        observations: Floats,
        legal: Flags,
        *,
        critic: bool,
    ) -> tuple[Floats, Floats | None]:
        """Run in NumPy: logits [batch, action], and if `critic` is set, values [batch].

        A value here is the mover's expected score, (reward + 1) / 2. A critic of Q(s, a) gives that
        of the `legal` move with the highest logit.
        """
        if not critic:
            return self.logits(NumpyOps(weights), rules, observations), None
        logits, values = self.with_critic(NumpyOps(weights), rules, observations)
        if values.shape[1] > 1:
            picked = np.where(legal, logits, -np.inf).argmax(axis=1)
            values = np.take_along_axis(values, picked[:, None], axis=1)
        return logits, (values[:, 0] + 1) / 2
