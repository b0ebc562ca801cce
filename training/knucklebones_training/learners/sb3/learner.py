"""sb3-contrib's own MaskablePPO, by self-play against snapshots of its past. Gamma is 1.

SB3 knows one seat, so it learns from its own moves alone, and the opponent is part of the
environment. Its library is slow to import, and so is imported only once this learner is made.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import nn

from knucklebones_env.game.observation import Layout
from knucklebones_env.networks.export import Export

from ...config.schema import Config, Count, Section, Share, Steps, Unread, Weight
from ...networks.soap import Soap
from ..base import Learner
from ..ppo.pool import OpponentsConfig, Pool
from ..ppo.settings import STATISTICS


class Sb3Config(Section):
    """The `sb3` section of a config. Its keys mean what those of `ppo` do."""

    n_envs: Annotated[int, Field(ge=2, le=2**22)] = 512
    n_steps: Count = 8
    batch_size: Annotated[int, Field(ge=2, le=2**22)] = 1024
    epochs: Annotated[int, Field(ge=1, le=100)] = 2
    gae_lambda: Share = 0.8
    clip_range: Annotated[float, Field(gt=0, le=1)] = 0.2
    entropy: Weight = 0.01
    value_weight: Weight = 0.5
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5


class PastSelves(OpponentsConfig):
    """The `opponents` section for a learner that has one seat: snapshots alone by default."""

    latest: Weight = 0.0
    snapshots: Weight = 1.0
    snapshot_every: Steps = 32_768


class Sb3(Learner):
    """An iteration is one rollout and its update. A step is one move by the learner."""

    sections: ClassVar = {"sb3": Sb3Config, "opponents": PastSelves}
    networks: ClassVar = {"mlp": [64, 64]}

    @classmethod
    def unread_settings(cls, config: Config) -> Iterator[Unread]:
        yield from config.opponents.unread()
        if config.precision != "float32":
            yield Unread("precision", "SB3 runs in float32. Remove it.", ("algorithm",))

    @classmethod
    def check(cls, config: Config) -> None:
        config.opponents.check()
        if config.opponents.latest:
            raise ValueError(
                "SB3 learns in one seat, so it cannot play both. Set opponents.latest to 0, and "
                "for a recent opponent lower opponents.snapshot_every."
            )
        size, batch = config.sb3.n_envs * config.sb3.n_steps, config.sb3.batch_size
        if size % batch == 1:
            raise ValueError(
                f"a rollout of {size:,} moves leaves a last minibatch of one, whose advantage SB3 "
                "cannot normalise. Make sb3.batch_size divide sb3.n_envs x sb3.n_steps."
            )

    @classmethod
    def track(cls, config: Config) -> str | None:
        return "model-free"

    def __init__(self, config: Config) -> None:
        from sb3_contrib import MaskablePPO
        from stable_baselines3.common.logger import Logger

        from .self_play import PoolEnv

        super().__init__(config)
        sb3, policy = config.sb3, config.policy
        self._rollout_size = sb3.n_envs * sb3.n_steps
        self.require_room(
            self._rollout_size * 8 * (Layout.of(self.rules).size + self.rules.actions + 8),
            max(sb3.n_envs, min(2 * sb3.batch_size, self._rollout_size)),
            "sb3.n_envs, sb3.n_steps or sb3.batch_size",
        )
        self.games = self.make_games(sb3.n_envs)
        self.pool = Pool(config.opponents, self.rules, sb3.n_envs, self.export)
        self._env, self._learning_rate = (
            PoolEnv(self.games, self.pool),
            config.optimizer.learning_rate,
        )
        activation = nn.Tanh if policy.activation == "tanh" else nn.ReLU
        optimizer = Soap if config.optimizer.name == "soap" else torch.optim.Adam
        self._model = MaskablePPO(
            "MlpPolicy",
            self._env,
            learning_rate=lambda _: self._learning_rate,
            n_steps=sb3.n_steps,
            batch_size=min(sb3.batch_size, self._rollout_size),
            n_epochs=sb3.epochs,
            gamma=1.0,
            gae_lambda=sb3.gae_lambda,
            clip_range=sb3.clip_range,
            ent_coef=sb3.entropy,
            vf_coef=sb3.value_weight,
            max_grad_norm=sb3.max_grad_norm,
            policy_kwargs={
                "net_arch": policy.hidden,
                "activation_fn": activation,
                "optimizer_class": optimizer,
            },
            device=self.device,
        )
        self._model.set_logger(Logger(None, []))
        self.network, self.optimizer = self._model.policy, self._model.policy.optimizer

    def advance(self) -> dict[str, float]:
        rng = self._env.rng = self.round_random()
        self.pool.begin_iteration(self.games, self.steps, self._rollout_size, rng)
        self._learning_rate = self.learning_rate(self._rollout_size)
        with _numpy_seeded(int(rng.integers(2**32))):
            self._model.learn(self._rollout_size)
        self.steps += self._rollout_size
        self.replies += self.pool.end_iteration()
        return {name: self._model.logger.name_to_value[f"train/{name}"] for name in STATISTICS}

    def export(self) -> Export:
        from ...sb3.export import as_export

        return as_export(self._model, self.rules, critic=True)


@contextmanager
def _numpy_seeded(seed: int) -> Iterator[None]:
    """SB3 shuffles its minibatches with NumPy's global generator."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002
