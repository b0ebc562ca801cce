"""The game against a fixed opponent, as a batched Stable-Baselines3 `VecEnv`.

It behaves as a `DummyVecEnv` of `Monitor`-wrapped Gymnasium envs does, and steps all games at once.
"""

from __future__ import annotations

import time
import warnings
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from knucklebones_env.agents.base import AgentLike
from knucklebones_env.envs.common import reseed, step_limit
from knucklebones_env.envs.solo import LEARNER
from knucklebones_env.envs.solo_batch import SoloBatch
from knucklebones_env.errors import InputError
from knucklebones_env.game.layout import Floats, Ints, Masks
from knucklebones_env.game.options import RuleOptions
from knucklebones_env.game.position import Start

Info = dict[str, object]


def make_vec_env(
    num_envs: int,
    *,
    opponent: AgentLike = None,
    seed: int | None = None,
    render_mode: str | None = None,
    illegal: str = "forfeit",
    max_episode_steps: int | None = None,
    **rule_options: Unpack[RuleOptions],
) -> VecEnv:
    """`num_envs` games against `opponent` as an SB3 `VecEnv`, with masks for MaskablePPO."""
    limit = step_limit("max_episode_steps", max_episode_steps)
    return SoloVecEnv(num_envs, opponent, seed, render_mode, illegal, limit, rule_options)


class SoloVecEnv(SoloBatch, VecEnv):
    """A finished game begins again in the same step, and leaves its `terminal_observation`."""

    spec = None

    def __init__(
        self,
        num_envs: int,
        opponent: AgentLike,
        seed: int | None,
        render_mode: str | None,
        illegal: str,
        limit: int | None,
        rule_options: RuleOptions,
    ) -> None:
        self._set_up(rule_options, render_mode, illegal)
        self._create_games(num_envs, opponent)
        reseed(self._games, seed)
        self._limit, self._start_time = limit, time.time()
        self._actions = np.zeros_like(self._steps)
        super().__init__(len(self._games), self.single_observation_space, self.single_action_space)

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        if isinstance(options, list | tuple) and len(options) != self.num_envs:
            raise InputError(
                f"Got {len(options)} sets of options for {self.num_envs} games. "
                "Give one for each, or a single dict."
            )
        super().set_options(options)

    def reset(self) -> Floats:
        games, by_start = self._games, dict[Start | None, list[int]]()
        for game, options in enumerate(self._options):
            start = self._start(options)
            by_start.setdefault(start, []).append(game)
        reseed(games, self._seeds)
        self._reset_seeds()
        self._reset_options()
        for start, chosen in by_start.items():
            games.reset(np.array(chosen), start)
        games.open(strict=self._strict)
        self._begun, self._steps[:] = True, 0
        observations, masks = games.observe(LEARNER)
        self.reset_infos = self._infos(games.all_indices, masks)
        self._renderer.changed(games)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._require_reset()
        self._games.require_no_failed_reply()
        self._actions = self._games.check_actions(actions, strict=self._strict).copy()

    def step_wait(self) -> VecEnvStepReturn:
        games = self._games
        games.move(self._actions, strict=self._strict)
        self._steps += 1
        rewards, over = games.outcomes()
        done = over | (self._steps >= (self._limit or np.inf))
        # SB3 keeps the last observations, so an array is never reused.
        observations, masks = games.observe(LEARNER)
        infos = self._infos(games.all_indices, masks)
        for info, truncated in zip(infos, (done & ~over).tolist(), strict=True):
            info["TimeLimit.truncated"] = truncated

        index, seconds = np.flatnonzero(done), round(time.time() - self._start_time, 6)
        for game, last in zip(index.tolist(), observations[index], strict=True):
            episode = {"r": float(rewards[game]), "l": int(self._steps[game]), "t": seconds}
            infos[game] |= {"episode": episode, "terminal_observation": last}
        self._steps[index] = 0
        games.begin(index, strict=self._strict)
        observations[index], masks = games.observe(LEARNER, index)
        for game, info in zip(index.tolist(), self._infos(index, masks), strict=True):
            self.reset_infos[game] = info
        self._renderer.changed(games)
        return observations, rewards, done, infos

    def _infos(self, index: Ints, masks: Masks) -> list[Info]:
        names = ("action_mask", *self._games.tally_names)
        columns = self._games.tally(LEARNER)[:, index].tolist()
        return [dict(zip(names, row, strict=True)) for row in zip(masks, *columns, strict=True)]

    def _game_numbers(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[k] for k in self._get_indices(indices)]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:
            return list(self.action_masks())
        if method_name == "set_wrapper_attr":  # how SB3's users reach past Gymnasium's wrappers
            self.set_attr(args[0], args[1], indices)
            return [True] * len(self._game_numbers(indices))
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        if method_name == "render" and self.render_mode == "human":
            indices = 0  # there is one window
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._read(attr_name, self._game_numbers(indices))

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        self._write(attr_name, value, self._game_numbers(indices))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """SB3 asks about `Monitor` to learn whether infos hold episode statistics, as these do."""
        return [wrapper_class is Monitor] * len(self._game_numbers(indices))

    def get_images(self) -> Sequence[np.ndarray | None]:
        if self.render_mode != "rgb_array":
            warnings.warn("Images need render_mode='rgb_array'.", stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        self._renderer.close()
