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
from .inputs import FIRST_MOVE, Runs, running_sums, through_running_sums
from .passes import GatedNet
from .soap import BAND
from .state import INPUTS, LAYERS, SHARPNESS, Net, Work
from .tables import Table, flat, matrix, table_of

_FIRST_WEIGHTS = "inputs.weight", "sharpness"  # INPUTS and SHARPNESS
_TRANSPOSED_ROWS = 32  # by one task


@kernel
def add_shards(shards: Floats, total: Floats, start: int, stop: int) -> None:
    """That stretch of `total` = the sum of the same stretch of each shard's gradient, in order."""
    part = total[start:stop]
    for k in range(len(part)):
        part[k] = 0
    for shard in range(len(shards)):
        term = shards[shard, start:stop]
        for k in range(len(part)):
            part[k] += term[k]


@kernel
def refresh(net: Net, parameters: Table, layer: int, start: int, stop: int) -> None:
    """Update what is derived from those rows of a later layer, or for -1 from the first layer."""
    if layer >= 0:
        weight = matrix(parameters, LAYERS + 2 * layer)
        transpose(weight, matrix(net.transposes, layer), start, stop)
    else:
        running_sums(matrix(parameters, INPUTS), net.wired.continues, matrix(net.weights, INPUTS))
        table = flat(matrix(net.weights, INPUTS))
        for k in range(len(table)):
            table[k] *= net.scales[INPUTS]
        sharpness = matrix(parameters, SHARPNESS)[0, 0] * net.scales[SHARPNESS]
        matrix(net.weights, SHARPNESS)[0, 0] = sharpness


class CompiledNetwork:
    """For minibatches in up to `shards` parts. Call `prepare` after changing the weights."""

    def __init__(self, network: Network, shards: int) -> None:
        rules, named, architecture = network.rules, network.named, network.architecture
        assert isinstance(architecture, ModelFree)
        self._gated, self._actions = isinstance(architecture, Gated), rules.actions
        self._shapes = {name: tuple(weight.shape) for name, weight in named.items()}
        self._ends = np.cumsum([-(-weight.numel() // LINE) * LINE for weight in named.values()])
        self.shards, self.gradient = aligned(shards, self._ends[-1]), aligned(self._ends[-1])
        values, self._summed = self._split(aligned(self._ends[-1])), self._split(self.gradient)
        for name, weight in named.items():
            values[name][:] = weight.detach().numpy()
            weight.data = torch.from_numpy(values[name])
            weight.grad = torch.from_numpy(self._summed[name])

        inputs, _, *later = self._in_order(values)
        derived = [aligned(*inputs.shape), aligned(1)]
        transposes = [aligned(*weight.shape[::-1]) for weight in later[::2]]
        self._kept = values, derived, transposes  # which the tables point into
        self._widths = [len(weight) for weight in later[::2]] + [len(later[-1])]
        self.parameters = table_of(self._in_order(values))
        self.gradients = np.stack([table_of(self._in_order(self._split(s))) for s in self.shards])
        self.net = (GatedNet if self._gated else Net)(
            Runs.of(architecture.wiring(rules)),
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
    def work(self) -> Work:
        """The calling thread's own, so that it stays in one core's cache."""
        if not hasattr(self._threads, "work"):
            self._threads.work, self._threads.kept = self._scratch()
        work: Work = self._threads.work
        return work

    def prepare(self) -> None:
        for arguments in self.refreshes:
            refresh(self.net, self.parameters, *arguments)

    def clip_factor(self, max_norm: float) -> float:
        """Finish the summed `gradient`, and give what would scale its norm to at most that."""
        through_running_sums(self._summed["inputs.weight"], self.net.wired.continues)
        for name, scale in zip(_FIRST_WEIGHTS, self.net.scales, strict=True):
            self._summed[name] *= scale
        return min(1, max_norm / (math.sqrt(self.gradient @ self.gradient) + 1e-6))

    def _split(self, flat: Floats) -> dict[str, Floats]:
        pairs = zip(self._shapes.items(), np.split(flat, self._ends[:-1]), strict=True)
        return {name: part[: math.prod(shape)].reshape(shape) for (name, shape), part in pairs}

    @staticmethod
    def _in_order(arrays: dict[str, Floats]) -> list[Floats]:
        layers = [name.removesuffix(".bias") for name in arrays if name.endswith(".bias")]
        later = [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
        return [arrays[name] for name in (*_FIRST_WEIGHTS, *later)]

    def _scratch(self) -> tuple[Work, list[Floats]]:
        wired, widths, actions = self.net.wired, self._widths, self._actions
        if self._gated:
            games, items = gated.BLOCK, gated.BLOCK * actions
            vectors = gated.FIRST_GAME + games * gated.PER_GAME
        else:
            games, items = relu.BLOCK, relu.BLOCK + actions
            vectors = 1 + games * FIRST_MOVE + items
        layers = [aligned(items, width) for width in widths]
        gates = [aligned(2 * gated.CHUNK, 2 * width) for width in widths[1:-1] if self._gated]
        soap = [aligned(BAND, self.parameters[:, 1:].max()) for _ in range(2)]
        work = Work(
            aligned(games, len(wired.sums)),
            aligned(games, len(wired.constants)),
            np.zeros((vectors, np.diff(wired.slots).max() + 2), np.int64),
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
