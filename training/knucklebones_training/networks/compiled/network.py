"""Holds the arrays that the kernels work on. The weights are the torch network's own memory."""

from __future__ import annotations

import math
import threading

import numpy as np
import torch

from knucklebones_env.game.jit import kernel
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.memory import LINE, aligned
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import ROWS
from knucklebones_env.networks.kinds.model_free import Gated, ModelFree
from knucklebones_env.networks.product import transpose

from ..network import Network
from . import gated, relu
from .inputs import FIRST_MOVE, Thermometers, prefix_sums, prefix_sums_backward
from .passes import GatedNet
from .soap import BAND
from .state import INPUTS, LAYERS, SHARPNESS, Net, Workspace
from .tables import MatrixTable, flat, matrix, table_of

_FIRST_WEIGHTS = "inputs.weight", "sharpness"  # INPUTS and SHARPNESS
_TRANSPOSED_ROWS = 32  # by one task


@kernel
def add_shards(shards: Floats, total: Floats, start: int, stop: int) -> None:
    """total[start:stop] = the sum of the shards' gradients there, always in the same order."""
    part = total[start:stop]
    for k in range(len(part)):
        part[k] = 0
    for shard in range(len(shards)):
        term = shards[shard, start:stop]
        for k in range(len(part)):
            part[k] += term[k]


@kernel
def refresh(net: Net, parameters: MatrixTable, layer: int, start: int, stop: int) -> None:
    """Recompute part of `net` from the parameters, after they have changed.

    That is the transpose of those rows of a later layer's matrix. For layer -1 it is the first
    layer's prefix sums and the sharpness, each times its `weight_scales`.
    """
    if layer >= 0:
        weight = matrix(parameters, LAYERS + 2 * layer)
        transpose(weight, matrix(net.transposes, layer), start, stop)
    else:
        prefix_sums(
            matrix(parameters, INPUTS), net.thermometers.continues, matrix(net.weights, INPUTS)
        )
        table = flat(matrix(net.weights, INPUTS))
        for k in range(len(table)):
            table[k] *= net.scales[INPUTS]
        sharpness = matrix(parameters, SHARPNESS)[0, 0] * net.scales[SHARPNESS]
        matrix(net.weights, SHARPNESS)[0, 0] = sharpness


class CompiledNetwork:
    """A model-free `Network`, laid out for the kernels.

    It moves the weights and their `.grad` into flat buffers, which torch and the kernels then
    share. It also keeps a gradient for each of up to `shards` shards of a minibatch. Call `prepare`
    after changing the weights.
    """

    def __init__(self, network: Network, shards: int) -> None:
        rules, named, architecture = network.rules, network.named, network.architecture
        assert isinstance(architecture, ModelFree)
        self._gated, self._actions = isinstance(architecture, Gated), rules.actions
        self._shapes = {name: tuple(weight.shape) for name, weight in named.items()}
        self._ends = np.cumsum([-(-weight.numel() // LINE) * LINE for weight in named.values()])
        self.shards, self.gradient = aligned(shards, self._ends[-1]), aligned(self._ends[-1])
        values, self._named_gradients = (
            self._split(aligned(self._ends[-1])),
            self._split(self.gradient),
        )
        for name, weight in named.items():
            values[name][:] = weight.detach().numpy()
            weight.data = torch.from_numpy(values[name])
            weight.grad = torch.from_numpy(self._named_gradients[name])

        inputs, _, *later = self._in_order(values)
        derived = [aligned(*inputs.shape), aligned(1)]
        transposes = [aligned(*weight.shape[::-1]) for weight in later[::2]]
        self._keep_alive = values, derived, transposes  # which the tables point into
        self._widths = [len(weight) for weight in later[::2]] + [len(later[-1])]
        self.parameters = table_of(self._in_order(values))
        self.gradients = np.stack([table_of(self._in_order(self._split(s))) for s in self.shards])
        self.net = (GatedNet if self._gated else Net)(
            Thermometers.of(architecture.wiring(rules)),
            table_of([*derived, *later]),
            table_of(transposes),
            np.array([architecture.weight_scales.get(n, 1) for n in _FIRST_WEIGHTS], np.float32),
            not architecture.flat,
            -1 if rules.open_hand else Layout.of(rules).dice.start,
        )
        self.refreshes = [(-1, 0, 0)] + [
            (layer, start, min(start + _TRANSPOSED_ROWS, rows))
            for layer, rows in enumerate(self._widths[:-1])
            for start in range(0, rows, _TRANSPOSED_ROWS)
        ]
        self._threads = threading.local()

    @property
    def work(self) -> Workspace:
        """The calling thread's own workspace, so that it stays in one core's cache."""
        if not hasattr(self._threads, "work"):
            self._threads.work, self._threads.keep_alive = self._new_workspace()
        work: Workspace = self._threads.work
        return work

    def prepare(self) -> None:
        for arguments in self.refreshes:
            refresh(self.net, self.parameters, *arguments)

    def clip_factor(self, max_norm: float) -> float:
        """Finish the backward pass, and give the factor that `clip_grad_norm_` would apply.

        The kernels differentiate with respect to `net`. This takes `gradient` back through
        `refresh`, in place, so call it exactly once for each step.
        """
        prefix_sums_backward(
            self._named_gradients["inputs.weight"], self.net.thermometers.continues
        )
        for name, scale in zip(_FIRST_WEIGHTS, self.net.scales, strict=True):
            self._named_gradients[name] *= scale
        return min(1, max_norm / (math.sqrt(self.gradient @ self.gradient) + 1e-6))

    def _split(self, flat: Floats) -> dict[str, Floats]:
        pairs = zip(self._shapes.items(), np.split(flat, self._ends[:-1]), strict=True)
        return {name: part[: math.prod(shape)].reshape(shape) for (name, shape), part in pairs}

    @staticmethod
    def _in_order(arrays: dict[str, Floats]) -> list[Floats]:
        layers = [name.removesuffix(".bias") for name in arrays if name.endswith(".bias")]
        later = [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
        return [arrays[name] for name in (*_FIRST_WEIGHTS, *later)]

    def _new_workspace(self) -> tuple[Workspace, list[Floats]]:
        thermometers, widths, actions = self.net.thermometers, self._widths, self._actions
        if self._gated:
            games, items = gated.BLOCK, gated.BLOCK * actions
            vectors = gated.FIRST_GAME + games * gated.PER_GAME
        else:
            games, items = relu.BLOCK, relu.BLOCK + actions
            vectors = 1 + games * FIRST_MOVE + items
        layers = [aligned(items, width) for width in widths]
        gates = [aligned(2 * gated.CHUNK, 2 * width) for width in widths[1:-1] if self._gated]
        soap = [aligned(BAND, self.parameters[:, 1:].max()) for _ in range(2)]
        work = Workspace(
            aligned(games, len(thermometers.sums)),
            aligned(games, len(thermometers.constants)),
            np.zeros((vectors, np.diff(thermometers.slots).max() + 2), np.int64),
            aligned(vectors, widths[0]),
            aligned(ROWS, widths[0]),
            table_of(layers),
            table_of(gates),
            layers[-1],
            np.zeros((games + 1, 2), np.int64),
            np.zeros(items, np.int64),
            np.zeros((games, actions, 2), np.int64),
            aligned(3, actions),
            table_of(soap),
        )
        return work, [*layers, *gates, *soap]
