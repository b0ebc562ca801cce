"""PPO's rollouts: play against the pool, and the return of each move for the player who made it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints, Masks

from ...networks.divided import Divided
from ...networks.every_roll import under_every_roll
from .pool import Pool

NEVER = -1e9  # the logit of a masked action; infinity would make the entropy NaN


class Samples(NamedTuple):
    """Each array is [step, game, ...]."""

    observations: Floats
    masks: Masks
    actions: Ints
    log_chances: Floats
    returns: Floats
    advantages: Floats

    @classmethod
    def empty(cls, steps: int, games: Games) -> Samples:
        shape = steps, len(games)
        return cls(
            np.empty((*shape, games.layout.size), np.float32),
            np.empty((*shape, games.rules.actions), np.int8),
            np.empty(shape, np.int64),
            *np.empty((3, *shape), np.float32),
        )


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


class _View(NamedTuple):
    """What the network makes of each game as it stands. Arrays are [action, game] or [game]."""

    log_chances: Floats
    rewards: Floats  # expected after each action; all alike unless the network judges each
    expected: Floats  # under the policy


class Rollout:
    """Plays the games in `part`, and fills their columns of `samples`."""

    def __init__(self, network: Divided, games: Games, pool: Pool, part: slice) -> None:
        self._network, self._games, self._pool, self._part = network, games, pool, part
        self._index = games.everyone[part]
        self._own = np.arange(len(self._index))

    @torch.no_grad()
    def collect(
        self,
        samples: Samples,
        random: np.random.Generator,
        *,
        decay: float,
        return_weight: float,
        average_rolls: bool,
    ) -> None:
        out, own = Samples._make(array[:, self._part] for array in samples), self._own
        rewards, signs, before, taken, following = np.empty((5, *out.actions.shape), np.float32)
        observations, masks = self._games.observe(index=self._index)
        view = self._look(observations, masks)
        for step in range(len(rewards)):
            # The highest, after Gumbel noise, is a draw from the policy.
            waits = random.standard_exponential(view.log_chances.shape, np.float32)
            actions = (view.log_chances - np.log(np.maximum(waits, 1e-20))).argmax(axis=0)
            out.observations[step], out.masks[step], out.actions[step] = (
                observations,
                masks,
                actions,
            )
            out.log_chances[step] = view.log_chances[actions, own]
            before[step], taken[step] = view.expected, view.rewards[actions, own]

            rewards[step], signs[step] = self._pool.play(self._games, self._index, actions, random)
            observations, masks = self._games.observe(index=self._index)
            if average_rolls:
                view, following[step] = self._before_roll(masks)
            else:
                view = self._look(observations, masks)
                following[step] = view.expected
        out.returns[:] = lambda_returns(rewards, signs, taken, following, decay)
        # What the critic expects the action to gain, and a share of what then happened.
        out.advantages[:] = taken - before + return_weight * (out.returns - taken)

    def _look(self, observations: Floats, masks: Masks) -> _View:
        logits, rewards = self._network(observations)
        return _view(logits.cpu().numpy().T, rewards.cpu().numpy().T, masks.T)

    def _before_roll(self, masks: Masks) -> tuple[_View, Floats]:
        """The view, and its mean value over the faces that the die could have shown."""
        every = _view(*under_every_roll(self._network, self._games, self._index), masks.T[:, None])
        shown = self._games.states["die"][self._part] - 1
        return _View(*(part[..., shown, self._own] for part in every)), every.expected.mean(axis=0)


def _view(logits: Floats, rewards: Floats, masks: Masks) -> _View:
    # With the actions on the first axis, NumPy's sums over so few are many times quicker.
    masked = np.ascontiguousarray(np.where(masks, logits, np.float32(NEVER)))
    masked -= masked.max(axis=0)
    weights = np.exp(masked)
    total = weights.sum(axis=0)
    each = np.broadcast_to(rewards, masked.shape)
    return _View(masked - np.log(total), each, (weights * each).sum(axis=0) / total)
