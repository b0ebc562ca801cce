"""Holds the arrays that the kernels work on. The weights are the torch network's own memory."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence

import numpy as np
import torch

from knucklebones_env.game.jit import kernel
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.memory import LINE, aligned
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import ROWS
from knucklebones_env.networks.model_free import WIRINGS
from knucklebones_env.networks.product import transpose

from ..network import SHARPNESS_UNIT, Network
from .inputs import FIRST_MOVE, Runs, running_sums, through_running_sums
from .passes import BLOCK, Net, Weights, Work


@kernel
def _add_up(pieces: Floats, total: Floats) -> None:
    for k in range(len(total)):
        total[k] = 0
    for piece in range(len(pieces)):
        for k in range(len(total)):
            total[k] += pieces[piece, k]


class CompiledNetwork:
    """For batches in up to `pieces` pieces. Call `prepare` whenever the weights have changed."""

    def __init__(self, network: Network, pieces: int) -> None:
        rules, named = network.rules, network.named
        self._shapes = {name: tuple(weight.shape) for name, weight in named.items()}
        self._values = values = {name: weight.detach().numpy() for name, weight in named.items()}
        weights = self._grouped(values)._replace(
            table=aligned(*values["inputs.weight"].shape), sharpness=aligned(1)
        )
        self.net = Net(
            Runs.of(WIRINGS[network.architecture.kind](rules)),
            weights,
            tuple(aligned(*matrix.shape[::-1]) for matrix in weights.matrices),
            not network.architecture.flat,
            -1 if rules.open_hand else Layout.of(rules).dice.start,
        )
        self._actions, self._threads = rules.actions, threading.local()
        self._ends = np.cumsum([-(-value.size // LINE) * LINE for value in values.values()])
        self._pieces, self._total = aligned(pieces, self._ends[-1]), aligned(self._ends[-1])
        self._gradients = [self._grouped(self._split(piece)) for piece in self._pieces]
        self._summed = self._split(self._total)
        for name, weight in named.items():
            weight.grad = torch.from_numpy(self._summed[name])

    @property
    def work(self) -> Work:
        """The calling thread's own, so that it stays in one core's cache."""
        if not hasattr(self._threads, "work"):
            self._threads.work = self._scratch(self._actions)
        work: Work = self._threads.work
        return work

    def new_gradient(self, piece: int) -> Weights:
        """Zeros, for the gradient of one piece of a batch."""
        self._pieces[piece] = 0
        return self._gradients[piece]

    def prepare(self) -> None:
        net, values = self.net, self._values
        running_sums(values["inputs.weight"], net.wired.continues, net.weights.table)
        net.weights.sharpness[0] = values["sharpness"][0] * SHARPNESS_UNIT
        for matrix, out in zip(net.weights.matrices, net.transposes, strict=True):
            transpose(matrix, out)

    def set_gradients(self, pieces: int, max_norm: float) -> None:
        """Sum the gradients of the first `pieces` into the weights' own, and clip their norm."""
        _add_up(self._pieces[:pieces], self._total)
        through_running_sums(self._summed["inputs.weight"], self.net.wired.continues)
        self._summed["sharpness"][0] *= SHARPNESS_UNIT
        self._total *= min(1, max_norm / (math.sqrt(self._total @ self._total) + 1e-6))

    def _split(self, flat: Floats) -> dict[str, Floats]:
        parts: Sequence[Floats] = np.split(flat, self._ends[:-1])
        pairs = zip(self._shapes.items(), parts, strict=True)
        return {name: part[: math.prod(shape)].reshape(shape) for (name, shape), part in pairs}

    @staticmethod
    def _grouped(arrays: dict[str, Floats]) -> Weights:
        layers = [name.removesuffix(".bias") for name in arrays if name.endswith(".bias")]
        return Weights(
            arrays["inputs.weight"],
            tuple(arrays[f"{layer}.weight"] for layer in layers),
            tuple(arrays[f"{layer}.bias"] for layer in layers),
            arrays["sharpness"],
        )

    def _scratch(self, actions: int) -> Work:
        wired, weights, items = self.net.wired, self.net.weights, BLOCK + actions
        widths = [matrix.shape[1] for matrix in (weights.table, *weights.matrices)]
        vectors = 1 + BLOCK * FIRST_MOVE + items
        return Work(
            np.zeros_like(wired.constants),
            np.zeros((vectors, np.diff(wired.slots).max() + 2), np.int64),
            aligned(vectors, widths[0]),
            aligned(ROWS, widths[0]),
            tuple(aligned(items, width) for width in widths),
            np.zeros((BLOCK + 1, 2), np.int64),
            np.zeros(items, np.int64),
            np.zeros((BLOCK, actions, 2), np.int64),
        )
