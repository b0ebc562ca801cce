"""A rollout buffer for two players who take turns, which keeps its arrays between rollouts."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

from knucklebones_env.game.options import MAX_FACES
from knucklebones_env.game.state import Floats

from ..config.schema import PpoConfig
from ..policies.policy import NetworkPolicy
from ..vec_env import SelfPlayVecEnv


def lambda_returns(
    rewards: Floats, signs: Floats, taken: Floats, following: Floats, decay: float
) -> Floats:
    """[step, game]: each move's return, for the player who made it. Gamma is 1.

    `taken` is the critic's value for each move, and `following` for the observation after it.
    With one value for an observation and its move, and signs of 0 or 1, this is GAE's return.
    """
    returns = np.empty_like(rewards)
    surprise = np.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        returns[step] = rewards[step] + signs[step] * (following[step] + decay * surprise)
        surprise = returns[step] - taken[step]
    return returns


class TurnBuffer(MaskableRolloutBuffer):
    """Call `connect` before the first rollout."""

    def connect(self, env: SelfPlayVecEnv, policy: NetworkPolicy, config: PpoConfig) -> None:
        self._env, self._policy, self._config = env, policy, config

    def reset(self) -> None:
        if not hasattr(self, "signs"):
            super().reset()
            self.signs, self.before = np.zeros((2, self.buffer_size, self.n_envs), np.float32)
        self.pos, self.full = 0, False

    def add(self, *args: Any, action_masks: np.ndarray | None = None, **kwargs: Any) -> None:
        observations, actions, rewards, starts, values, log_chances = args
        self.signs[self.pos], self.before[self.pos] = self._env.signs, values[:, 0].cpu().numpy()
        taken = values[:, 1]
        super().add(
            observations, actions, rewards, starts, taken, log_chances, action_masks=action_masks
        )

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        last = self._env.look(), self._env.action_masks()
        if self._config.average_rolls:
            later = zip(self.observations[1:], self.action_masks[1:], strict=True)
            following = [self._before_roll(*seen) for seen in (*later, last)]
        else:
            following = [*self.before[1:], self._value(*last)]
        self.returns = lambda_returns(
            self.rewards, self.signs, self.values, np.array(following), self.gae_lambda
        )
        # What the critic expects the action to gain, and a share of what then happened.
        self.advantages = self.values - self.before
        self.advantages += self._config.return_weight * (self.returns - self.values)

    def _value(self, observations: Floats, masks: np.ndarray) -> Floats:
        return self._policy.value(self.to_torch(observations, copy=False), masks)

    def _before_roll(self, observations: Floats, masks: np.ndarray) -> Floats:
        """The mean value over the faces that the die could have shown, which has no luck in it."""
        games, rolled = self._env.games, observations.copy()
        total = np.zeros(len(rolled), np.float32)
        for die in np.eye(MAX_FACES)[: games.rules.faces]:
            rolled[:, games.layout.dice] = die
            total += self._value(rolled, masks)
        return total / np.float32(games.rules.faces)

    def get(  # type: ignore[override]
        self, batch_size: int | None = None
    ) -> Generator[MaskableRolloutBufferSamples, None, None]:
        size = self.buffer_size * self.n_envs
        arrays = (self.observations, self.actions, self.values, self.log_probs)
        arrays += (self.advantages, self.returns, self.action_masks)  # type: ignore[assignment]
        flat = [array.reshape(size, *array.shape[2:]) for array in arrays]
        # Even batches: a last one of a single sample could not normalise its advantages.
        batches = max(1, size // (batch_size or size))
        for batch in np.array_split(self._policy.random.permutation(size), batches):
            parts = (self.to_torch(array.take(batch, axis=0), copy=False) for array in flat)
            yield MaskableRolloutBufferSamples(*parts)
