"""The few operations that networks are written in, and their NumPy version.

Training supplies a torch version, so an export and the policy that it came from share one
definition. Beyond `Ops`, networks use only what NumPy arrays and torch tensors have in common.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..game.jit import kernel
from ..game.layout import Floats
from .product import dense

Array: TypeAlias = Any  # a NumPy array or a torch tensor
Shape: TypeAlias = tuple[int, ...]


class Ops(Protocol):
    """What a forward pass may call. `NumpyOps` plays, and the trainer's `TorchOps` learns."""

    def weight(self, name: str, shape: Shape) -> Array:
        """The learned array `name`. Asking for it is what declares it."""

    def constant(self, array: NDArray[np.generic]) -> Array:
        """A fixed array. Pass the same object each time, so that a backend can keep its copy."""

    def linear(self, x: Array, name: str, width: int) -> Array:
        """x @ weight + bias on the last axis, by the learned layer `name` of `width` outputs."""

    def fixed_matmul(self, x: Array, matrix: Floats) -> Array:
        """x @ matrix on the last axis, for a matrix that is not learned."""

    def dot(self, x: Array, weight: Array) -> Array:
        """x @ weight on the last axis, for a learned matrix."""

    def detach(self, x: Array) -> Array:
        """Stop the gradient."""

    def sum_embeddings(self, positions: Array, name: str, shape: Shape) -> Array:
        """Look up indices [..., 3] in the embedding table `name`, and give ReLU of their sum."""

    def relu(self, x: Array) -> Array: ...

    def relu_(self, x: Array) -> Array:
        """A quicker `relu`, which may work in place. Never read `x` afterwards."""

    def tanh(self, x: Array) -> Array: ...

    def silu(self, x: Array) -> Array:
        """x * sigmoid(x)."""

    def concat(self, parts: Sequence[Array]) -> Array:
        """Concatenate along the last axis."""

    def to_index(self, x: Array) -> Array:
        """Cast to int64, for use as an index."""


@kernel
def _sum_embeddings(table: Floats, positions: NDArray[np.int64], out: Floats) -> None:
    for i in range(len(positions)):
        a, b, c = positions[i, 0], positions[i, 1], positions[i, 2]
        for k in range(table.shape[1]):
            out[i, k] = max(table[a, k] + table[b, k] + table[c, k], np.float32(0))


def _affine(x: Floats, weight: Floats, bias: Floats) -> Floats:
    flat = np.ascontiguousarray(x.reshape(-1, len(weight)), np.float32)
    out = np.empty((len(flat), len(bias)), np.float32)
    dense(flat, np.ascontiguousarray(weight), bias, out)
    return out.reshape(*x.shape[:-1], len(bias))


class NumpyOps:
    """Runs a network on stored weights. A layer's `.weight` has the shape [inputs, outputs]."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights

    def weight(self, name: str, shape: Shape) -> Array:
        return self._weights[name]

    def constant(self, array: NDArray[np.generic]) -> Array:
        return array

    def linear(self, x: Array, name: str, width: int) -> Array:
        weight = self.weight(f"{name}.weight", (x.shape[-1], width))
        return _affine(x, weight, self.weight(f"{name}.bias", (width,)))

    def fixed_matmul(self, x: Array, matrix: Floats) -> Array:
        return _affine(x, matrix, np.zeros(matrix.shape[1], np.float32))

    def dot(self, x: Array, weight: Array) -> Array:
        return self.fixed_matmul(x, weight)

    def detach(self, x: Array) -> Array:
        return x

    def sum_embeddings(self, positions: Array, name: str, shape: Shape) -> Array:
        flat = np.ascontiguousarray(positions.reshape(-1, 3), np.int64)
        out = np.empty((len(flat), shape[1]), np.float32)
        _sum_embeddings(self.weight(name, shape), flat, out)
        return out.reshape(*positions.shape[:-1], shape[1])

    def relu(self, x: Array) -> Array:
        return np.maximum(x, np.float32(0))

    def relu_(self, x: Array) -> Array:
        return np.maximum(x, np.zeros(x.shape[-1], np.float32), out=x)

    def tanh(self, x: Array) -> Array:
        return np.tanh(x)

    def silu(self, x: Array) -> Array:
        half = x * np.float32(0.5)  # through tanh, which unlike exp cannot overflow
        return half * np.tanh(half) + half

    def concat(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, axis=-1)

    def to_index(self, x: Array) -> Array:
        return x.astype(np.int64)


class ShapeOps(NumpyOps):
    """Runs a network on zeros, to list the weights that it asks for."""

    def __init__(self) -> None:
        self.shapes: dict[str, Shape] = {}

    def weight(self, name: str, shape: Shape) -> Array:
        self.shapes[name] = shape
        return np.zeros(shape, np.float32)
