"""Q(λ) by self-play, in the manner of PQN (Gallici and others, 2025). Gamma is 1.

Many games at once stand in for a replay memory, and there is no target network. Where PQN has layer
norm to keep its values in range, these networks end in a tanh. Exploration is Boltzmann.

The loss is (Q(s[t], a[t]) - G[t])^2. With λ as `trace`, the mover's target is

    G[t] = r[t] + sign[t] * (max_a Q(s[t+1], a) + λ * (G[t+1] - Q(s[t+1], a[t+1])))

where sign is 1 if the same player moves next, -1 if the other does, and 0 at the end. Later moves
add their TD errors and not their returns, so an exploring move is not held against earlier ones.
That is the Q*(λ) of Harutyunyan and others (2016), where PQN has Peng's Q(λ).
"""

from __future__ import annotations

from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field

from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.networks.export import Export
from knucklebones_env.networks.kinds.model_free import forecast_size

from ..config.schema import Config, Count, Section, Share
from .base import Learner


class QConfig(Section):
    n_envs: Count = 512
    n_steps: Count = 8
    batch_size: Count = 1024
    trace: Share = 0.4
    temperature: Annotated[float, Field(gt=0, le=100)] = 0.04


class QLambda(Learner):
    """A step is one move, in either seat. An iteration is one rollout, and one epoch on it."""

    name = "q-lambda"
    sections: ClassVar = {"q": QConfig}
    networks: ClassVar = {"flat": [128, 64], "equivariant": [128, 64, 32]}

    @classmethod
    def track(cls, config: Config) -> str | None:
        return "model-free"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        q = config.q
        self._rollout_size = q.n_envs * q.n_steps
        self.require_room(
            self._rollout_size * 8 * (self.rules.actions + 128),
            max(q.n_envs, min(2 * q.batch_size, self._rollout_size)),
            "q.n_envs, q.n_steps or q.batch_size",
        )
        self.network = self.make_network()
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(q.n_envs)

    def advance(self) -> dict[str, float]:
        rng, losses = self.round_random(), []
        observations, actions, targets = self._rollout(rng)
        count = max(1, self._rollout_size // self.config.q.batch_size)
        for batch in np.array_split(rng.permutation(self._rollout_size), count):
            q_values = self.network(self.tensor(observations[batch]))[1]
            q_taken = q_values.gather(1, self.tensor(actions[batch, None]))[:, 0]
            loss = (q_taken - self.tensor(targets[batch])).square().mean()
            self.update(loss, self._rollout_size)
            losses.append(loss.item())
        self.steps += self._rollout_size
        return {"value_loss": float(np.mean(losses))}

    def _rollout(self, rng: np.random.Generator) -> tuple[Floats, Ints, Floats]:
        """Observations [n, entry], actions [n] and targets [n], where n is n_steps x n_envs."""
        q, games, all_observations, all_actions = self.config.q, self.games, [], []
        shape = q.n_steps, q.n_envs
        rewards, signs, q_taken, next_max_q, targets = np.empty((5, *shape), np.float32)
        observations, masks = games.observe()
        q_values = self._q_values(observations, masks)
        for step in range(q.n_steps):
            # The Gumbel-max trick: a draw from softmax(Q / temperature).
            actions = (q_values + q.temperature * rng.gumbel(size=q_values.shape)).argmax(axis=1)
            all_observations.append(observations)
            all_actions.append(actions)
            q_taken[step] = q_values[games.all_indices, actions]
            rewards[step], signs[step] = self.step_games(games, actions)
            observations, masks = games.observe()
            q_values = self._q_values(observations, masks)
            next_max_q[step] = q_values.max(axis=1)

        td_error = np.zeros(q.n_envs, np.float32)
        for step in reversed(range(q.n_steps)):
            targets[step] = rewards[step] + signs[step] * (next_max_q[step] + q.trace * td_error)
            td_error = targets[step] - q_taken[step]
        return np.concatenate(all_observations), np.concatenate(all_actions), targets.ravel()

    @torch.no_grad()
    def _q_values(self, observations: Floats, masks: Masks) -> Floats:
        """[game, action]: the mover's expected reward, or -inf for a masked action."""
        q_values = self.network(self.tensor(observations))[1].cpu().numpy()
        return np.where(masks, q_values, -np.inf)

    def export(self) -> Export:
        """The greedy policy: with the preference head zeroed, logits are a multiple of Q."""
        export, outputs = super().export(), 2 + forecast_size(self.rules)  # for each action
        for part in ("out.weight", "out.bias"):
            export.weights[part][..., 1::outputs] = 0
        return export
