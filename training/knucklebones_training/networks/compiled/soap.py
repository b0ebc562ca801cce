"""The same steps as `Soap`, from the same state, with a kernel call for each weight."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.memory import aligned
from knucklebones_env.networks.product import SET, product, transpose

from ..divided import Spread
from ..soap import EPSILON, LIMIT, MEMORY, MOMENTUM, TURN_EVERY, Soap, turn

_TINY = np.float32(1e-30)  # a dead unit's averages would sink to subnormals, which can be slow


class _Moments(NamedTuple):
    """Flat views of a weight, its gradient and its state."""

    weight: Floats
    gradient: Floats
    mean: Floats
    square: Floats
    step: NDArray[np.float64]


class _Matrix(NamedTuple):
    gradient: Floats
    mean: Floats
    bases: tuple[Floats, Floats, Floats]  # left, right, and the right one's transpose
    spare: tuple[Floats, Floats, Floats]  # of the weight's shape
    flipped: Floats  # of its transpose's
    products: tuple[Floats, Floats]  # of the covariances'
    flat: tuple[Floats, ...]  # views of the last two spares, the covariances and the products


@kernel
def _follow(average: Floats, value: Floats, memory: float) -> None:
    for k in range(len(average)):
        moved = average[k] + np.float32(1 - memory) * (value[k] - average[k])
        average[k] = 0 if abs(moved) < _TINY else moved


@inlined
def _begin(moments: _Moments) -> np.float32:
    """Count the step and update the mean. Gives Adam's correction for the averages' start at 0."""
    moments.step[0] += 1
    _follow(moments.mean, moments.gradient, MOMENTUM)
    return np.float32((1 - MEMORY ** moments.step[0]) ** 0.5 / (1 - MOMENTUM ** moments.step[0]))


@inlined
def _scaled(square: Floats, k: int, gradient: np.float32, mean: np.float32) -> np.float32:
    square[k] = max(square[k] + np.float32(1 - MEMORY) * (gradient * gradient - square[k]), _TINY)
    return np.float32(mean / (np.sqrt(square[k]) + np.float32(EPSILON)))


@kernel
def _adam_step(moments: _Moments, rate: float) -> None:
    weight, gradient, mean, square, _ = moments
    size = _begin(moments) * np.float32(rate)
    for k in range(len(weight)):
        weight[k] -= size * _scaled(square, k, gradient[k], mean[k])


@kernel
def _soap_step(moments: _Moments, matrix: _Matrix, rate: float) -> None:
    correction, limit, none = _begin(moments), np.float32(LIMIT), moments.mean
    (left, right, right_back), (half, gradient, mean) = matrix.bases, matrix.spare
    for given, turned in ((matrix.gradient, gradient), (matrix.mean, mean)):
        product(left.T, given, none, half, SET)
        product(half, right, none, turned, SET)
    gradients, means, weight = matrix.flat[0], matrix.flat[1], moments.weight
    for k in range(len(means)):
        scaled = correction * _scaled(moments.square, k, gradients[k], means[k])
        means[k] = min(max(scaled, -limit), limit)
    product(left, mean, none, half, SET)
    product(half, right_back, none, mean, SET)
    for k in range(len(weight)):
        weight[k] -= np.float32(rate) * means[k]

    transpose(matrix.gradient, matrix.flipped)
    product(matrix.gradient, matrix.flipped, none, matrix.products[0], SET)
    product(matrix.flipped, matrix.gradient, none, matrix.products[1], SET)
    for axis in range(2):
        _follow(matrix.flat[2 + axis], matrix.flat[4 + axis], MEMORY)


class CompiledSoap(Soap):
    """For weights on a CPU whose gradients stay in the same memory from step to step."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, spread: Spread) -> None:
        super().__init__(parameters, lr)
        self._spread = spread
        self._jobs: list[tuple[dict[str, Any], _Moments, _Matrix]] = []
        self._vectors: list[_Moments] = []

    def update(self) -> None:
        """`step`, without the hooks that torch wraps that in."""
        if not self.state:
            self.step()  # which makes the state
            return
        if not (self._jobs or self._vectors):
            self._take_views()
        self._spread(self._move, range(len(self._jobs) + 1))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._jobs, self._vectors = [], []

    def _move(self, number: int) -> None:
        rate = float(self.param_groups[0]["lr"])
        if number == len(self._jobs):
            for moments in self._vectors:
                _adam_step(moments, rate)
            return
        state, moments, matrix = self._jobs[number]
        _soap_step(moments, matrix, rate)
        if moments.step[0] % TURN_EVERY == 0:
            for axis in range(2):
                turn(state, axis)
            transpose(*matrix.bases[1:])

    def _take_views(self) -> None:
        for weight in sorted(self.param_groups[0]["params"], key=torch.numel, reverse=True):
            state = self.state[weight]
            views = {name: tensor.numpy() for name, tensor in state.items()}
            parts = weight.detach().numpy(), weight.grad.numpy(), views["mean"], views["square"]
            moments = _Moments._make(part.reshape(-1) for part in (*parts, views["step"]))
            if "basis_0" not in state:
                self._vectors.append(moments)
                continue
            rows, columns = shape = weight.shape
            spare = aligned(*shape), aligned(*shape), aligned(*shape)
            products = aligned(rows, rows), aligned(columns, columns)
            flat = *spare[1:], views["covariance_0"], views["covariance_1"], *products
            matrix = _Matrix(
                weight.grad.numpy(),
                views["mean"],
                (views["basis_0"], views["basis_1"], views["basis_1"].T.copy()),
                spare,
                aligned(columns, rows),
                products,
                tuple(each.reshape(-1) for each in flat),
            )
            self._jobs.append((state, moments, matrix))
