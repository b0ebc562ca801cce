"""Double DQN (van Hasselt and others, 2016) with action masks and n-step targets, by self-play.

One network plays both seats, so a return changes sign whenever the turn passes. Gamma is 1:

    target = sum_k S[k] * r[t+k] + S[n] * Q_target(s[t+n], argmax_a Q(s[t+n], a))

where S[k] is the product of the first k moves' signs, as `Learner.step_games` gives them.

The network is a duelling one (Wang and others, 2016): Q(s, a) = V(s) + A(s, a) - max A(s, .), with
the critic as V and the scaled logits as A. So its export plays and values positions like any other.
"""

from __future__ import annotations

import copy
from typing import Annotated, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from knucklebones_env.agents.choices import sample_legal
from knucklebones_env.errors import InputError
from knucklebones_env.game.layout import Masks
from knucklebones_env.game.observation import Layout

from ..config.schema import Config, Count, Section, Share
from .base import Learner

_LOGITS_PER_REWARD = 10.0  # moves differ by little, and logits are best learned near 1


class DqnConfig(Section):
    n_envs: Count = 256
    batch_size: Count = 512
    memory: Annotated[int, Field(ge=1, le=10**9)] = 65_536
    n_steps: Annotated[int, Field(ge=1, le=100)] = 3
    target_every: Annotated[int, Field(ge=1, le=100_000)] = 16
    final_explore: Share = 0.1
    explore_fraction: Share = 0.1


class Dqn(Learner):
    """A step is one move. Every game makes one, and then there is one gradient step.

    An iteration copies the network to the target network, and then takes `target_every` gradient
    steps.
    """

    sections: ClassVar = {"dqn": DqnConfig}
    networks: ClassVar = {"mlp": [128, 128], "rows": [64], "module": []}

    @classmethod
    def track(cls, config: Config) -> str | None:
        return "planning" if config.network_class.uses_rules else "model-free"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        settings = self._settings = config.dqn
        # The replay memory is a ring [move, game], so what followed a move is in the next row.
        shape = max(settings.memory // settings.n_envs, settings.n_steps + 1), settings.n_envs
        entries, actions = Layout.of(self.rules).size, self.rules.actions
        self.require_room(
            4 * shape[0] * shape[1] * (entries + actions + 3),  # a checkpoint makes copies
            max(settings.n_envs, settings.batch_size),
            "dqn.memory, dqn.n_envs or dqn.batch_size",
        )
        self.network = self.make_network()
        self._target = copy.deepcopy(self.network)  # renewed each iteration, so never saved
        if not self.network.architecture.has_critic:
            raise InputError("This DQN is a duelling one. Have forward() return logits and values.")
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(settings.n_envs)
        self.observations = np.zeros((*shape, entries), np.int8)
        self.masks = np.zeros((*shape, actions), np.int8)
        self.actions, self.rewards, self.signs = np.zeros((3, *shape), np.int8)
        self.rows = 0  # of the replay memory, written so far in the whole run

    def advance(self) -> dict[str, float]:
        settings, rng, losses = self._settings, self.round_random(), []
        self._target.load_state_dict(self.network.state_dict())
        self._target.eval()
        for _ in range(settings.target_every):
            self._collect(rng)
            if self.rows > settings.n_steps:
                loss = self._loss(rng)
                self.update(loss, settings.n_envs)
                losses.append(loss.item())
            self.steps += settings.n_envs
        return {"value_loss": float(np.mean(losses or [0])), "explore": self._epsilon()}

    def _epsilon(self) -> float:
        """The probability of a random move, annealed linearly from 1 to `final_explore`."""
        settings = self._settings
        progress = self.steps / max(1, settings.explore_fraction * self.config.total_steps)
        return float(1 - (1 - settings.final_explore) * min(1, progress))

    def _q_values(
        self, network: nn.Module, observations: NDArray[np.float32 | np.int8], masks: Masks
    ) -> Tensor:
        """[batch, action]: the mover's expected reward, or far below any for a masked action."""
        logits, values = network(self.tensor(observations).float())
        logits = logits.masked_fill(self.tensor(masks == 0), -1e9)
        advantages = (logits - logits.amax(1, keepdim=True)) / _LOGITS_PER_REWARD
        if values.shape[1] > 1:  # a user's module may value each action
            values = values.gather(1, logits.argmax(1, True))
        q_values: Tensor = values + advantages
        return q_values

    @torch.no_grad()
    def _collect(self, rng: np.random.Generator) -> None:
        """Make one ε-greedy move in every game, and add it to the replay memory."""
        games, row = self.games, self.rows % len(self.actions)
        observations, masks = games.observe()
        greedy_actions = (
            self._q_values(self.network.eval(), observations, masks).argmax(1).cpu().numpy()
        )
        random_actions = sample_legal(masks, rng)
        actions = np.where(rng.random(len(games)) < self._epsilon(), random_actions, greedy_actions)

        self.observations[row], self.masks[row], self.actions[row] = observations, masks, actions
        self.rewards[row], self.signs[row] = self.step_games(games, actions)
        self.rows += 1

    def _loss(self, rng: np.random.Generator) -> Tensor:
        """The mean squared n-step TD error, on a batch from the replay memory."""
        settings, capacity = self._settings, len(self.actions)
        rows = rng.integers(
            max(0, self.rows - capacity), self.rows - settings.n_steps, settings.batch_size
        )
        games = rng.integers(settings.n_envs, size=settings.batch_size)
        returns, sign = np.zeros(len(rows), np.float32), np.ones(len(rows), np.float32)
        for k in range(settings.n_steps):
            returns += sign * self.rewards[(rows + k) % capacity, games]
            sign *= self.signs[(rows + k) % capacity, games]

        now, later = (rows % capacity, games), ((rows + settings.n_steps) % capacity, games)
        with torch.no_grad():  # "double": the network picks the move, and the target values it
            next_inputs = self.observations[later], self.masks[later]
            next_actions = self._q_values(self.network.eval(), *next_inputs).argmax(1, keepdim=True)
            next_q = self._q_values(self._target, *next_inputs).gather(1, next_actions)[:, 0]
            targets = self.tensor(returns) + self.tensor(sign) * next_q.clamp(-1, 1)
        q_values = self._q_values(self.network.train(), self.observations[now], self.masks[now])
        q_taken = q_values.gather(1, self.tensor(self.actions[now]).long()[:, None])[:, 0]
        return (q_taken - targets).square().mean()
