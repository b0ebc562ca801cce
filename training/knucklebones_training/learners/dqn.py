"""Double DQN with action masks, by self-play. It sees observations, masks and rewards alone.

One network plays both seats, so a target changes sign whenever the turn passes. Gamma is 1. The
network is a duelling one: its critic is the best move's value, and its logits say how far short of
that each move falls. So its export plays, and values positions, like any other.
"""

from __future__ import annotations

import copy
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from knucklebones_env.agents.choices import any_legal
from knucklebones_env.errors import InputError
from knucklebones_env.game.observation import Layout

from ..config.schema import Config, Count, Section, Share
from .base import Learner

_LOGITS_A_REWARD = 10.0  # moves differ by little, and logits are best learned near 1


class DqnConfig(Section):
    n_envs: Count = 256
    batch_size: Count = 512
    memory: Annotated[int, Field(ge=1, le=10**9)] = 65_536
    n_steps: Annotated[int, Field(ge=1, le=100)] = 3
    target_every: Annotated[int, Field(ge=1, le=100_000)] = 16
    final_explore: Share = 0.1
    explore_fraction: Share = 0.1


class Dqn(Learner):
    """A step is one move. An update follows each move in every game, and a round ends with a new
    target network."""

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
        self._target = copy.deepcopy(self.network)  # renewed as a round begins, so never saved
        if not self.network.architecture.has_critic:
            raise InputError("This DQN is a duelling one. Have forward() return logits and values.")
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(settings.n_envs)
        self.observations = np.zeros((*shape, entries), np.int8)
        self.masks = np.zeros((*shape, actions), np.int8)
        self.actions, self.rewards, self.signs = np.zeros((3, *shape), np.int8)
        self.rows = 0  # written so far

    def advance(self) -> dict[str, float]:
        settings, random, losses = self._settings, self.round_random(), []
        self._target.load_state_dict(self.network.state_dict())
        self._target.eval()
        for _ in range(settings.target_every):
            self._play(random)
            if self.rows > settings.n_steps:
                loss = self._loss(random)
                self.update(loss, settings.n_envs)
                losses.append(loss.item())
            self.steps += settings.n_envs
        return {"value_loss": float(np.mean(losses or [0])), "explore": self._explore()}

    def _explore(self) -> float:
        """The share of random moves, which falls in a straight line from 1."""
        settings = self._settings
        fallen = self.steps / max(1, settings.explore_fraction * self.config.total_steps)
        return float(1 - (1 - settings.final_explore) * min(1, fallen))

    def _move_values(self, network: Any, observations: Any, masks: Any) -> Tensor:
        """[batch, action]: the mover's expected reward, or far below any for a masked action."""
        logits, values = network(self.tensor(observations).float())
        logits = logits.masked_fill(self.tensor(masks == 0), -1e9)
        shortfall: Tensor = (logits.amax(1, keepdim=True) - logits) / _LOGITS_A_REWARD
        best: Tensor = values.gather(1, logits.argmax(1, True)) if values.shape[1] > 1 else values
        return best - shortfall

    @torch.no_grad()
    def _play(self, random: np.random.Generator) -> None:
        """Make one move in every game, and remember it."""
        games, row = self.games, self.rows % len(self.actions)
        observations, masks = games.observe()
        best = self._move_values(self.network.eval(), observations, masks).argmax(1).cpu().numpy()
        at_random = any_legal(masks, random)
        actions = np.where(random.random(len(games)) < self._explore(), at_random, best)

        self.observations[row], self.masks[row], self.actions[row] = observations, masks, actions
        self.rewards[row], self.signs[row] = self.step_games(games, actions)
        self.rows += 1

    def _loss(self, random: np.random.Generator) -> Tensor:
        """On remembered moves: the squared distance to what followed, `n_steps` moves on."""
        settings, depth = self._settings, len(self.actions)
        rows = random.integers(
            max(0, self.rows - depth), self.rows - settings.n_steps, settings.batch_size
        )
        games = random.integers(settings.n_envs, size=settings.batch_size)
        earned, sign = np.zeros(len(rows), np.float32), np.ones(len(rows), np.float32)
        for ahead in range(settings.n_steps):
            earned += sign * self.rewards[(rows + ahead) % depth, games]
            sign *= self.signs[(rows + ahead) % depth, games]

        now, later = (rows % depth, games), ((rows + settings.n_steps) % depth, games)
        with torch.no_grad():  # "double": the network picks the move, and the target values it
            seen = self.observations[later], self.masks[later]
            picked = self._move_values(self.network.eval(), *seen).argmax(1, keepdim=True)
            following = self._move_values(self._target, *seen).gather(1, picked)[:, 0]
            targets = self.tensor(earned) + self.tensor(sign) * following.clamp(-1, 1)
        values = self._move_values(self.network.train(), self.observations[now], self.masks[now])
        taken = values.gather(1, self.tensor(self.actions[now]).long()[:, None])[:, 0]
        return (taken - targets).square().mean()
