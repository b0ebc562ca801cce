"""PPO with action masks, by self-play against a pool. `Ppo.advance` is the training iteration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from knucklebones_env.errors import InputError
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.observation import Layout
from knucklebones_env.networks.kinds.model_free import Gated, ModelFree
from knucklebones_env.networks.kinds.module import Module

from ...config.schema import Config, Unread
from ...hardware import device_type
from ...networks.compiled.soap import CompiledSoap
from ...networks.network import Network
from ..base import NETWORK_KEYS, Learner
from . import recipe
from .compiled import CompiledPolicy
from .policy import TorchPolicy
from .pool import OpponentsConfig, Pool
from .rollout import Rollout, collect
from .settings import STATISTICS, PpoConfig
from .update import Batch, critic_only, make_batch, update


class Ppo(Learner):
    """An iteration is one rollout of `n_envs` x `n_steps` steps, and the epochs that learn from it.

    A step is one move by the learner. Against itself, that is every move in either seat.
    """

    sections: ClassVar = {"ppo": PpoConfig, "opponents": OpponentsConfig}
    networks: ClassVar = recipe.NETWORKS

    @classmethod
    def default_settings(cls, config: Config) -> dict[str, object]:
        defaults = super().default_settings(config) | recipe.settings(config)
        return defaults | {"opponents.snapshot_every": max(1, config.total_steps // 16)}

    @classmethod
    def unread_settings(cls, config: Config) -> Iterator[Unread]:
        yield from super().unread_settings(config)
        yield from config.opponents.unread()
        ppo, kind, network = config.ppo, config.policy.kind, config.network_class
        if config.precision != "float32" and _is_compiled(config):
            reason = f"the kernels for policy.kind {kind} run in float32. Remove it."
            yield Unread("precision", reason, (*NETWORK_KEYS, "device", "ppo.average_rolls"))
        if ppo.return_weight != 1 and network.optional_critic and network is not Module:
            reason = f"the critic of policy.kind {kind} does not value each action. Remove it."
            yield Unread("ppo.return_weight", reason, NETWORK_KEYS)
        if ppo.shards != PpoConfig.model_fields["shards"].default and not _is_compiled(config):
            reason = "only the CPU's kernels for the model-free networks use it. Remove it."
            yield Unread("ppo.shards", reason, (*NETWORK_KEYS, "device", "ppo.average_rolls"))
        if ppo.consistency and not issubclass(network, Gated):
            reason = "it needs policy.kind gated. Set it to 0."
            yield Unread("ppo.consistency", reason, NETWORK_KEYS)
        if ppo.hindsight and not issubclass(network, ModelFree):
            reason = "it needs policy.kind gated, equivariant or flat. Set it to false."
            yield Unread("ppo.hindsight", reason, NETWORK_KEYS)
        elif ppo.hindsight and ppo.average_rolls:
            reason = "ppo.average_rolls takes its place. Set one of the two to false."
            yield Unread("ppo.hindsight", reason, ("ppo.average_rolls",))
        elif ppo.hindsight and config.rules.open_hand:
            reason = "open hand rolls no single die. Set it to false."
            yield Unread("ppo.hindsight", reason, ("rules.open_hand",))

    @classmethod
    def check(cls, config: Config) -> None:
        config.opponents.check()
        if config.ppo.average_rolls and config.rules.open_hand:
            raise ValueError(
                "ppo.average_rolls needs one die a turn, which open_hand lacks. Set it to false."
            )

    @classmethod
    def track(cls, config: Config) -> str | None:
        generic = not (config.architecture().uses_rules or config.ppo.average_rolls)
        return "model-free" if generic else "planning"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        ppo = config.ppo
        self._rollout_size = ppo.n_envs * ppo.n_steps
        self.require_room(
            self._rollout_size * 4 * (3 * Layout.of(self.rules).size + 40),
            max(ppo.n_envs, min(2 * ppo.batch_size, self._rollout_size)),
            "ppo.n_envs, ppo.n_steps or ppo.batch_size",
        )
        self.network = self.make_network()
        if not self.network.architecture.has_critic:
            raise InputError("PPO needs a critic. Have forward() return logits and values.")
        self.games = self.make_games(ppo.n_envs)
        self.pool = Pool(config.opponents, self.rules, ppo.n_envs, self.network.export)
        # A user's module may keep state as it runs, so it gets whole batches and torch's threads.
        self.spreads = self.device.type == "cpu" and config.network_class is not Module
        self._policy = self._make_policy()
        self.optimizer = self.make_optimizer(self.network.parameters())
        self._rollout = Rollout.empty(self.games, ppo)
        self._shards = self._policy.shards(ppo.n_envs)
        self._prepared = False

    def _make_policy(self) -> TorchPolicy | CompiledPolicy:
        network, ppo = self.network, self.config.ppo
        if _is_compiled(self.config) and isinstance(network, Network):
            return CompiledPolicy(network, ppo, self.spread)
        return TorchPolicy(network, ppo, self.spread, one_shard=not self.spreads)

    def make_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        settings = self.config.optimizer
        if settings.name == "soap" and isinstance(self._policy, CompiledPolicy):
            return CompiledSoap(parameters, settings.learning_rate)
        return super().make_optimizer(parameters)

    def advance(self) -> dict[str, float]:
        ppo, rng = self.config.ppo, self.round_random()
        self.pool.begin_iteration(self.games, self.steps, self._rollout_size, rng)
        if not self._prepared:  # only now, since a resume or start_from sets the weights
            self._policy.prepare()
            self._prepared = True

        self.network.eval()
        self.spread(self._collect, range(len(self._shards)))
        self.replies += self.pool.end_iteration()
        batch = make_batch(self._rollout, ppo)

        self.network.train()
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate(self._rollout_size)
        statistics = self._update(batch, ppo.epochs, rng)
        if ppo.critic_epochs:
            self._update(critic_only(batch), ppo.critic_epochs, rng)

        self.steps += self._rollout_size
        self.searched += self._rollout_size * self._lookahead()
        return dict(zip(STATISTICS, statistics.mean(axis=0).tolist(), strict=True))

    def _collect(self, number: int) -> None:
        """Fill one shard's columns of the rollout. Each shard has its own generator."""
        policy, shard, rng = self._policy, self._shards[number], self.round_random(number + 1)
        if self.pool.latest_only and isinstance(policy, CompiledPolicy):
            policy.self_play(self.games, shard, rng, self._rollout)
        else:
            average = self.config.ppo.average_rolls
            collect(policy, self.games, self.pool, shard, rng, self._rollout, average_rolls=average)

    def _update(self, batch: Batch, epochs: int, rng: np.random.Generator) -> Floats:
        """Run `epochs` of shuffled minibatches. Gives the `STATISTICS` [minibatch, statistic]."""
        policy, ppo = self._policy, self.config.ppo
        # Even minibatches: a last one of a single sample could not normalise its advantages.
        count = max(1, self._rollout_size // ppo.batch_size)
        shuffles = (rng.permutation(self._rollout_size) for _ in range(epochs))
        minibatches = [each for order in shuffles for each in np.array_split(order, count)]
        if isinstance(policy, CompiledPolicy):
            return policy.update(self.optimizer, ppo, batch, minibatches)
        return update(policy, self.optimizer, ppo, batch, minibatches)

    def _lookahead(self) -> int:
        """How many positions beyond the game's own are valued for each step, for `searched`."""
        faces = self.rules.faces if self.config.ppo.average_rolls else 1
        return faces * self.network.architecture.lookahead(self.rules) or faces - 1


def _is_compiled(config: Config) -> bool:
    """Whether the update runs in the kernels of compiled.py, and not in torch."""
    on_cpu = device_type(config.device) == "cpu"
    return on_cpu and issubclass(config.network_class, ModelFree) and not config.ppo.average_rolls
