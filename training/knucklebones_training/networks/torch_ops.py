"""The operations that networks are written in, for torch."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from knucklebones_env.game.jit import kernel
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.networks.ops import Shape

OUTPUT_LAYERS = ("logits", "move_logits", "out", "critic")


class TorchOps:
    """Plain torch, for any device and for tracing."""

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self.weights, self._device = dict(weights), device
        self._constants: dict[int, tuple[NDArray[Any], Tensor]] = {}

    def on(self, weights: Mapping[str, Tensor]) -> Self:
        """The same operations and constants, on other weights."""
        other = copy.copy(self)
        other.weights = dict(weights)
        return other

    def weight(self, name: str, shape: Shape) -> Tensor:
        return self.weights[name]

    def constant(self, array: NDArray[Any]) -> Tensor:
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

    def times(self, x: Tensor, matrix: Floats) -> Tensor:
        return x @ self.constant(matrix)

    def dot(self, x: Tensor, weight: Tensor) -> Tensor:
        return x @ weight

    def detach(self, x: Tensor) -> Tensor:
        return x.detach()

    def tanh(self, x: Tensor) -> Tensor:
        return torch.tanh(x)

    def silu(self, x: Tensor) -> Tensor:
        return torch.nn.functional.silu(x)

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), dim=-1)

    def whole(self, x: Tensor) -> Tensor:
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

    def relu(self, x: Tensor) -> Tensor:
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
def _gather(table: Floats, positions: Ints, drop: int, out: NDArray[Any]) -> None:
    shift, half_step = np.uint32(drop), np.uint32((1 << drop) >> 1)
    for i in range(len(positions)):
        a, b, c = positions[i, 0], positions[i, 1], positions[i, 2]
        for k in range(table.shape[1]):
            total = np.float32(max(table[a, k] + table[b, k] + table[c, k], np.float32(0)))
            out[i, k] = np.uint32(total.view(np.uint32) + half_step) >> shift


@kernel
def _scatter(
    gradient: NDArray[Any], summed: NDArray[Any], positions: Ints, drop: int, out: Floats
) -> None:
    shift = np.uint32(drop)
    for i in range(len(positions)):
        for duel in range(3):
            row = positions[i, duel]
            for k in range(out.shape[1]):
                bits = np.uint32(np.uint32(gradient[i, k]) << shift)
                out[row, k] += np.uint32(bits * (summed[i, k] != 0)).view(np.float32)


def _bits(tensor: Tensor) -> NDArray[Any]:
    whole = torch.uint16 if tensor.dtype == torch.bfloat16 else torch.uint32
    return tensor.detach().contiguous().view(whole).numpy().reshape(-1, tensor.shape[-1])


class _SumEmbeddings(torch.autograd.Function):
    """In plain torch on a CPU, this look-up costs more than all the layers after it."""

    @staticmethod
    def forward(context: Any, table: Tensor, positions: Tensor, dtype: torch.dtype) -> Tensor:
        context.positions = positions.reshape(-1, 3).contiguous().numpy()
        context.shape, context.drop = tuple(table.shape), 32 - 8 * dtype.itemsize
        out = torch.empty((*positions.shape[:-1], table.shape[1]), dtype=dtype)
        _gather(table.detach().numpy(), context.positions, context.drop, _bits(out))
        context.save_for_backward(out)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        out, summed = np.zeros(context.shape, np.float32), _bits(context.saved_tensors[0])
        _scatter(_bits(gradient), summed, context.positions, context.drop, out)
        return torch.from_numpy(out), None, None
