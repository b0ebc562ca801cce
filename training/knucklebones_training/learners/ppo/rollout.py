"""PPO's rollouts: the learner plays its pool of opponents, and records each of its own moves."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.options import MAX_FACES

from .policy import Prediction, TorchPolicy
from .pool import Pool
from .settings import PpoConfig


class Rollout(NamedTuple):
    """Each array is [step, game, ...], and each value is seen by that step's mover."""

    observations: Floats  # with one step more, for the observation that follows the last move
    masks: Masks  # likewise
    actions: Ints
    next_observations: Floats  # the mover's own, just after the move; no width without consistency
    log_probs: Floats  # of the action
    q_values: Floats  # of the action
    values: Floats
    next_values: Floats  # of the next step's observation, for that step's mover
    rewards: Floats
    signs: Floats  # 1 if the same player moves next, -1 if the other does, and 0 at the end
    forecasts: Floats  # of the action; like `dice`, no width without hindsight
    dice: Floats  # as the next step's observation shows it

    @classmethod
    def empty(cls, games: Games, ppo: PpoConfig) -> Rollout:
        steps, count, size = ppo.n_steps, len(games), games.layout.size
        faces = MAX_FACES * ppo.hindsight
        scalars = ("log_probs", "q_values", "values", "next_values", "rewards", "signs")
        return cls(
            observations=np.zeros((steps + 1, count, size), np.float32),
            masks=np.zeros((steps + 1, count, games.rules.actions), np.int8),
            actions=np.zeros((steps, count), np.int64),
            next_observations=np.zeros((steps, count, size * bool(ppo.consistency)), np.float32),
            forecasts=np.zeros((steps, count, 2 * faces), np.float32),
            dice=np.zeros((steps, count, faces), np.float32),
            **{name: np.zeros((steps, count), np.float32) for name in scalars},
        )


class Policy(Protocol):
    def predict(self, observations: Floats, masks: Masks) -> Prediction: ...


def gumbel_noise(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """The action that is highest once this is added to log-probabilities is a sample from them."""
    return -np.log(np.maximum(random.standard_exponential(shape, np.float32), 1e-20))


def collect(
    policy: Policy,
    games: Games,
    pool: Pool,
    shard: slice,
    random: np.random.Generator,
    rollout: Rollout,
    *,
    average_rolls: bool,
) -> None:
    """Play that shard of the games, and fill their columns of `rollout`."""
    out, index = Rollout._make(array[:, shard] for array in rollout), games.everyone[shard]
    own = np.arange(len(index))
    out.observations[0], out.masks[0] = observations, masks = games.observe(index=index)
    now = policy.predict(observations, masks)
    for step in range(len(out.actions)):
        actions = (now.log_probs + gumbel_noise(random, now.log_probs.shape)).argmax(axis=0)
        out.actions[step], out.log_probs[step] = actions, now.log_probs[actions, own]
        out.q_values[step], out.values[step] = now.q_values[actions, own], now.values
        movers = games.states["turn"][index]
        games.step(actions, index)
        if out.next_observations.size:
            for seat in range(2):
                theirs = movers == seat
                out.next_observations[step, theirs] = games.observe(seat, index[theirs])[0]
        out.rewards[step], out.signs[step] = pool.finish_step(games, index, movers, random)
        observations, masks = games.observe(index=index)
        out.observations[step + 1], out.masks[step + 1] = observations, masks
        if out.dice.size and now.forecasts is not None:
            out.forecasts[step] = now.forecasts[own, actions]
            out.dice[step] = observations[:, games.layout.dice]
        if average_rolls and isinstance(policy, TorchPolicy):
            # The next value is the mean over the faces that the die could have shown.
            every = policy.predict_every_roll(games, index, masks)
            shown = games.states["die"][index] - 1
            now = Prediction(*(part[..., shown, own] for part in every[:3]))
            out.next_values[step] = every.values.mean(axis=0)
        else:
            now = policy.predict(observations, masks)
            out.next_values[step] = now.values
