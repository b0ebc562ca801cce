"""`Soap.step` as tasks for threads, each on a band of one matrix's rows. The state is the same.

For a weight W with gradient G, momentum M, second moment S and eigenbases L and R, the lines of
networks/soap.py's `_direction` fall into three phases. ema(X, Y) moves the average X towards Y.

    AVERAGE            G *= the clip factor, and ema(M, G)
    ROTATE             ema(S, (L'GR)^2), and D = clamp(correction * L'MR / (sqrt(S) + EPSILON))
    DESCEND            W -= lr * L D R', and ema(left covariance, GG')
    RIGHT_COVARIANCE   ema(right covariance, G'G), in the same phase as DESCEND

A weight without eigenbases takes a plain Adam step, in tasks of the kind ADAM.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from torch import Tensor
from torch.optim.optimizer import StateDict

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.memory import aligned
from knucklebones_env.networks.product import SET, product, transpose

from ..soap import BETA_1, BETA_2, EPSILON, LIMIT, Soap, update_basis
from .tables import MatrixTable, flat, matrix, shaped, table_of

BAND = 24  # rows
ADAM, AVERAGE, ROTATE, DESCEND, RIGHT_COVARIANCE = range(5)  # kinds of task
# Indices into a weight's table. One without eigenbases has the first four alone.
_W, _G, _M, _S, _D, _G_T, _L, _R, _R_T, _LEFT_COVARIANCE, _RIGHT_COVARIANCE = range(11)
_TINY = np.float32(1e-30)  # a dead unit's averages would sink to subnormals, which can be slow


@kernel
def _ema(average: Floats, value: Floats, beta: float) -> None:
    for k in range(len(average)):
        moved = average[k] + np.float32(1 - beta) * (value[k] - average[k])
        average[k] = 0 if abs(moved) < _TINY else moved


@inlined
def _adam_direction(square: Floats, k: int, gradient: np.float32, mean: np.float32) -> np.float32:
    """Update the second moment `square[k]`, and give mean / (sqrt(square[k]) + EPSILON)."""
    square[k] = max(square[k] + np.float32(1 - BETA_2) * (gradient * gradient - square[k]), _TINY)
    return np.float32(mean / (np.sqrt(square[k]) + np.float32(EPSILON)))


@kernel
def soap_task(
    kind: int, matrices: MatrixTable, start: int, stop: int, scalars: Floats, scratch: MatrixTable
) -> None:
    """One task, on rows `start` to `stop` of one weight. `scalars` is `CompiledSoap.scalars`."""
    clip, correction, lr, no_bias = scalars[0], scalars[1], scalars[2], scalars
    rows, columns = stop - start, matrices[_W, 2]
    half, out = shaped(scratch, 0, rows, columns), shaped(scratch, 1, rows, columns)
    outs = flat(out)
    weight, gradient = (
        flat(matrix(matrices, _W)[start:stop]),
        flat(matrix(matrices, _G)[start:stop]),
    )
    mean, square = flat(matrix(matrices, _M)[start:stop]), flat(matrix(matrices, _S)[start:stop])
    if kind in (ADAM, AVERAGE):
        for k in range(len(gradient)):
            gradient[k] *= clip
        _ema(mean, gradient, BETA_1)
    if kind == ADAM:
        for k in range(len(weight)):
            weight[k] -= correction * lr * _adam_direction(square, k, gradient[k], mean[k])
    elif kind == AVERAGE:
        transpose(matrix(matrices, _G), matrix(matrices, _G_T), start, stop)
    elif kind == ROTATE:
        for source in range(_G, _M + 1):
            product(
                matrix(matrices, _L).T[start:stop], matrix(matrices, source), no_bias, half, SET
            )
            target = out if source == _G else matrix(matrices, _D)[start:stop]
            product(half, matrix(matrices, _R), no_bias, target, SET)
        direction, limit = flat(matrix(matrices, _D)[start:stop]), np.float32(LIMIT)
        for k in range(len(direction)):
            scaled = correction * _adam_direction(square, k, outs[k], direction[k])
            direction[k] = min(max(scaled, -limit), limit)
    elif kind == DESCEND:
        product(matrix(matrices, _L)[start:stop], matrix(matrices, _D), no_bias, half, SET)
        product(half, matrix(matrices, _R_T), no_bias, out, SET)
        for k in range(len(weight)):
            weight[k] -= lr * outs[k]
    if kind in (DESCEND, RIGHT_COVARIANCE):
        a, b, c = (_G, _G_T, _LEFT_COVARIANCE) if kind == DESCEND else (_G_T, _G, _RIGHT_COVARIANCE)
        side = matrices[b, 2]
        product(
            matrix(matrices, a)[start:stop],
            matrix(matrices, b),
            no_bias,
            shaped(scratch, 1, rows, side),
            SET,
        )
        _ema(flat(matrix(matrices, c)[start:stop]), flat(shaped(scratch, 1, rows, side)), BETA_2)


class CompiledSoap(Soap):
    """For weights on a CPU whose gradients stay in the same memory from step to step.

    The first step is an ordinary `step`, which makes the state. For each later one, call `begin`,
    run the tasks of `phases`, and now and then `update_bases`.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, lr)
        self.scalars = aligned(3)  # the gradient's clip factor, Adam's bias correction, and lr
        self._weights: list[Tensor] = self.param_groups[0]["params"]
        self._arrays: list[list[Floats]] = []

    @property
    def steps(self) -> int:
        return int(self.state[self._weights[0]]["step"]) if self.state else 0

    def load_state_dict(self, state_dict: StateDict) -> None:
        super().load_state_dict(state_dict)
        self._arrays = []

    def tables(self) -> Ints:
        """[weight, matrix, 3]: each weight's `matrices` for `soap_task`."""
        if not self._arrays:
            self._arrays = [self._views(weight) for weight in self._weights]
            self._steps = [self.state[weight]["step"].numpy() for weight in self._weights]
            self._tables = np.zeros((len(self._weights), _RIGHT_COVARIANCE + 1, 3), np.int64)
            for table, arrays in zip(self._tables, self._arrays, strict=True):
                table[: len(arrays)] = table_of(arrays)
        return self._tables

    def matrices(self) -> list[int]:
        """The numbers of the weights that have eigenbases, largest first."""
        tables = self.tables()
        return sorted(np.flatnonzero(tables[:, _L, 0]), key=lambda n: -tables[n, _W, 1:].prod())

    def phases(self) -> list[list[tuple[int, ...]]]:
        """A step's tasks, each a kind, a weight's number, and the start and stop of its rows."""
        tables, matrices = self.tables(), self.matrices()
        others = [number for number in range(len(tables)) if number not in matrices]

        def bands(kind: int, numbers: list[int], of: int = _W) -> list[tuple[int, ...]]:
            return [
                (kind, number, start, min(start + BAND, tables[number, of, 1]))
                for number in numbers
                for start in range(0, tables[number, of, 1], BAND)
            ]

        return [
            bands(AVERAGE, matrices) + bands(ADAM, others),
            bands(ROTATE, matrices),
            bands(DESCEND, matrices) + bands(RIGHT_COVARIANCE, matrices, _G_T),
        ]

    def begin(self, clip_factor: float) -> None:
        """Count a step, and set the `scalars` that its tasks read."""
        step = float(self._steps[0]) + 1
        for each in self._steps:
            each.fill(step)
        correction = (1 - BETA_2**step) ** 0.5 / (1 - BETA_1**step)
        self.scalars[:] = clip_factor, correction, self.param_groups[0]["lr"]

    def update_bases(self, number: int) -> None:
        for axis in range(2):
            update_basis(self.state[self._weights[number]], axis)
        self._arrays[number][_R_T][:] = self._arrays[number][_R].T

    def _views(self, weight: Tensor) -> list[Floats]:
        state = {name: tensor.numpy() for name, tensor in self.state[weight].items()}
        assert weight.grad is not None
        arrays = [weight.detach().numpy(), weight.grad.numpy(), state["mean"], state["square"]]
        if "basis_0" in state:
            right = state["basis_1"]
            arrays += [aligned(*weight.shape), aligned(*weight.shape[::-1])]
            arrays += [state["basis_0"], right, aligned(*right.shape)]
            arrays += [state["covariance_0"], state["covariance_1"]]
            arrays[_R_T][:] = right.T
        return arrays
