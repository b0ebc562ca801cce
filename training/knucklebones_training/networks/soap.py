"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each layer's gradients.

For a weight with gradient G and momentum M, let L and R hold the eigenvectors of running averages
of GG' and G'G. Adam's second moment S follows (L'GR)^2, and the step is L (L'MR / sqrt(S)) R'.

For nets this small its extra work is slight, and it fits values closer than Adam in the same steps.
Torch does not ship it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETA_1 = 0.9  # the decay of the momentum
BETA_2 = 0.99  # of squared gradients, and of covariances
BASIS_INTERVAL = 20  # steps between updates of the eigenbases
EPSILON = 1e-12
LIMIT = 3  # on a step, as a new basis can briefly pair a large mean with a small square
_LONGEST = 2048  # side of a matrix whose eigenbasis is still worth finding


class Soap(torch.optim.Optimizer):
    """Weights that are not matrices, or are very large ones, get plain Adam."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = _direction(self.state[weight], weight.grad)
                    weight.sub_(direction * group["lr"])


def _direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    if not state:
        state.update(step=torch.zeros((), dtype=torch.float64))
        state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    step = int(state["step"].add_(1))
    mean, square = state["mean"].lerp_(gradient, 1 - BETA_1), state["square"]
    correction: float = (1 - BETA_2**step) ** 0.5 / (1 - BETA_1**step)
    if gradient.ndim != 2 or max(gradient.shape) > _LONGEST:
        square.lerp_(gradient.square(), 1 - BETA_2)
        plain: Tensor = correction * mean / (square.sqrt() + EPSILON)
        return plain

    if step == 1:
        _track(state, gradient, step)
    left, right = state["basis_0"], state["basis_1"]
    square.lerp_((left.T @ gradient @ right).square_(), 1 - BETA_2)
    rotated = (left.T @ mean @ right).div_(square.sqrt().add_(EPSILON))
    direction: Tensor = left @ rotated.mul_(correction).clamp_(-LIMIT, LIMIT) @ right.T
    if step > 1:
        _track(state, gradient, step)
    return direction


def _track(state: dict[str, Any], gradient: Tensor, step: int) -> None:
    """Follow the gradient's covariance along each axis, and now and then its eigenvectors."""
    for axis, side in enumerate((gradient, gradient.T)):
        product = side @ side.T
        if step == 1:
            state[f"covariance_{axis}"] = product
            state[f"basis_{axis}"] = torch.eye(len(side), device=side.device)
        state[f"covariance_{axis}"].lerp_(product, 1 - BETA_2)
        if step == 1 or step % BASIS_INTERVAL == 0:
            update_basis(state, axis)


def update_basis(state: dict[str, Any], axis: int) -> None:
    """One step of subspace iteration. The second moments are reordered with their directions."""
    basis = state[f"basis_{axis}"]
    stretched = state[f"covariance_{axis}"] @ basis
    strength = (basis * stretched).sum(0)
    order = strength.argsort(descending=True, stable=True)
    state["square"].copy_(state["square"].index_select(axis, order))
    steadied = stretched / (strength.max() + 1e-30) + 1e-7 * basis
    basis.copy_(torch.linalg.qr(steadied[:, order].cpu()).Q)
