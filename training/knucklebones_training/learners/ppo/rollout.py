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
    """The rollout buffer. Arrays are [step, game, ...], and values are for that step's mover."""

    observations: Floats  # with one step more, for the observation that follows the last move
    masks: Masks  # likewise
    actions: Ints
    next_observations: Floats  # the mover's own, just after the move; width 0 without consistency
    log_probs: Floats  # log pi(a|s) of the action played
    q_values: Floats  # Q(s, a), or V(s) from a critic that values no action
    values: Floats  # V(s)
    next_values: Floats  # V of the next step's observation, for that step's mover
    rewards: Floats
    signs: Floats  # 1 if the same player moves next, -1 if the other does, and 0 at the end
    forecasts: Floats  # hindsight's c and then p, for the action played; width 0 without it
    dice: Floats  # hindsight's z: the die in the next step's observation, one-hot; likewise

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


def gumbel_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """For the Gumbel-max trick: argmax(log_probs + noise) is a sample from the policy."""
    return -np.log(np.maximum(rng.standard_exponential(shape, np.float32), 1e-20))


def collect(
    policy: Policy,
    games: Games,
    pool: Pool,
    shard: slice,
    rng: np.random.Generator,
    rollout: Rollout,
    *,
    average_rolls: bool,
) -> None:
    """Play `n_steps` in that shard of the games, and fill their columns of `rollout`.

    A step is the learner's move, and any replies from `pool`. A game that ends restarts at once.
    """
    out, index = Rollout._make(array[:, shard] for array in rollout), games.all_indices[shard]
    columns = np.arange(len(index))
    out.observations[0], out.masks[0] = observations, masks = games.observe(index=index)
    prediction = policy.predict(observations, masks)
    for step in range(len(out.actions)):
        actions = (prediction.log_probs + gumbel_noise(rng, prediction.log_probs.shape)).argmax(
            axis=0
        )
        out.actions[step], out.log_probs[step] = actions, prediction.log_probs[actions, columns]
        out.q_values[step], out.values[step] = (
            prediction.q_values[actions, columns],
            prediction.values,
        )
        movers = games.states["turn"][index]
        games.step(actions, index)
        if out.next_observations.size:
            for seat in range(2):
                moved = movers == seat
                out.next_observations[step, moved] = games.observe(seat, index[moved])[0]
        out.rewards[step], out.signs[step] = pool.finish_step(games, index, movers, rng)
        observations, masks = games.observe(index=index)
        out.observations[step + 1], out.masks[step + 1] = observations, masks
        if out.dice.size and prediction.forecasts is not None:
            out.forecasts[step] = prediction.forecasts[columns, actions]
            out.dice[step] = observations[:, games.layout.dice]
        if average_rolls and isinstance(policy, TorchPolicy):
            # The next value is the mean over the faces that the die could have shown.
            by_face = policy.predict_every_roll(games, index, masks)
            rolled_faces = games.states["die"][index] - 1
            prediction = Prediction(*(part[..., rolled_faces, columns] for part in by_face[:3]))
            out.next_values[step] = by_face.values.mean(axis=0)
        else:
            prediction = policy.predict(observations, masks)
            out.next_values[step] = prediction.values
