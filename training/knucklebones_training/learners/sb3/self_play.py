"""A `VecEnv` in which a model plays frozen snapshots of itself, as in fictitious self-play."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from knucklebones_env.agents.external.sb3.agent import Model, is_model
from knucklebones_env.envs.common import game_count, game_seeds, observation_box, reseed
from knucklebones_env.envs.overseen import OverseenGames
from knucklebones_env.errors import InputError, brief, whole_number
from knucklebones_env.game.batch import Games
from knucklebones_env.game.layout import Flags, Floats
from knucklebones_env.game.options import RuleOptions, Rules
from knucklebones_env.networks.export import Export

from ...sb3.export import as_export
from ..ppo.pool import OpponentsConfig, Pool


class PoolEnv(VecEnv):
    """Player 0's view of `games`. A step is its move and the replies of an opponent from `pool`.

    A reset leaves the games as they stand. So a new call of `learn` goes on where the last one
    stopped, and SB3 holds no state that a checkpoint would need.
    """

    render_mode = None

    def __init__(self, games: Games, pool: Pool) -> None:
        self.games, self.pool, self.rules = games, pool, games.rules
        self.rng = np.random.default_rng()  # draws each new game's opponent
        actions: spaces.Space[np.int64] = spaces.Discrete(self.rules.actions)
        super().__init__(len(games), observation_box(self.rules), actions)

    def reset(self) -> Floats:
        return self._observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = self.games.check_actions(actions, strict=False)

    def step_wait(self) -> VecEnvStepReturn:
        rewards, signs = self.pool.play(self.games, self.games.all_indices, self._actions, self.rng)
        return self._observe(), rewards, signs == 0, [{} for _ in range(self.num_envs)]

    def _observe(self) -> Floats:
        observations, self._masks = self.games.observe()
        return observations

    def action_masks(self) -> Flags:
        """[game, action]: which actions are legal now."""
        return self._masks.view(np.bool_)

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> Any:
        results = getattr(self, method_name)(*args, **kwargs)
        return results if indices is None else [results[k] for k in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[object]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise InputError(f"{attr_name} cannot be set. Pass settings when making the env.")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


class SelfPlayEnv(PoolEnv):
    """`num_envs` games against snapshots of the model that is given to `follow`.

    A snapshot is taken at each reset and after every `snapshot_every` of the model's moves. Each
    new game draws one of the newest `max_snapshots`, which takes the move that it rates best.
    """

    def __init__(
        self,
        num_envs: int,
        *,
        snapshot_every: int = 32_768,
        max_snapshots: int = 4,
        seed: int | None = None,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        self._every = whole_number("snapshot_every", snapshot_every, 1)
        pool_size = whole_number("max_snapshots", max_snapshots, 1, 64)
        opponents = OpponentsConfig(latest=0, snapshots=1, max_snapshots=pool_size)
        games = OverseenGames(Rules.from_options(rule_options), game_count(num_envs))
        games.seed(game_seeds(seed, len(games)))
        super().__init__(games, Pool(opponents, games.rules, len(games), self._snapshot))
        self.rng, self._steps = np.random.default_rng(seed), 0
        self._model: BaseAlgorithm | None = None

    def follow(self, model: BaseAlgorithm) -> None:
        """Take snapshots of `model`, which must be one that `export_policy` takes."""
        if not is_model(model):
            raise InputError(f"follow takes a Stable-Baselines3 model, not {brief(model)}.")
        as_export(model, Model(model, self.rules).rules, critic=False)
        self._model = model

    def _snapshot(self) -> Export:
        if self._model is None:
            raise InputError("There is no model to play against. Call env.follow(model) first.")
        return as_export(self._model, self.rules, critic=False)

    def reset(self) -> Floats:
        self.pool.add_snapshot()
        if self._seeds[0] is not None:
            reseed(self.games, self._seeds)
            self.rng = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        self.games.reset()
        self.pool.begin(self.games, self.games.all_indices, self.rng)
        return self._observe()

    def step_wait(self) -> VecEnvStepReturn:
        self._steps += self.num_envs
        if self._steps % self._every < self.num_envs:
            self.pool.add_snapshot()
        return super().step_wait()
