"""Self-play like AlphaZero's (Silver and others, 2018): the network learns to predict its search.

    loss = cross_entropy(search's policy, network's) + value_weight * (V(s) - G)^2

Both targets differ from AlphaZero's. A few simulations give visit counts that say little, so the
policy's target is the improved policy of Gumbel MuZero (Danihelka and others, 2022), softened by
`temperature`. A game's result is mostly luck, so the critic's target is a λ-return over the
search's values v, where λ is `trace` and the signs are those of `Learner.step_games`:

    G[t] = (1 - λ) * v[t] + λ * (r[t] + sign[t] * G[t+1])

At a rollout's last step, G = v. Values are the mover's expected reward, from -1 to 1.
"""

from __future__ import annotations

from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field

from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.load import TreeSearch
from knucklebones_env.agents.mcts.search import MAX_SIMULATIONS
from knucklebones_env.errors import InputError
from knucklebones_env.game.layout import Floats, Masks
from knucklebones_env.game.observation import Layout

from ..config.schema import Config, Count, Section, Share
from .base import Learner

_GAMES_PER_TASK = 256  # games that one thread searches at a time


class AlphaZeroConfig(Section):
    n_envs: Count = 512
    n_steps: Annotated[int, Field(ge=1, le=1024)] = 4
    simulations: Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)] = 3
    noise: Share = 0.25
    temperature: Annotated[float, Field(ge=0.1, le=100)] = 8.0
    trace: Share = 0.6
    window: Annotated[int, Field(ge=1, le=10_000)] = 8
    updates: Annotated[int, Field(ge=1, le=10_000)] = 12
    batch_size: Count = 512
    value_weight: Annotated[float, Field(ge=0, le=1e6)] = 20.0


class AlphaZero(Learner):
    """A step is one move. An iteration makes `n_steps` in every game, and learns from replay."""

    sections: ClassVar = {"alphazero": AlphaZeroConfig}
    networks: ClassVar = {"rows": [64], "mlp": [128, 128], "module": []}
    spreads = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        settings = self._settings = config.alphazero
        shape = settings.window, settings.n_steps, settings.n_envs  # the replay buffer: a ring
        entries, actions = Layout.of(self.rules).size, self.rules.actions
        self.require_room(
            4 * int(np.prod(shape)) * (entries + 5 * actions + 4),  # a checkpoint makes copies
            settings.batch_size,
            "alphazero.window, alphazero.n_envs or alphazero.batch_size",
        )
        self.network = self.make_network()
        if not self.network.architecture.has_critic:
            raise InputError("The search needs a critic. Have forward() return logits and values.")
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(settings.n_envs)
        self.observations = np.zeros((*shape, entries), np.int8)
        self.masks = np.zeros((*shape, actions), np.int8)
        self.policies = np.zeros((*shape, actions), np.float32)
        self.targets = np.zeros(shape, np.float32)
        self.rounds = 0  # iterations so far, under the name that checkpoints store

    def advance(self) -> dict[str, float]:
        settings, rng = self._settings, self.round_random()
        self._collect(rng)
        self.rounds += 1
        losses = [self._update(rng) for _ in range(settings.updates)]
        self.steps += settings.n_envs * settings.n_steps
        return dict(zip(("policy_loss", "value_loss"), np.mean(losses, axis=0), strict=True))

    def _collect(self, rng: np.random.Generator) -> None:
        """Play by the search, and add its policies and value targets to the replay ring."""
        settings, games, agent = self._settings, self.games, self.agent()
        slot = self.rounds % settings.window
        values, rewards, signs = np.empty((3, settings.n_steps, len(games)), np.float32)
        for step in range(settings.n_steps):
            observations, masks = games.observe()
            improved, values[step] = self._search(agent, observations, masks, rng)
            policy = improved ** (1 / settings.temperature)
            policy /= policy.sum(axis=1, keepdims=True)
            self.observations[slot, step], self.masks[slot, step] = observations, masks
            self.policies[slot, step] = policy

            # The Gumbel-max trick, without the logarithms: a draw from the policy.
            actions = (policy / (rng.standard_exponential(policy.shape) + 1e-20)).argmax(axis=1)
            rewards[step], signs[step] = self.step_games(games, actions)
        target = self.targets[slot, -1] = values[-1]
        for step in reversed(range(settings.n_steps - 1)):
            bootstrapped = rewards[step] + signs[step] * target
            target = values[step] + settings.trace * (bootstrapped - values[step])
            self.targets[slot, step] = target

    def _search(
        self, agent: Opponent, observations: Floats, masks: Masks, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The improved policy [game, action], and the mover's expected reward [game]."""
        settings, noise = self._settings, rng.gamma(1.0, size=masks.shape)

        def search(first: int) -> tuple[np.ndarray, np.ndarray, int]:
            tree = TreeSearch(agent, settings.simulations)
            shard = slice(first, first + _GAMES_PER_TASK)
            result = tree.search(
                observations[shard], masks[shard], noise=noise[shard], noise_share=settings.noise
            )
            return result.policy, 2 * result.values - 1, tree.moves_searched

        results = self.spread(search, range(0, len(masks), _GAMES_PER_TASK))
        policies, values, searched = zip(*results, strict=True)
        self.searched += sum(searched)
        return np.concatenate(policies), np.concatenate(values)

    def _update(self, rng: np.random.Generator) -> tuple[float, float]:
        """One gradient step on a sample from replay. Gives the policy loss and the value loss."""
        settings = self._settings
        filled = min(self.rounds, settings.window), settings.n_steps, settings.n_envs
        batch = tuple(rng.integers(size, size=settings.batch_size) for size in filled)
        logits, values = self.network(self.tensor(self.observations[batch]).float())
        log_probs = logits.masked_fill(self.tensor(self.masks[batch] == 0), -1e9).log_softmax(1)
        policies = self.tensor(self.policies[batch])
        policy_loss = -(policies * log_probs).sum(1).mean()
        # A user's module may value each move, and then it is the policy's mean that is learned.
        state_values = (policies * values).sum(1)
        value_loss = torch.square(state_values - self.tensor(self.targets[batch])).mean()
        self.update(policy_loss + settings.value_weight * value_loss, filled[1] * filled[2])
        return policy_loss.item(), value_loss.item()
