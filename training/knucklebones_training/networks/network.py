"""A network while it trains: its parameters, its critic, and its export."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from knucklebones_env.game.layout import Floats
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.ops import Array, Ops, Shape, ShapeOps
from knucklebones_env.networks.piece_net.features import duel_features

from .agreement import require_agreement
from .torch_ops import OUTPUT_LAYERS, TrainingOps


class Network(nn.Module):
    """The torch parameters of an `Architecture`. `half` runs its hidden layers in bfloat16.

    An `afterstate` export stores an embedding for each duel (a row and the row that faces it), as
    the weight `codes`. In training an encoder makes them from the duels' features, so that similar
    duels share what they learn. A `tuned` network starts from an export: it keeps that export's
    embeddings in `first_codes`, and the encoder learns a residual.
    """

    def __init__(
        self,
        architecture: Architecture,
        rules: Rules,
        *,
        seed: int,
        half: bool,
        tuned: bool = False,
    ) -> None:
        super().__init__()
        self.architecture, self.rules, self._half = architecture, rules, half
        self._exported = architecture.shapes(rules)
        require_agreement(architecture, rules)
        self._ops: TrainingOps | None = None
        self._frozen_embeddings: Tensor | None = None

        shapes = ShapeOps()
        architecture.with_critic(shapes, rules, np.zeros((1, Layout.of(rules).size), np.float32))
        if embeddings_shape := shapes.shapes.pop("codes", None):
            self._encode(shapes, slice(1))
        rng = np.random.default_rng(seed)
        self.weights = nn.ParameterList(
            torch.from_numpy(_initial(name, shape, rng)) for name, shape in shapes.shapes.items()
        )
        self.named: dict[str, Tensor] = dict(zip(shapes.shapes, self.weights, strict=True))
        self.first_codes: Tensor | None
        self.register_buffer(
            "first_codes", torch.zeros(embeddings_shape) if tuned and embeddings_shape else None
        )

    def forward(
        self, observations: Tensor, embeddings: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Unmasked logits [batch, action], and the mover's Q [batch, action] or V [batch, 1]."""
        return self.architecture.with_critic(self.ops(embeddings), self.rules, observations)

    def ops(self, embeddings: Tensor | None = None) -> TrainingOps:
        """Operations on the weights as they stand. `embeddings` saves encoding the duels again."""
        ops = self._bare_ops()
        for name, scale in self.architecture.weight_scales.items():
            if name in ops.weights:
                ops.weights[name] = ops.weights[name] * scale
        if "codes" in self._exported:
            ops.weights["codes"] = self._embeddings() if embeddings is None else embeddings
        return ops

    def encoder(self) -> list[Tensor]:
        """The weights that make the duels' embeddings, if there are any."""
        return [weight for name, weight in self.named.items() if name.startswith("encoder.")]

    def encode(self, duels: slice) -> Tensor:
        """[duel, width]: the embeddings of that range of duels."""
        embeddings: Tensor = self._encode(self._bare_ops(), duels).float()
        return embeddings if self.first_codes is None else embeddings + self.first_codes[duels]

    def _bare_ops(self) -> TrainingOps:
        if self._ops is None:
            self._ops = TrainingOps({}, self.weights[0].device, half=self._half)
        return self._ops.on(self.named)

    def _embeddings(self) -> Tensor:
        if torch.is_grad_enabled():  # an update follows, which outdates them
            self._frozen_embeddings = None
            return self.encode(slice(None))
        if self._frozen_embeddings is None:
            self._frozen_embeddings = self.encode(slice(None))
        return self._frozen_embeddings

    def _encode(self, ops: Ops, duels: slice) -> Array:
        width, features = self.architecture.hidden[0], ops.constant(duel_features())[duels]
        hidden = ops.relu_(ops.linear(features, "encoder.0", width))
        return ops.linear(hidden, "encoder.1", width)

    def export(self) -> Export:
        """A copy of the weights, with the encoder replaced by its embeddings."""
        self._frozen_embeddings = None
        with torch.no_grad():
            weights = self.ops().weights
            arrays = {name: weights[name].detach().cpu().numpy().copy() for name in self._exported}
        self._frozen_embeddings = None
        return Export(self.rules, self.architecture, arrays)

    @torch.no_grad()
    def load(self, export: Export) -> None:
        """Take over an export's weights. If it has no critic, this one's stays as it is."""
        weights = self.architecture.adapted(
            export.weights, export.architecture, export.rules, self.rules
        )
        for name, array in weights.items():
            target = self.first_codes if name == "codes" else self.named[name]
            assert target is not None
            target.copy_(torch.tensor(array) / self.architecture.weight_scales.get(name, 1))
        for name in {"encoder.1.weight", "encoder.1.bias"} & set(self.named):
            self.named[name].zero_()
        self._frozen_embeddings = None


def _initial(name: str, shape: Shape, rng: np.random.Generator) -> Floats:
    """LeCun normal for a layer's matrix, scaled down in output layers, and zeros for a bias."""
    layer, _, part = name.rpartition(".")
    if name == "sharpness":  # 15, once `weight_scales` has multiplied it
        return np.full(shape, 0.5, np.float32)
    if part == "bias":
        return np.zeros(shape, np.float32)
    deviation = shape[0] ** -0.5 if part == "weight" else 0.1
    deviation *= 0.05 if layer in OUTPUT_LAYERS else 1
    return rng.normal(0, deviation, shape).astype(np.float32)
