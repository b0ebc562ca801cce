"""Q(λ) by self-play, in the manner of PQN (Gallici and others, 2025). Gamma is 1.

Many games at once stand in for a replay memory, and there is no target network. Where PQN has layer
norm to keep its values in range, these networks end in a tanh. Later moves add their own errors to
a target, and not their returns, so a poor exploring move is not held against the moves before it.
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
    """A step is one move, in either seat. A round plays `n_steps`, and learns from each once."""

    name = "q-lambda"
    sections: ClassVar = {"q": QConfig}
    networks: ClassVar = {"flat": [128, 64], "equivariant": [128, 64, 32]}

    @classmethod
    def track(cls, config: Config) -> str | None:
        return "model-free"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        q = config.q
        self._round = q.n_envs * q.n_steps
        self.require_room(
            self._round * 8 * (self.rules.actions + 128),
            max(q.n_envs, min(2 * q.batch_size, self._round)),
            "q.n_envs, q.n_steps or q.batch_size",
        )
        self.network = self.make_network()
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(q.n_envs)

    def advance(self) -> dict[str, float]:
        random, losses = self.round_random(), []
        observations, actions, targets = self._play(random)
        count = max(1, self._round // self.config.q.batch_size)
        for batch in np.array_split(random.permutation(self._round), count):
            values = self.network(self.tensor(observations[batch]))[1]
            taken = values.gather(1, self.tensor(actions[batch, None]))[:, 0]
            loss = (taken - self.tensor(targets[batch])).square().mean()
            self.update(loss, self._round)
            losses.append(loss.item())
        self.steps += self._round
        return {"value_loss": float(np.mean(losses))}

    def _play(self, random: np.random.Generator) -> tuple[Floats, Ints, Floats]:
        """The round's observations, actions and targets, as flat arrays."""
        q, games, seen, chosen = self.config.q, self.games, [], []
        rewards, signs, taken, best, targets = np.empty((5, q.n_steps, q.n_envs), np.float32)
        observations, masks = games.observe()
        values = self._values(observations, masks)
        for step in range(q.n_steps):
            # The highest, after Gumbel noise, is a draw from the softmax.
            actions = (values + q.temperature * random.gumbel(size=values.shape)).argmax(axis=1)
            seen.append(observations)
            chosen.append(actions)
            taken[step] = values[games.everyone, actions]
            rewards[step], signs[step] = self.step_games(games, actions)
            observations, masks = games.observe()
            values = self._values(observations, masks)
            best[step] = values.max(axis=1)

        error = np.zeros(q.n_envs, np.float32)
        for step in reversed(range(q.n_steps)):
            targets[step] = rewards[step] + signs[step] * (best[step] + q.trace * error)
            error = targets[step] - taken[step]
        return np.concatenate(seen), np.concatenate(chosen), targets.ravel()

    @torch.no_grad()
    def _values(self, observations: Floats, masks: Masks) -> Floats:
        values = self.network(self.tensor(observations))[1].cpu().numpy()
        return np.where(masks, values, -np.inf)

    def export(self) -> Export:
        """Without the policy's own outputs, the logits are a multiple of the values."""
        export, outputs = super().export(), 2 + forecast_size(self.rules)  # for each action
        for part in ("out.weight", "out.bias"):
            export.weights[part][..., 1::outputs] = 0
        return export
