"""The native Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ..errors import InputError, brief
from ..game.options import Rules
from ..game.position import Start
from ..game.state import Flags, Floats, Ints
from .common import game_count, game_seeds, not_reset, observation_box, raises_on_illegal
from .rendering import RENDER_METADATA, Renderer
from .solo import LEARNER, SoloGames

Info = dict[str, Any]


class KnucklebonesVectorEnv(VectorEnv):
    """`num_envs` single-agent games. With one seed, game `i` is the single env of seed + `i`."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, **RENDER_METADATA}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: Any = "random",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        **rule_options: Any,
    ) -> None:
        self.rules = Rules.from_options(rule_options)
        self.num_envs = game_count(num_envs)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._strict = raises_on_illegal(illegal)
        self._games = SoloGames(self.rules, self.num_envs, opponent)
        self._games.seed(game_seeds(None, self.num_envs))
        self._ended: Flags | None = None  # the games whose result has been paid

        self.single_observation_space = observation_box(self.rules)
        self.single_action_space = spaces.Discrete(self.rules.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Options apply to every game. `reset_mask` among them resets only the games it marks."""
        start = Start.from_options(options, self.rules) if options else None
        chosen = self._reset_mask(options)
        if seed is not None:
            kept = self._games.states[~chosen]
            self._games.seed(game_seeds(seed, self.num_envs))
            self._games.states[~chosen] = kept
            super().reset(seed=seed if isinstance(seed, int) else None)
        self._games.begin(np.flatnonzero(chosen), start)
        self._ended = ~chosen if self._ended is None else self._ended & ~chosen
        return self._look()

    def step(self, actions: Any) -> tuple[Floats, Floats, Flags, Flags, Info]:
        if self._ended is None:
            raise not_reset()
        games, paid = self._games, np.flatnonzero(self._ended)
        games.step(games.checked(actions, strict=self._strict))
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            games.reset(paid)
        games.reply()
        rewards, ended = games.states["result"].astype(np.float32), games.states["over"].copy()
        rewards[paid] = 0
        self._ended = ended.copy()

        final: Info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            index = np.flatnonzero(ended)
            final = self._final(index, ended)
            games.begin(index)
            self._ended[:] = False
        observations, info = self._look()
        return observations, rewards, ended, np.zeros(self.num_envs, np.bool_), info | final

    def action_masks(self) -> Flags:
        """[game, action]: which actions are legal now."""
        return self._games.observe(LEARNER)[1].view(np.bool_)

    def render(self) -> Any:
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._games)
        return tuple(self._renderer.render(self._games, game) for game in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()

    def _look(self) -> tuple[Floats, Info]:
        observations, masks = self._games.observe(LEARNER)
        self._renderer.changed(self._games)
        info = self._info(masks, self._games.tally(LEARNER), np.ones(self.num_envs, np.bool_))
        return observations, info

    def _info(self, masks: Any, tallies: Ints, present: Flags) -> Info:
        info = {"action_mask": masks, **dict(zip(self._games.tally_names, tallies, strict=True))}
        return info | {f"_{key}": present.copy() for key in info}

    def _final(self, index: Ints, ended: Flags) -> Info:
        observations = np.full(self.num_envs, None, object)
        observations[index] = np.fromiter(self._games.observe(LEARNER, index)[0], object)
        masks = np.zeros((self.num_envs, self.rules.actions), np.int8)
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(masks, self._games.tally(LEARNER) * ended, ended),
            "_final_info": ended.copy(),
        }

    def _reset_mask(self, options: Info | None) -> Flags:
        if not options or options.get("reset_mask") is None:
            return np.ones(self.num_envs, np.bool_)
        if self._ended is None:
            raise not_reset()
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
