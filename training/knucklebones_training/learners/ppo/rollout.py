"""PPO's rollouts: play against the pool, and the return of each move for the player who made it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.options import MAX_FACES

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
    dice: Floats  # as the next observation showed them; of no width without hindsight

    @classmethod
    def empty(cls, steps: int, games: Games, *, hindsight: bool) -> Samples:
        shape = steps, len(games)
        return cls(
            np.empty((*shape, games.layout.size), np.float32),
            np.empty((*shape, games.rules.actions), np.int8),
            np.empty(shape, np.int64),
            np.empty(shape, np.float32),
            np.empty(shape, np.float32),
            np.empty(shape, np.float32),
            np.empty((*shape, MAX_FACES * hindsight), np.float32),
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


def luck_of(dice: Floats, forecasts: Floats) -> Floats:
    """[step, game]: what the die that came next added to each move's value, as the network sees it.

    Its mean is 0 once the forecast chances are right, whatever the forecast worths are.
    """
    worths, chances = forecasts[..., :MAX_FACES], forecasts[..., MAX_FACES:]
    luck: Floats = np.einsum("...f,...f", worths, dice - chances)
    return luck


class View(NamedTuple):
    """What the network makes of each game as it stands. Arrays are [action, game] or [game]."""

    log_chances: Floats
    rewards: Floats  # expected after each action; all alike unless the network judges each
    expected: Floats  # under the policy
    forecasts: Floats | None = None  # [game, action, k]


class Rollout:
    """Plays one of the engine's parts of the games, and fills their columns of `samples`.

    The engine runs the network: it is an `Autograd` or a `Compiled`.
    """

    def __init__(self, engine: Any, games: Games, pool: Pool, number: int) -> None:
        self._engine, self._games, self._pool, self._number = engine, games, pool, number
        self._part = engine.parts[number]
        self._index = games.everyone[self._part]
        self._own = np.arange(len(self._index))

    def collect(
        self,
        samples: Samples,
        random: np.random.Generator,
        *,
        decay: float,
        return_weight: float,
        average_rolls: bool,
    ) -> None:
        out = Samples._make(array[:, self._part] for array in samples)
        shape = out.actions.shape
        rewards, signs, following = np.zeros((3, *shape), np.float32)
        observations, masks = self._games.observe(index=self._index)
        view, views = self._engine.look(self._number, observations, masks), []
        for step in range(len(rewards)):
            # The highest, after Gumbel noise, is a draw from the policy.
            waits = random.standard_exponential(view.log_chances.shape, np.float32)
            actions = (view.log_chances - np.log(np.maximum(waits, 1e-20))).argmax(axis=0)
            out.observations[step], out.masks[step] = observations, masks
            out.actions[step] = actions
            views.append(view)
            rewards[step], signs[step] = self._pool.play(self._games, self._index, actions, random)
            observations, masks = self._games.observe(index=self._index)
            if average_rolls:
                view, following[step] = self._before_roll(masks)
            else:
                view = self._engine.look(self._number, observations, masks)
                following[step] = view.expected

        # Between kernels a thread holds the GIL, so all that can wait is done here, at once.
        steps, own = np.arange(len(views))[:, None], self._own
        log_chances, each, before, forecasts = map(np.array, zip(*views, strict=True))
        out.log_chances[:] = log_chances[steps, out.actions, own]
        taken, luck = each[steps, out.actions, own], np.zeros_like(rewards)
        if out.dice.size:
            dice = self._games.layout.dice
            out.dice[:-1], out.dice[-1] = out.observations[1:, :, dice], observations[:, dice]
            luck = luck_of(out.dice, forecasts[steps, own, out.actions])
        out.returns[:] = lambda_returns(rewards, signs, taken + luck, following, decay)
        # What the critic expects the action to gain, and a share of what then happened.
        out.advantages[:] = taken - before + return_weight * (out.returns - taken - luck)

    def _before_roll(self, masks: Masks) -> tuple[View, Floats]:
        """The view, and its mean value over the faces that the die could have shown."""
        every = self._engine.look_at_every_roll(self._games, self._index, masks)
        shown = self._games.states["die"][self._part] - 1
        seen = (part[..., shown, self._own] for part in every[:3])
        return View(*seen), every.expected.mean(axis=0)
