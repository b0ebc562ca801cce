"""The judges' piece net in torch, for training. knucklebones_env's piece_net/net.py plays it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from knucklebones_env.game.jit import kernel
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.piece_net.features import piece_features
from knucklebones_env.networks.piece_net.net import ENDS, add_embeddings, encode, layers
from knucklebones_env.networks.piece_net.pieces import Pieces

from .torch_ops import TrainingOps

# How large each part's embeddings begin, so that the many small parts do not drown the duels.
_INITIAL_SCALES = {"duel.1": 1.0, "lead.1": 0.5, "stage.1": 0.5, "match.1": 0.5, "out": 0.05}
_SMALL_SCALE = 0.15


class PieceNetwork(nn.Module):
    """A value net like NNUE: an MLP over the sum of the embeddings of a state's pieces.

    A piece is one discrete part of the state, such as a duel of facing rows.
    """

    def __init__(self, architecture: Architecture, rules: Rules, seed: int) -> None:
        super().__init__()
        self.architecture, self.rules = architecture, rules
        self._features = piece_features(rules)
        self._starts = np.cumsum([1, *map(len, self._features.values())])
        shapes, rng = architecture.shapes(rules), np.random.default_rng(seed)
        self._names, self.weights = list(shapes), nn.ParameterList()
        for name, shape in shapes.items():
            layer, _, kind = name.rpartition(".")
            is_embedding = layer.removesuffix(".1") in self._features
            deviation = shape[0] ** -0.5 * _INITIAL_SCALES.get(
                layer, _SMALL_SCALE if is_embedding else 1
            )
            initial = rng.normal(0, deviation * (kind == "weight"), shape)
            self.weights.append(torch.from_numpy(initial.astype(np.float32)))

    def forward(self, pieces: Pieces) -> Tensor:
        """[state]: the expected reward, from -1 to 1, of the player who moves next.

        Each row of `pieces` is a count, and then that many piece numbers. Only the pieces that
        occur in the batch are encoded.
        """
        weights = dict(zip(self._names, self.weights, strict=True))
        ops = TrainingOps(weights, torch.device("cpu"), half=False)
        pieces, new_numbers = pieces.copy(), np.zeros(self._starts[-1], np.uint16)
        _renumber(pieces, new_numbers)
        used, width = np.flatnonzero(new_numbers), self.architecture.hidden[0]
        by_part = np.split(used, np.searchsorted(used, self._starts[1:-1]))
        embeddings = [torch.zeros(1, width)]
        for start, some, part in zip(self._starts, by_part, self._features, strict=False):
            features = self._features[part].take(some - start, axis=0)
            embeddings.append(encode(ops, part, torch.from_numpy(features), width))
        x: Tensor = _AddEmbeddings.apply(torch.cat(embeddings), pieces)  # type: ignore[no-untyped-call]
        for name, outputs in layers(self.architecture.hidden).items():
            x = ops.linear(ops.relu_(x), name, outputs)
        return x[:, 0].tanh()

    def export(self) -> Export:
        arrays = (weight.detach().numpy().copy() for weight in self.weights)
        return Export(self.rules, self.architecture, dict(zip(self._names, arrays, strict=True)))

    @torch.no_grad()
    def load(self, export: Export, prefix: str = "") -> None:
        for name, weight in zip(self._names, self.weights, strict=True):
            weight.copy_(torch.tensor(export.weights[prefix + name]))


class RoundsNetwork(nn.Module):
    """`RoundNets` in training: one net for states `within` a round of dice, one for its `ends`."""

    def __init__(self, architecture: Architecture, rules: Rules, seed: int) -> None:
        super().__init__()
        self.architecture, self.rules = architecture, rules
        single = Architecture("judge", architecture.hidden)
        self.within = PieceNetwork(single, rules, seed)
        self.ends = PieceNetwork(single, replace(rules, open_hand=False), seed)

    def export(self) -> Export:
        ends = {ENDS + name: weight for name, weight in self.ends.export().weights.items()}
        return Export(self.rules, self.architecture, self.within.export().weights | ends)

    def load(self, export: Export) -> None:
        self.within.load(export)
        self.ends.load(export, ENDS)


@kernel
def _renumber(pieces: Pieces, new_numbers: NDArray[np.uint16]) -> None:
    """Number the pieces in use from 1, in order, and leave the mapping in `new_numbers`."""
    for i in range(len(pieces)):
        for at in range(1, pieces[i, 0] + 1):
            new_numbers[pieces[i, at]] = 1
    count = 0
    for piece in range(len(new_numbers)):
        count += new_numbers[piece]
        new_numbers[piece] *= count
    for i in range(len(pieces)):
        for at in range(1, pieces[i, 0] + 1):
            pieces[i, at] = new_numbers[pieces[i, at]]


@kernel
def _scatter(gradient: Floats, pieces: Pieces, out: Floats) -> None:
    """The backward pass of `add_embeddings`: add each state's gradient to its pieces' rows."""
    for i in range(len(pieces)):
        for at in range(1, pieces[i, 0] + 1):
            piece = pieces[i, at]
            for k in range(out.shape[1]):
                out[piece, k] += gradient[i, k]


class _AddEmbeddings(torch.autograd.Function):
    """An embedding bag. In plain torch on a CPU, it costs more than all the layers after it."""

    @staticmethod
    def forward(ctx: Any, embeddings: Tensor, pieces: Pieces) -> Tensor:
        ctx.pieces, ctx.shape = pieces, embeddings.shape
        out = torch.empty(len(pieces), embeddings.shape[1])
        add_embeddings(embeddings.detach().numpy(), pieces, out.numpy().ravel())
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        out = torch.zeros(ctx.shape)
        _scatter(gradient.contiguous().numpy(), ctx.pieces, out.numpy())
        return out, None
