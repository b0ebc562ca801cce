"""Drives the Numba kernels that stand in for policy.py, rollout.py and update.py on a CPU.

The kernels are in compiled_rollout.py and compiled_update.py, and the network's own forward and
backward passes in networks/compiled/. A whole update is one queue of tasks, which threads work
through without the GIL. `CompiledPolicy._phases` lists them.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.memory import LINE, aligned
from knucklebones_env.networks.kinds.model_free import forecast_size

from ...networks.compiled import tasks
from ...networks.compiled.network import CompiledNetwork
from ...networks.compiled.soap import CompiledSoap
from ...networks.compiled.state import Inputs
from ...networks.network import Network
from ...networks.sharded import ParallelMap
from ...networks.soap import BASIS_INTERVAL
from . import compiled_update as kernels
from .compiled_rollout import predict, self_play
from .policy import Prediction
from .rollout import Rollout, gumbel_noise
from .settings import STATISTICS, PpoConfig, divide
from .update import Batch, advantage_moments

_FULLY_SHARDED = 4096  # samples or games: this many, or more, make all of `ppo.shards`
_WEIGHTS_PER_SUM = 4096  # weights whose gradients one task adds up
_MAX_THREADS = 64


class CompiledPolicy:
    """`TorchPolicy` for a model-free network on a CPU. No result depends on the thread count."""

    def __init__(self, network: Network, ppo: PpoConfig, parallel: ParallelMap) -> None:
        self._parallel, self._rules = parallel, network.rules
        self.shards = functools.partial(
            divide, min_size=_FULLY_SHARDED // ppo.shards, max_shards=ppo.shards
        )
        self._network = CompiledNetwork(network, len(self.shards(2 * ppo.batch_size)))
        self._schedules: dict[tuple[object, ...], Ints] = {}

    def prepare(self) -> None:
        """Call this after any change to the weights but `update`."""
        self._network.prepare()

    def predict(self, observations: Floats, masks: Masks) -> Prediction:
        log_probs, q_values = np.empty((2, *masks.shape[::-1]), np.float32)
        forecasts = np.zeros((*masks.shape, forecast_size(self._rules)), np.float32)
        out = log_probs, q_values, np.empty(len(masks), np.float32), forecasts
        samples, network = np.arange(len(masks)), self._network
        inputs = Inputs(observations, masks, samples[:0], observations)
        predict(network.net, network.work, inputs, samples, out)
        return Prediction(*out)

    def self_play(
        self, games: Games, shard: slice, rng: np.random.Generator, rollout: Rollout
    ) -> None:
        """As rollout.py's `collect`, for a learner that has no opponent but itself."""
        rules, index, network = self._rules, games.all_indices[shard], self._network
        noise = gumbel_noise(rng, (len(rollout.actions), rules.actions, len(index)))
        switches, script = (rules.lines, rules.open_hand, rules.betting), np.zeros(0, np.int8)
        self_play(network.net, network.work, games.states, switches, script, index, noise, rollout)

    def update(
        self,
        optimizer: torch.optim.Optimizer,
        ppo: PpoConfig,
        batch: Batch,
        minibatches: Sequence[Ints],
    ) -> Floats:
        """As update.py's `update`. Any optimizer but `CompiledSoap` takes its steps in torch."""
        soap = optimizer if isinstance(optimizer, CompiledSoap) else None
        if soap and not soap.steps and len(minibatches) > 1:  # its first step makes its state
            parts = minibatches[:1], minibatches[1:]
            return np.concatenate([self.update(optimizer, ppo, batch, part) for part in parts])
        soap, network = soap if soap and soap.steps else None, self._network
        buffers = kernels.UpdateBuffers(
            batch,
            np.concatenate(minibatches),
            np.array([(*advantage_moments(batch, each), 1 / len(each)) for each in minibatches]),
            tuple(map(float, (ppo.clip_range, ppo.value_weight, ppo.entropy, ppo.consistency))),
            aligned(len(minibatches), len(network.shards), LINE),
            network.shards,
            network.gradients,
            network.gradient,
            network.parameters,
            soap.tables() if soap else np.zeros((0, 0, 3), np.int64),
            soap.scalars if soap else np.zeros(0, np.float32),
        )

        def run_python_task(kind: int, number: int, *_: int) -> None:
            if soap and kind == kernels.UPDATE_BASES:
                soap.update_bases(number)
            elif soap:
                soap.begin(network.clip_factor(ppo.max_grad_norm))
            else:
                network.gradient *= network.clip_factor(ppo.max_grad_norm)
                optimizer.step()

        def run_kernel_tasks(queue: tasks.Queue, claimed: int) -> tuple[int, bool]:
            return kernels.run_tasks(network.net, network.work, buffers, queue, claimed)

        sizes = tuple(map(len, minibatches))
        if (key := (sizes, soap and soap.steps % BASIS_INTERVAL)) not in self._schedules:
            self._schedules[key] = tasks.schedule(self._phases(sizes, soap))
        threads = min(2 * len(self.shards(sizes[0])), _MAX_THREADS)  # more would only wait
        self._parallel(
            tasks.worker(self._schedules[key], run_kernel_tasks, run_python_task), range(threads)
        )
        statistics: Floats = buffers.statistics.sum(axis=1)[:, : len(STATISTICS)]
        return statistics

    def _phases(
        self, sizes: Sequence[int], soap: CompiledSoap | None
    ) -> Iterator[list[tuple[int, ...]]]:
        """An update's tasks, in phases that each wait for the last. For each minibatch:

        1. GRADIENT: each shard's forward pass, loss and backward pass.
        2. ADD_SHARDS: sum the shards' gradients.
        3. OPTIMIZER: find the factor that clips the norm, and step unless `soap` does.
        4. SOAP's own phases.
        5. REFRESH what is derived from the weights, and UPDATE_BASES where that is due.
        """
        network, first, soap_phases = self._network, 0, soap.phases() if soap else []
        starts = range(0, len(network.gradient), _WEIGHTS_PER_SUM)
        for minibatch, size in enumerate(sizes):
            shards = self.shards(size)
            yield [
                (kernels.GRADIENT, number, first + shard.start, first + shard.stop, minibatch)
                for number, shard in enumerate(shards)
            ]
            yield [(kernels.ADD_SHARDS, len(shards), at, at + _WEIGHTS_PER_SUM) for at in starts]
            yield [(kernels.OPTIMIZER,)]
            yield from soap_phases
            last: list[tuple[int, ...]] = [(kernels.REFRESH, *each) for each in network.refreshes]
            if soap and (soap.steps + minibatch + 1) % BASIS_INTERVAL == 0:
                last = [(kernels.UPDATE_BASES, number) for number in soap.matrices()] + last
            yield last
            first += size
