"""The same steps as `Soap`, from the same state, as tasks on bands of each matrix's rows.

For a weight with gradient G, momentum M and eigenbases L and R, a step has three phases:

    AVERAGE   M follows G
    ROTATE    S follows (L'GR)^2, and D = L'MR / sqrt(S)
    DESCEND   W -= rate * L D R', and the covariances follow GG' and G'G
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from torch import Tensor

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.memory import aligned
from knucklebones_env.networks.product import SET, product, transpose

from ..soap import BETA_1, BETA_2, EPSILON, LIMIT, Soap, update_basis
from .tables import Table, flat, matrix, shaped, table_of

BAND = 24  # rows
ADAM, AVERAGE, ROTATE, DESCEND, RIGHT_COVARIANCE = range(5)  # kinds of task
# Places in a weight's table. One that is no matrix has the first four alone.
_W, _G, _M, _S, _D, _G_T, _L, _R, _R_T, _LEFT_COVARIANCE, _RIGHT_COVARIANCE = range(11)
_TINY = np.float32(1e-30)  # a dead unit's averages would sink to subnormals, which can be slow


@kernel
def _follow(average: Floats, value: Floats, beta: float) -> None:
    for k in range(len(average)):
        moved = average[k] + np.float32(1 - beta) * (value[k] - average[k])
        average[k] = 0 if abs(moved) < _TINY else moved


@inlined
def _scaled(square: Floats, k: int, gradient: np.float32, mean: np.float32) -> np.float32:
    square[k] = max(square[k] + np.float32(1 - BETA_2) * (gradient * gradient - square[k]), _TINY)
    return np.float32(mean / (np.sqrt(square[k]) + np.float32(EPSILON)))


@kernel
def soap_task(kind: int, own: Table, start: int, stop: int, scalars: Floats, spare: Table) -> None:
    """One kind of work on those rows. `scalars` is `CompiledSoap.scalars`."""
    clip, correction, rate, none = scalars[0], scalars[1], scalars[2], scalars
    rows, columns = stop - start, own[_W, 2]
    half, out = shaped(spare, 0, rows, columns), shaped(spare, 1, rows, columns)
    outs = flat(out)
    weight, gradient = flat(matrix(own, _W)[start:stop]), flat(matrix(own, _G)[start:stop])
    mean, square = flat(matrix(own, _M)[start:stop]), flat(matrix(own, _S)[start:stop])
    if kind in (ADAM, AVERAGE):
        for k in range(len(gradient)):
            gradient[k] *= clip
        _follow(mean, gradient, BETA_1)
    if kind == ADAM:
        for k in range(len(weight)):
            weight[k] -= correction * rate * _scaled(square, k, gradient[k], mean[k])
    elif kind == AVERAGE:
        transpose(matrix(own, _G), matrix(own, _G_T), start, stop)
    elif kind == ROTATE:
        for source in range(_G, _M + 1):
            product(matrix(own, _L).T[start:stop], matrix(own, source), none, half, SET)
            target = out if source == _G else matrix(own, _D)[start:stop]
            product(half, matrix(own, _R), none, target, SET)
        direction, limit = flat(matrix(own, _D)[start:stop]), np.float32(LIMIT)
        for k in range(len(direction)):
            scaled = correction * _scaled(square, k, outs[k], direction[k])
            direction[k] = min(max(scaled, -limit), limit)
    elif kind == DESCEND:
        product(matrix(own, _L)[start:stop], matrix(own, _D), none, half, SET)
        product(half, matrix(own, _R_T), none, out, SET)
        for k in range(len(weight)):
            weight[k] -= rate * outs[k]
    if kind in (DESCEND, RIGHT_COVARIANCE):
        a, b, c = (_G, _G_T, _LEFT_COVARIANCE) if kind == DESCEND else (_G_T, _G, _RIGHT_COVARIANCE)
        side = own[b, 2]
        product(matrix(own, a)[start:stop], matrix(own, b), none, shaped(spare, 1, rows, side), SET)
        _follow(flat(matrix(own, c)[start:stop]), flat(shaped(spare, 1, rows, side)), BETA_2)


class CompiledSoap(Soap):
    """For weights on a CPU whose gradients stay in the same memory from step to step.

    The first step is an ordinary `step`, which makes the state. For each later one, call `begin`,
    run the tasks of `phases`, and now and then `update_bases`.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, lr)
        self.scalars = aligned(3)  # the gradient's clip factor, Adam's bias correction, the rate
        self._weights: list[Tensor] = self.param_groups[0]["params"]
        self._arrays: list[list[Floats]] = []

    @property
    def steps(self) -> int:
        return int(self.state[self._weights[0]]["step"]) if self.state else 0

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._arrays = []

    def tables(self) -> Ints:
        """[weight, matrix, 3]: each weight's `own` for `soap_task`."""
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
