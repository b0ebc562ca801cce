"""Data parallelism over threads: a torch network's gradient, summed over shards of a minibatch.

The shards and the order of every sum are fixed, so the results do not depend on the threads.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import torch
from torch import Tensor

from knucklebones_env.game.layout import Floats

from .network import Network
from .own import OwnNetwork

Shard = TypeVar("Shard")
Result = TypeVar("Result")
_DUELS = (slice(0, 1536), slice(1536, None))  # two shards for the duels' encoder


class ParallelMap(Protocol):
    """A `map` over threads, with its results in order, as `Learner.spread` is."""

    def __call__(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], /
    ) -> list[Result]: ...


class Sharded:
    """Runs `network` for several threads. Call `prepare` whenever the weights have changed.

    An `afterstate` network encodes every duel, which costs the same for any batch. So `prepare`
    does that once, all shards read the embeddings, and one backward pass goes through the encoder.
    """

    def __init__(
        self, network: Network | OwnNetwork, parallel_map: ParallelMap, device: torch.device
    ) -> None:
        self._network, self._parallel_map, self._device = network, parallel_map, device
        self.architecture = network.architecture
        self._encoder = network.encoder() if isinstance(network, Network) else []
        shared = {id(weight) for weight in self._encoder}
        self._others = [w for w in network.parameters() if w.requires_grad and id(w) not in shared]
        self._parts: list[Tensor] = []
        self.embeddings: list[Tensor] = []  # every duel's, which all shards share, if any

    def prepare(self) -> None:
        if self._encoder:
            self._parts = self._parallel_map(self._network.encode, _DUELS)  # type: ignore[arg-type]
            self.embeddings = [torch.cat([part.detach() for part in self._parts]).requires_grad_()]

    @torch.no_grad()
    def afterstate_weights(self) -> dict[str, Floats] | None:
        """For NumPy to run, if this is an `afterstate` network on a CPU."""
        if not (
            isinstance(self._network, Network) and self.embeddings and self._device.type == "cpu"
        ):
            return None
        return {
            n: w.detach().numpy() for n, w in self._network.ops(*self.embeddings).weights.items()
        }

    def __call__(self, observations: Floats) -> tuple[Tensor, Tensor]:
        inputs = torch.as_tensor(observations, device=self._device)
        outputs: tuple[Tensor, Tensor] = self._network(inputs, *self.embeddings)
        return outputs

    def backward(
        self, loss_fn: Callable[[Shard], tuple[Tensor, Tensor]], shards: Sequence[Shard]
    ) -> Tensor:
        """Set each weight's `.grad` to the gradient of the sum of the shards' losses.

        `loss_fn` gives one shard's loss and statistics. The result is the sum of the statistics.
        """
        leaves = [*self._others, *self.embeddings]

        def differentiate(shard: Shard) -> tuple[Tensor, ...]:
            loss, statistics = loss_fn(shard)
            return *torch.autograd.grad(loss, leaves, allow_unused=True), statistics

        *gradients, statistics = _summed(self._parallel_map(differentiate, shards))
        if self._encoder:
            d_embeddings = gradients.pop()

            def through_encoder(k: int) -> tuple[Tensor, ...]:
                return torch.autograd.grad(self._parts[k], self._encoder, d_embeddings[_DUELS[k]])

            gradients += _summed(self._parallel_map(through_encoder, range(len(_DUELS))))
        for weight, gradient in zip([*self._others, *self._encoder], gradients, strict=True):
            weight.grad = gradient
        return statistics


def _summed(rows: list[tuple[Tensor, ...]]) -> list[Tensor]:
    return [functools.reduce(torch.add, column) for column in zip(*rows, strict=True)]
