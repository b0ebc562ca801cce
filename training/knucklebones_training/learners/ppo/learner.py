"""PPO with action masks, by self-play against a pool. Gamma is 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from knucklebones_env.errors import InputError
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.observation import Layout
from knucklebones_env.networks.model_free import WIRINGS

from ...config.schema import Config, Unread
from ...networks.compiled.soap import CompiledSoap
from ...networks.network import Network
from ..base import NETWORK_KEYS, Learner
from . import recipe
from .autograd import Autograd
from .compiled import Compiled
from .pool import OpponentsConfig, Pool
from .rollout import Rollout, Samples
from .settings import STATISTICS, PpoConfig


class Ppo(Learner):
    """A round is one rollout and its update. A step is one move by the learner."""

    sections: ClassVar = {"ppo": PpoConfig, "opponents": OpponentsConfig}
    networks: ClassVar = recipe.NETWORKS

    @classmethod
    def default_settings(cls, config: Config) -> dict[str, Any]:
        defaults = super().default_settings(config) | recipe.sizes(config.total_steps)
        if config.policy.kind in recipe.RECIPE_KINDS:
            defaults |= recipe.RECIPE
        return defaults | {"opponents.snapshot_every": max(1, config.total_steps // 16)}

    @classmethod
    def unread_settings(cls, config: Config) -> Iterator[Unread]:
        yield from super().unread_settings(config)
        yield from config.opponents.unread()
        ppo, kind = config.ppo, config.policy.kind
        if config.precision != "float32" and _is_compiled(config):
            reason = f"the kernels for policy.kind {kind} run in float32. Remove it."
            yield Unread("precision", reason, (*NETWORK_KEYS, "device", "ppo.average_rolls"))
        if ppo.return_weight != 1 and kind in ("mlp", "rows"):
            reason = f"the critic of policy.kind {kind} does not value each action. Remove it."
            yield Unread("ppo.return_weight", reason, NETWORK_KEYS)
        if ppo.hindsight and kind not in WIRINGS:
            reason = f"it needs policy.kind {' or '.join(WIRINGS)}. Set it to false."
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
        self._round = ppo.n_envs * ppo.n_steps
        self.require_room(
            self._round * 4 * (Layout.of(self.rules).size + self.rules.actions + 21),
            max(ppo.n_envs, min(2 * ppo.batch_size, self._round)),
            "ppo.n_envs, ppo.n_steps or ppo.batch_size",
        )
        self.network = self.make_network()
        if not self.network.architecture.has_critic:
            raise InputError("PPO needs a critic. Have forward() return logits and values.")
        self.games = self.make_games(ppo.n_envs)
        self.pool = Pool(config.opponents, self.rules, ppo.n_envs, self.network.export)
        # A user's module may keep state as it runs, so it gets whole batches and torch's threads.
        self.spreads = self.device.type == "cpu" and config.policy.kind != "module"
        self._engine = self._make_engine()
        self.optimizer = self.make_optimizer(self.network.parameters())
        self._samples = Samples.empty(ppo.n_steps, self.games, hindsight=ppo.hindsight)
        self._rollouts = [
            Rollout(self._engine, self.games, self.pool, k) for k in range(len(self._engine.parts))
        ]
        self._prepared = False

    def _make_engine(self) -> Autograd | Compiled:
        network, ppo = self.network, self.config.ppo
        if _is_compiled(self.config) and isinstance(network, Network):
            return Compiled(network, ppo, self.spread)
        return Autograd(network, ppo, self.spread, whole=not self.spreads)

    def make_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        settings = self.config.optimizer
        if settings.name == "soap" and isinstance(self._engine, Compiled):
            return CompiledSoap(parameters, settings.learning_rate, self.spread)
        return super().make_optimizer(parameters)

    def advance(self) -> dict[str, float]:
        ppo, random = self.config.ppo, self.round_random()
        self.pool.begin_round(self.games, self.steps, self._round, random)
        if not self._prepared:
            self._engine.prepare()
            self._prepared = True

        self.network.eval()
        self.spread(self._collect, range(len(self._rollouts)))
        self.replies += self.pool.end_round()

        self.network.train()
        for group in self.optimizer.param_groups:
            group["lr"] = self.learning_rate(self._round)
        # Even batches: a last one of a single sample could not normalise its advantages.
        count = max(1, self._round // ppo.batch_size)
        samples = Samples._make(a.reshape(self._round, *a.shape[2:]) for a in self._samples)
        statistics = [
            self._learn_from(samples, batch)
            for _ in range(ppo.epochs)
            for batch in np.array_split(random.permutation(self._round), count)
        ]
        self.steps += self._round
        self.searched += self._round * self._looks()
        means = torch.from_numpy(np.stack(statistics)).mean(0)
        return dict(zip(STATISTICS, means.tolist(), strict=True))

    def _collect(self, number: int) -> None:
        ppo = self.config.ppo
        self._rollouts[number].collect(
            self._samples,
            self.round_random(number + 1),
            decay=ppo.gae_lambda,
            return_weight=ppo.return_weight,
            average_rolls=ppo.average_rolls,
        )

    def _learn_from(self, samples: Samples, batch: Ints) -> Floats:
        advantages = samples.advantages[batch]
        scale = float(advantages.mean()), float(advantages.std(ddof=1)) if len(batch) > 1 else 1.0
        return self._engine.learn(self.optimizer, self.config.ppo, samples, batch, scale)

    def _looks(self) -> int:
        """Positions beyond the game's own that are valued for each step."""
        faces = self.rules.faces if self.config.ppo.average_rolls else 1
        return faces * self.rules.actions if self.config.policy.kind == "afterstate" else faces - 1


def _is_compiled(config: Config) -> bool:
    """Whether the update runs in the kernels of compiled.py, and not in torch."""
    on_cpu = config.device in ("auto", "cpu")
    return on_cpu and config.policy.kind in WIRINGS and not config.ppo.average_rolls
