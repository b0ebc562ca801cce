"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of Shampoo's preconditioner.

For a weight matrix W with gradient G, let L and R hold the eigenvectors of exponential moving
averages of GG' and G'G, where ' is the transpose. A step is

    M = BETA_1 * M + (1 - BETA_1) * G
    S = BETA_2 * S + (1 - BETA_2) * (L'GR)^2
    W -= lr * L clamp(correction * L'MR / (sqrt(S) + EPSILON), -LIMIT, LIMIT) R'

with Adam's bias correction. The clamp is our addition, and there is no weight decay. The state
stores M as `mean`, S as `square`, and L and R as `basis_0` and `basis_1`.

For nets this small its extra work is slight, and it fits values closer than Adam in the same steps.
Torch does not ship it.
"""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

BETA_1 = 0.9  # the decay of the momentum
BETA_2 = 0.99  # of squared gradients, and of covariances
BASIS_INTERVAL = 20  # steps between updates of the eigenbases
EPSILON = 1e-12
LIMIT = 3  # on a step, as a new basis can briefly pair a large mean with a small square
_MAX_SIDE = 2048  # side of a matrix whose eigenbasis is still worth finding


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


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """Update the state of one weight, and give its step before the learning rate."""
    if not state:
        state.update(step=torch.zeros((), dtype=torch.float64))
        state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    step = int(state["step"].add_(1))
    mean, square = state["mean"].lerp_(gradient, 1 - BETA_1), state["square"]
    correction: float = (1 - BETA_2**step) ** 0.5 / (1 - BETA_1**step)
    if gradient.ndim != 2 or max(gradient.shape) > _MAX_SIDE:
        square.lerp_(gradient.square(), 1 - BETA_2)
        plain: Tensor = correction * mean / (square.sqrt() + EPSILON)
        return plain

    if step == 1:
        _update_preconditioner(state, gradient, step)
    left, right = state["basis_0"], state["basis_1"]
    square.lerp_((left.T @ gradient @ right).square_(), 1 - BETA_2)
    rotated = (left.T @ mean @ right).div_(square.sqrt().add_(EPSILON))
    direction: Tensor = left @ rotated.mul_(correction).clamp_(-LIMIT, LIMIT) @ right.T
    if step > 1:
        _update_preconditioner(state, gradient, step)
    return direction


def _update_preconditioner(state: dict[str, Tensor], gradient: Tensor, step: int) -> None:
    """Update the averages of GG' and G'G, and every BASIS_INTERVAL steps their eigenbases."""
    for axis, side in enumerate((gradient, gradient.T)):
        product = side @ side.T
        if step == 1:
            state[f"covariance_{axis}"] = product
            state[f"basis_{axis}"] = torch.eye(len(side), device=side.device)
        state[f"covariance_{axis}"].lerp_(product, 1 - BETA_2)
        if step == 1 or step % BASIS_INTERVAL == 0:
            update_basis(state, axis)


def update_basis(state: dict[str, Tensor], axis: int) -> None:
    """Improve L (axis 0) or R (axis 1) by one step of power iteration and a QR decomposition.

    The directions are sorted by their estimated eigenvalues, and the second moments with them.
    """
    basis = state[f"basis_{axis}"]
    powered = state[f"covariance_{axis}"] @ basis
    eigenvalues = (basis * powered).sum(0)
    order = eigenvalues.argsort(descending=True, stable=True)
    state["square"].copy_(state["square"].index_select(axis, order))
    regularised = powered / (eigenvalues.max() + 1e-30) + 1e-7 * basis
    basis.copy_(torch.linalg.qr(regularised[:, order].cpu()).Q)
