"""Native Stable-Baselines3 vector environments: against one opponent, and for self-play."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from knucklebones_env.envs.common import game_seeds, observation_box
from knucklebones_env.envs.solo import LEARNER, SoloGames
from knucklebones_env.game.batch import MOVER
from knucklebones_env.game.position import Start
from knucklebones_env.game.state import Flags, Floats, Ints

from .learners.pool import LATEST, Pool
from .sb3_env import make_vec_env as make_vec_env


class SoloVecEnv(VecEnv):
    """A finished game begins again in the same step, and leaves its `terminal_observation`."""

    render_mode = None
    seat = LEARNER

    def __init__(self, games: SoloGames) -> None:
        self.games, self.rules = games, games.rules
        self._actions = np.zeros(len(games), np.int64)
        super().__init__(
            len(games), observation_box(self.rules), spaces.Discrete(self.rules.actions)
        )

    def reset(self) -> Floats:
        if self._seeds[0] is not None:
            self.games.seed(game_seeds(self._seeds[0], self.num_envs))
        options = self._options[0]
        self._begin(
            self.games.everyone, Start.from_options(options, self.rules) if options else None
        )
        self._reset_seeds()
        self._reset_options()
        return self.look()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self.games.checked(actions, strict=False)

    def step_wait(self) -> VecEnvStepReturn:
        games = self.games
        games.move(self._actions)
        rewards, ended = games.states["result"].astype(np.float32), games.states["over"].copy()
        index = np.flatnonzero(ended)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game, last in zip(index.tolist(), games.observe(LEARNER, index)[0], strict=True):
            infos[game] = {"terminal_observation": last, "TimeLimit.truncated": False}
        self._finished(index, rewards[index])
        self._begin(index)
        return self.look(), rewards, ended, infos

    def _finished(self, index: Ints, rewards: Floats) -> None:
        """Called with player 0's rewards before the games begin again."""

    def _begin(self, index: Ints, start: Start | None = None) -> None:
        self.games.begin(index, start)

    def look(self) -> Floats:
        """New observations. SB3 keeps the last ones, so an array is never reused."""
        observations, self._masks = self.games.observe(self.seat)
        return observations

    def action_masks(self) -> Flags:
        return self._masks.view(np.bool_)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"These games share one env, with no method {method_name!r} each.")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


class _PoolGames(SoloGames):
    def reply(self, index: Ints | None = None, *, strict: bool = False) -> None:
        index = self.everyone if index is None else index
        super().reply(index[self.opponent_in(0).seated[index] != LATEST])


class SelfPlayVecEnv(SoloVecEnv):
    """Against the latest policy, a step is one move by either player, seen from that side.

    A reward goes to whoever acted. `signs` then tells whose the new observation is: 1 where it is
    the same player's, -1 where it is the other's, and 0 where a new episode has begun.
    """

    seat = MOVER

    def __init__(self, pool: Pool, random: np.random.Generator) -> None:
        super().__init__(_PoolGames(pool.rules, len(pool.seated), pool))
        self.pool, self.random = pool, random
        self.signs = np.zeros(self.num_envs, np.float32)

    def step_wait(self) -> VecEnvStepReturn:
        before = self._sides()
        observations, rewards, ended, infos = super().step_wait()
        self.signs = before * self._sides() * ~ended
        return observations, rewards * before, ended, infos

    def _sides(self) -> Floats:
        return 1 - 2 * self.games.states["turn"].astype(np.float32)

    def _finished(self, index: Ints, rewards: Floats) -> None:
        self.pool.record(index, rewards)

    def _begin(self, index: Ints, start: Start | None = None) -> None:
        self.pool.seat(index, self.random)
        super()._begin(index, start)
