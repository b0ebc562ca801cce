"""The native Gymnasium vector environment."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from ..agents.base import AgentLike
from ..errors import InputError, as_whole, brief
from ..game.layout import Flags, Floats, Ints, Masks
from ..game.options import RuleOptions
from .common import Seed, reseed, step_limit
from .rendering import RENDER_METADATA
from .solo import LEARNER
from .solo_batch import SoloBatch

Info = dict[str, Any]


class KnucklebonesVectorEnv(SoloBatch, VectorEnv):
    """`num_envs` single-agent games, stepped together. See `KnucklebonesGymEnv`.

    It gives the same results as a `SyncVectorEnv` of those, in each autoreset mode: with one seed,
    game `i` is the single env seeded with seed + `i`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, **RENDER_METADATA}  # noqa: RUF012
    _RESET_KEYS = (*SoloBatch._RESET_KEYS, "reset_mask")

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: AgentLike = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,  # `make_vec` passes it on; there is no checker
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        self._set_up(rule_options, render_mode, illegal)
        self._limit = step_limit("max_episode_steps", max_episode_steps)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self._create_games(num_envs, opponent)
        self.num_envs = len(self._games)
        self._ended: Flags = np.zeros(self.num_envs, np.bool_)  # and not yet reset
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Seed = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Options apply to every game. `reset_mask` among them resets only the games it marks."""
        start = self._start(options)
        chosen = self._reset_mask(options)
        reseed(self._games, seed, chosen)
        super().reset(seed=as_whole(seed))
        self._games.begin(np.flatnonzero(chosen), start, strict=self._strict)
        self._begun, self._steps[chosen], self._ended = True, 0, self._ended & ~chosen
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Flags, Flags, Info]:
        self._require_reset()
        games, ended_before = self._games, np.flatnonzero(self._ended)
        games.require_no_failed_reply()
        restarting = self.autoreset_mode is AutoresetMode.NEXT_STEP
        if restarting and self._limit:
            games.states["over"][ended_before] = (
                True  # so that a truncated game ignores its action too
            )
        games.step(games.check_actions(actions, strict=self._strict))
        if restarting:
            games.reset(ended_before)
        games.reply(strict=self._strict)
        rewards, terminated = games.outcomes()
        rewards[ended_before] = 0
        truncated = np.zeros(self.num_envs, np.bool_)
        if self._limit:
            self._steps += 1
            if restarting:
                self._steps[ended_before] = 0
            truncated = self._steps >= self._limit
        self._ended = terminated | truncated

        final: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            index = np.flatnonzero(self._ended)
            final = self._final_info_of(index, self._ended)
            games.begin(index, strict=self._strict)
            self._ended[:], self._steps[index] = False, 0
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | final

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Each game's attribute `name`, or if that is a method, its result."""
        attributes = self._read(name, range(self.num_envs))
        call_them = name != "opponent"  # an opponent may be a function
        return tuple(f(*args, **kwargs) if call_them and callable(f) else f for f in attributes)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Set `name` in every game. A list or tuple gives a value for each."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"Got {len(values)} values for {self.num_envs} games. Give one each.")
        games_by_value: dict[str | int, list[int]] = {}
        for game, value in enumerate(values):
            games_by_value.setdefault(value if isinstance(value, str) else id(value), []).append(
                game
            )
        for chosen in games_by_value.values():
            self._write(name, values[chosen[0]], chosen)

    def render(self) -> Any:
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._games)
        return tuple(self._renderer.render(self._games, game) for game in range(self.num_envs))

    def close_extras(self, **kwargs: object) -> None:
        self._renderer.close()

    def _observe(self) -> tuple[Floats, Info]:
        observations, masks = self._games.observe(LEARNER)
        self._renderer.changed(self._games)
        info = self._info(masks, self._games.tally(LEARNER), np.ones(self.num_envs, np.bool_))
        return observations, info

    def _info(self, masks: Masks, tallies: Ints, present: Flags) -> Info:
        """Gymnasium's vector info: an array for each key, and in `_key` the games that have it."""
        info = {"action_mask": masks, **dict(zip(self._games.tally_names, tallies, strict=True))}
        return info | {f"_{key}": present.copy() for key in info}

    def _final_info_of(self, index: Ints, ended: Flags) -> Info:
        """`final_obs` and `final_info` of the games that same-step autoreset will restart."""
        observations = np.full(self.num_envs, None, object)
        masks = np.zeros((self.num_envs, self.rules.actions), np.int8)
        last, masks[index] = self._games.observe(LEARNER, index)
        observations[index] = np.fromiter(last, object)
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(masks, self._games.tally(LEARNER) * ended, ended),
            "_final_info": ended.copy(),
        }

    def _reset_mask(self, options: Info | None) -> Flags:
        if not options or options.get("reset_mask") is None:
            return np.ones(self.num_envs, np.bool_)
        self._require_reset()
        chosen = np.asarray(options["reset_mask"])
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be an array of {self.num_envs} booleans.")
        return chosen


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        known = [each.value for each in AutoresetMode]
        raise InputError(
            f"autoreset_mode must be an AutoresetMode or one of {known}, not {brief(mode)}."
        ) from None
