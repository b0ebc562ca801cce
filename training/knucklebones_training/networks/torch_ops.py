"""`Ops`, the operations that architectures are written in, for torch tensors."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from knucklebones_env.game.jit import kernel
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.networks.ops import Shape

_Bits: TypeAlias = NDArray[np.uint16 | np.uint32]
OUTPUT_LAYERS = ("logits", "move_logits", "out", "critic")


class TorchOps:
    """Plain torch, for any device and for tracing."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self.weights, self._device = dict(weights), device
        self._constants: dict[int, tuple[NDArray[np.generic], Tensor]] = {}

    def on(self, weights: Mapping[str, Tensor]) -> Self:
        """The same operations and constants, on other weights."""
        other = copy.copy(self)
        other.weights = dict(weights)
        return other

    def weight(self, name: str, shape: Shape) -> Tensor:
        return self.weights[name]

    def constant(self, array: NDArray[np.generic]) -> Tensor:
        if id(array) not in self._constants:  # the array is kept, so that its id stays its own
            self._constants[id(array)] = array, torch.as_tensor(array, device=self._device)
        return self._constants[id(array)][1]

    def linear(self, x: Tensor, name: str, width: int) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return torch.nn.functional.linear(x, weight.T, bias)

    def sum_embeddings(self, positions: Tensor, name: str, shape: Shape) -> Tensor:
        return torch.relu(self.weights[name][positions].sum(-2))

    def relu(self, x: Tensor) -> Tensor:
        return torch.relu(x)

    def relu_(self, x: Tensor) -> Tensor:
        return torch.relu(x)

    def fixed_matmul(self, x: Tensor, matrix: Floats) -> Tensor:
        return x @ self.constant(matrix)

    def dot(self, x: Tensor, weight: Tensor) -> Tensor:
        return x @ weight

    def detach(self, x: Tensor) -> Tensor:
        return x.detach()

    def tanh(self, x: Tensor) -> Tensor:
        return torch.tanh(x)

    def silu(self, x: Tensor) -> Tensor:
        return torch.nn.functional.silu(x)

    def concat(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), dim=-1)

    def to_index(self, x: Tensor) -> Tensor:
        return x.long()


class TrainingOps(TorchOps):
    """The same results, by the fastest route for training."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device, *, half: bool) -> None:
        super().__init__(weights, device)
        self._half = half

    def linear(self, x: Tensor, name: str, width: int) -> Tensor:
        # Outputs need their precision, and NumPy, which lacks bfloat16, reads them.
        half = self._half and width >= 16 and name not in OUTPUT_LAYERS
        dtype = torch.bfloat16 if half else torch.float32
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        flat = torch.addmm(bias.to(dtype), x.reshape(-1, x.shape[-1]).to(dtype), weight.to(dtype))
        return flat if x.ndim == 2 else flat.reshape(*x.shape[:-1], width)

    def relu_(self, x: Tensor) -> Tensor:
        # In place on a view, autograd would copy the whole base.
        return x.relu_() if x._base is None or not x.requires_grad else x.relu()

    def sum_embeddings(self, positions: Tensor, name: str, shape: Shape) -> Tensor:
        if positions.device.type != "cpu":
            return super().sum_embeddings(positions, name, shape)
        dtype = torch.bfloat16 if self._half else torch.float32
        summed: Tensor = _SumEmbeddings.apply(self.weights[name], positions, dtype)  # type: ignore[no-untyped-call]
        return summed


# These kernels see floats as their bits, shifted down by `drop`: 16 for bfloat16, which NumPy
# lacks, and 0 for float32.
@kernel
def _gather(table: Floats, positions: Ints, drop: int, out: _Bits) -> None:
    """out[i] = relu(the sum of the table's three rows `positions[i]`), rounded to nearest."""
    shift, half_step = np.uint32(drop), np.uint32((1 << drop) >> 1)
    for i in range(len(positions)):
        a, b, c = positions[i, 0], positions[i, 1], positions[i, 2]
        for k in range(table.shape[1]):
            total = np.float32(max(table[a, k] + table[b, k] + table[c, k], np.float32(0)))
            out[i, k] = np.uint32(total.view(np.uint32) + half_step) >> shift


@kernel
def _scatter(gradient: _Bits, summed: _Bits, positions: Ints, drop: int, out: Floats) -> None:
    """The backward pass of `_gather`, whose result was `summed`."""
    shift = np.uint32(drop)
    for i in range(len(positions)):
        for duel in range(3):
            row = positions[i, duel]
            for k in range(out.shape[1]):
                bits = np.uint32(np.uint32(gradient[i, k]) << shift)
                out[row, k] += np.uint32(bits * (summed[i, k] != 0)).view(np.float32)


def _bits(tensor: Tensor) -> _Bits:
    unsigned = torch.uint16 if tensor.dtype == torch.bfloat16 else torch.uint32
    return tensor.detach().contiguous().view(unsigned).numpy().reshape(-1, tensor.shape[-1])


class _SumEmbeddings(torch.autograd.Function):
    """`TorchOps.sum_embeddings`, which in torch on a CPU costs more than all later layers."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, positions: Tensor, dtype: torch.dtype) -> Tensor:
        ctx.positions = positions.reshape(-1, 3).contiguous().numpy()
        ctx.shape, ctx.drop = tuple(table.shape), 32 - 8 * dtype.itemsize
        out = torch.empty((*positions.shape[:-1], table.shape[1]), dtype=dtype)
        _gather(table.detach().numpy(), ctx.positions, ctx.drop, _bits(out))
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        out, summed = np.zeros(ctx.shape, np.float32), _bits(ctx.saved_tensors[0])
        _scatter(_bits(gradient), summed, ctx.positions, ctx.drop, out)
        return torch.from_numpy(out), None, None
