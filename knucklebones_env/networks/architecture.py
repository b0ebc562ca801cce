"""What every kind of network provides. The kinds themselves are in kinds/."""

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

KINDS: dict[str, type[Architecture]] = {}  # by `policy.kind`; each subclass enters itself
ACTIVATIONS = ("relu", "tanh")
MAX_LAYERS = 8
MAX_WIDTH = 2048

# Identical rows get logits that differ only by rounding, which varies between backends. A slight
# preference for earlier actions makes NumPy, torch and ONNX pick the same one.
TIE_STEP = 1e-3
TIE_BREAK = {size: -TIE_STEP * np.arange(size, dtype=np.float32) for size in (3, 18)}


@dataclass(frozen=True)
class Architecture:
    """A network without its weights, as an export stores it.

    `Architecture("mlp", (64, 64))` gives an instance of that kind's class, as `pathlib.Path` does.
    To add a kind, subclass this in a file of kinds/ with a `name`, and write `with_critic`.

    `activation` and `scale_inputs` (to the range 0 to 1) concern `mlp` alone. `critic` says whether
    a kind with an `optional_critic` has it.
    """

    kind: str
    hidden: tuple[int, ...]
    activation: str = "relu"
    scale_inputs: bool = False
    critic: bool = False

    depth: ClassVar[tuple[int, int]] = 1, MAX_LAYERS  # the fewest widths in `hidden`, and the most
    default_hidden: ClassVar[tuple[int, ...] | None] = (128, 128)  # None if PPO cannot train it
    uses_rules: ClassVar[bool] = False  # whether it computes scores, removals or afterstates
    flat: ClassVar[bool | None] = False  # whether it ignores rows and faces; None if unknown
    optional_critic: ClassVar[bool] = False  # whether its policy can stand without its critic
    activations_per_unit: ClassVar[int] = 1  # for a sample, where training's memory is estimated
    # A weight named here trains as a parameter times this factor, which multiplies both its initial
    # size and its learning rate.
    weight_scales: ClassVar[Mapping[str, float]] = {"sharpness": 30.0}
    has_activation: ClassVar[bool] = False  # whether it reads `activation` and `scale_inputs`

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            KINDS[name] = cls

    def __new__(cls, kind: str | None = None, *others: Any, **named: Any) -> Self:
        if kind is None:  # from copy or pickle, which have the class already
            return super().__new__(cls)
        require_choice("known kind of network", kind, sorted(KINDS))
        chosen: Any = KINDS[kind]
        # `replace` can ask one kind's class for another kind, which Python would not initialise.
        made: Self = (
            super().__new__(chosen) if issubclass(chosen, cls) else chosen(kind, *others, **named)
        )
        return made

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
        """Unmasked logits [batch, action], and the mover's expected reward, from -1 to 1.

        That is Q(s, a) [batch, action], or else V(s) [batch, 1].
        """
        raise NotImplementedError

    def logits(self, ops: Ops, rules: Rules, observations: Array) -> Array:
        """[batch, action], unmasked. With an `optional_critic` this must read none of it."""
        return self.with_critic(ops, rules, observations)[0]

    def check_rules(self, rules: Rules) -> None:
        """Raise InputError for rules that this kind cannot play."""

    def lookahead(self, rules: Rules) -> int:
        """How many afterstates it computes for each observation."""
        return 0

    def adapted(
        self, weights: dict[str, Floats], source: Self, was: Rules, now: Rules
    ) -> dict[str, Floats]:
        """The `weights` of `source`, under the rules `was`, as this network needs them `now`."""
        return weights

    @property
    def has_critic(self) -> bool:
        return bool(self.critic) or not self.optional_critic

    def shapes(self, rules: Rules) -> dict[str, Shape]:
        """The weights that the network needs, by name."""
        self.check_rules(rules)
        ops = ShapeOps()
        run = self.with_critic if self.has_critic else self.logits
        run(ops, rules, np.zeros((1, Layout.of(rules).size), np.float32))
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
        """In NumPy: logits, and if `critic` is set, the mover's expected score [batch], 0 to 1."""
        if not critic:
            return self.logits(NumpyOps(weights), rules, observations), None
        logits, values = self.with_critic(NumpyOps(weights), rules, observations)
        if values.shape[1] > 1:
            picked = np.where(legal, logits, -np.inf).argmax(axis=1)
            values = np.take_along_axis(values, picked[:, None], axis=1)
        return logits, (values[:, 0] + 1) / 2
