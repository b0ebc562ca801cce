"""Self-play with sb3-contrib's MaskablePPO."""

from __future__ import annotations

from typing import cast

from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger

from knucklebones_env.game.chance import unrelated_seeds
from knucklebones_env.game.observation import Layout

from ..config.schema import Config
from ..policies.policy import NetworkPolicy
from ..vec_env import SelfPlayVecEnv
from .base import Arrays, Learner, under
from .buffer import TurnBuffer
from .pool import Pool

_STATISTICS = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class PpoLearner(Learner):
    """A round is one rollout and its update. A step is one move by the learner."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        ppo = config.ppo
        self._round = ppo.n_envs * ppo.n_steps
        self.require_room(
            self._round * 4 * (Layout.of(self.rules).size + self.rules.actions + 14),
            max(ppo.n_envs, min(2 * ppo.batch_size, self._round)),
            "ppo.n_envs, ppo.n_steps or ppo.batch_size",
        )
        self.pool = Pool(config.opponents, self.rules, ppo.n_envs)
        if config.opponents.snapshots:
            self.pool.add_snapshot(self.network.export())
        self.env = SelfPlayVecEnv(self.pool, self.round_random())
        self.games = self.env.games
        self.games.seed(unrelated_seeds(config.seed, ppo.n_envs))

        # No seed is passed: SB3 would set the global generators, and nothing here draws from them.
        self.model = MaskablePPO(
            NetworkPolicy,
            self.env,
            learning_rate=lambda _: self.learning_rate(self._round),
            n_steps=ppo.n_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.epochs,
            gamma=1.0,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            ent_coef=ppo.entropy,
            vf_coef=ppo.value_weight,
            max_grad_norm=ppo.max_grad_norm,
            rollout_buffer_class=TurnBuffer,
            policy_kwargs={"network": self.network, "optimizer": self.optimizer},
            device=self.device,
        )
        self.model.set_logger(Logger(None, []))
        self.policy = cast(NetworkPolicy, self.model.policy)
        buffer = cast(TurnBuffer, self.model.rollout_buffer)
        buffer.connect(self.env, self.policy, ppo)
        # Left to itself, `learn` makes a callback that holds its own locals. That cycle keeps each
        # rollout's arrays until a full garbage collection, which comes gigabytes later.
        self._callback = ConvertCallback(None)
        self.model.learn(0, self._callback)  # begins the games

    def advance(self) -> dict[str, float]:
        self.env.random = self.policy.random = self.round_random()
        self.model.learn(self._round, self._callback, reset_num_timesteps=False, log_interval=2)
        self.steps += self._round
        opponents = self.config.opponents
        if opponents.snapshots and self.steps % opponents.snapshot_every < self._round:
            self.pool.add_snapshot(self.network.export())
        logged = self.model.logger.name_to_value
        return {name: float(logged[f"train/{name}"]) for name in _STATISTICS}

    def state(self) -> Arrays:
        return super().state() | {f"pool/{name}": a for name, a in self.pool.state().items()}

    def restore(self, steps: int, arrays: Arrays) -> None:
        super().restore(steps, arrays)
        self.pool.restore(under("pool/", arrays), self.network.export())
        self.model._last_obs = self.env.look()
