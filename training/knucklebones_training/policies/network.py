"""A network while it trains: its parameters, its critic, and its export."""

from __future__ import annotations

import functools

import numpy as np
import torch
from torch import Tensor, nn

from knucklebones_env.game import rows
from knucklebones_env.game.duels import duels
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import CELLS, MAX_FACES, Rules
from knucklebones_env.game.state import Floats
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.ops import Array, Ops, Shape, ShapeOps

from .torch_ops import TrainingOps

_SHARPNESS_UNIT = 30.0  # so that the learned factor is near 1, like the other weights
_QUIET_LAYERS = ("logits", "move_logits", "out", "critic")  # they start near zero


@functools.cache
def _duel_features() -> Floats:
    """[duel, feature]: what the encoder reads to give each duel its code."""
    d = duels()
    counts = rows.COUNT[d.codes][..., 1:]
    room = (d.fill < CELLS)[..., None]
    points = counts**2 * np.arange(1, MAX_FACES + 1) / 20
    parts = [
        counts[..., None] > np.arange(CELLS),
        counts * room,
        points * room[:, ::-1],
        points.sum(axis=2),
        np.eye((CELLS + 1) ** 2)[d.fill[:, 0] * (CELLS + 1) + d.fill[:, 1]],
    ]
    features = np.concatenate([part.reshape(len(d), -1) for part in parts], axis=1)
    centred: Floats = (features - features.mean(axis=0)).astype(np.float32)
    return centred


class Network(nn.Module):
    """An export stores a code for each duel. Here an encoder makes them, so like duels learn
    from each other."""

    def __init__(self, architecture: Architecture, rules: Rules, *, seed: int, half: bool) -> None:
        super().__init__()
        self.architecture, self.rules, self._half = architecture, rules, half
        self._exported = architecture.shapes(rules)
        self._ops: TrainingOps | None = None
        self._frozen_codes: Tensor | None = None

        shapes = ShapeOps()
        architecture.with_critic(shapes, rules, np.zeros((1, Layout.of(rules).size), np.float32))
        if shapes.shapes.pop("codes", None):
            self._encode(shapes)
        random = np.random.default_rng(seed)
        self._names = list(shapes.shapes)
        self.weights = nn.ParameterList(
            torch.from_numpy(_initial(name, shape, random)) for name, shape in shapes.shapes.items()
        )

    def ops(self) -> TrainingOps:
        """Operations on the weights as they stand."""
        weights = dict(zip(self._names, self.weights, strict=True))
        if self._ops is None:
            self._ops = TrainingOps({}, self.weights[0].device, half=self._half)
        ops = self._ops
        ops.weights = weights
        if "sharpness" in weights:
            weights["sharpness"] = weights["sharpness"] * _SHARPNESS_UNIT
        if "codes" in self._exported:
            if torch.is_grad_enabled():  # an update follows, which outdates the codes
                self._frozen_codes = None
                weights["codes"] = self._encode(ops).float()
            else:
                if self._frozen_codes is None:
                    self._frozen_codes = self._encode(ops).float()
                weights["codes"] = self._frozen_codes
        return ops

    def _encode(self, ops: Ops) -> Array:
        width, features = self.architecture.hidden[0], ops.constant(_duel_features())
        hidden = ops.relu(ops.linear(features, "encoder.0", width))
        return ops.linear(hidden, "encoder.1", width)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [batch, action], and expected rewards: [batch, action] or else [batch, 1]."""
        return self.architecture.with_critic(self.ops(), self.rules, observations)

    def is_finite(self) -> bool:
        # The bound leaves room for a forward pass, in which weights multiply.
        return all(bool(weight.abs().max() < 1e9) for weight in self.weights)

    def export(self) -> Export:
        self._frozen_codes = None
        with torch.no_grad():
            weights = self.ops().weights
            arrays = {name: weights[name].detach().cpu().numpy().copy() for name in self._exported}
        self._frozen_codes = None
        return Export(self.rules, self.architecture, arrays)


def _initial(name: str, shape: Shape, random: np.random.Generator) -> Floats:
    layer, _, part = name.rpartition(".")
    if name == "sharpness":
        return np.full(shape, 0.5, np.float32)
    if part == "bias":
        return np.zeros(shape, np.float32)
    spread = shape[0] ** -0.5 if part == "weight" else 0.1
    spread *= 0.05 if layer in _QUIET_LAYERS else 1
    return random.normal(0, spread, shape).astype(np.float32)
