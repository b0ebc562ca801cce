"""A rollout buffer for two players who take turns, which keeps its arrays between rollouts."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

from knucklebones_env.game.state import Floats

from .policy import NetworkPolicy
from .vec_env import SelfPlayVecEnv


def lambda_returns(
    rewards: Floats, signs: Floats, before: Floats, taken: Floats, last: Floats, decay: float
) -> Floats:
    """[step, game]: each move's return, for the player who made it. Gamma is 1.

    `before` values each observation, `taken` each action, and `last` the observation after the
    final step. Where `before` equals `taken` and signs are 0 or 1, this is GAE's return.
    """
    returns = np.empty_like(rewards)
    ahead = last
    for step in reversed(range(len(rewards))):
        returns[step] = rewards[step] + signs[step] * ahead
        ahead = before[step] + decay * (returns[step] - taken[step])
    return returns


class TurnBuffer(MaskableRolloutBuffer):
    """Call `connect` before the first rollout."""

    def connect(self, env: SelfPlayVecEnv, policy: NetworkPolicy, return_weight: float) -> None:
        self._env, self._policy, self._return_weight = env, policy, return_weight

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
        with torch.no_grad():
            observations = self.to_torch(self._env.look(), copy=False)
            last = self._policy(observations, True, self._env.action_masks())[1][:, 0].cpu().numpy()
        self.returns = lambda_returns(
            self.rewards, self.signs, self.before, self.values, last, self.gae_lambda
        )
        # What the critic expects the action to gain, and a share of what the dice then added.
        self.advantages = self.values - self.before
        self.advantages += self._return_weight * (self.returns - self.values)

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
