"""What Gymnasium's and Stable-Baselines3's vector environments share.

Those libraries' `get_attr` and `set_attr` reach into each sub-environment by name. A native batch
has no sub-environments, so `_read` and `_write` emulate their attributes.
"""

from __future__ import annotations

import difflib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ..agents.base import AgentLike
from ..errors import InputError
from ..game.layout import Flags
from ..game.options import RULE_OPTIONS
from ..game.state import snapshot
from .common import game_count, game_seeds, observation_box
from .settings import Settings
from .solo import LEARNER, SoloGames

_SHARED = ("illegal", "render_mode", "rules", *RULE_OPTIONS)


class SoloBatch(Settings):
    """A mixin for vector environments over `SoloGames`. Call `_set_up`, then `_create_games`."""

    def _create_games(self, num_envs: int, opponent: AgentLike) -> None:
        """Create the games, seeded from system entropy, and one game's spaces."""
        self._games = SoloGames(self.rules, game_count(num_envs), opponent)
        self._games.seed(game_seeds(None, len(self._games)))
        self._steps = np.zeros(len(self._games), np.int64)  # [game]: the learner's, this episode
        self._user_attributes: dict[str, dict[int, object]] = {}  # [name][game]
        self.single_observation_space = observation_box(self.rules)
        self.single_action_space: spaces.Space[np.int64] = spaces.Discrete(self.rules.actions)

    @property
    def opponent(self) -> AgentLike:
        """The first game's opponent, as it was given. Assigning one seats it in every game."""
        return self._games.opponent_in(0)

    @opponent.setter
    def opponent(self, agent: AgentLike) -> None:
        self._games.seat(agent)

    def action_masks(self) -> Flags:
        """[game, action]: which actions are legal now."""
        return self._games.observe(LEARNER)[1].view(np.bool_)

    def _per_game_getters(self) -> dict[str, Callable[[int], object]]:
        """The attributes of an emulated sub-environment, each as a function of its game."""
        games = self._games

        def mask(game: int) -> Flags:
            masks = games.observe(LEARNER, games.all_indices[game : game + 1])[1]
            legal: Flags = masks[0].view(np.bool_)
            return legal

        return {
            "opponent": games.opponent_in,
            "position": lambda game: snapshot(games, game).position,
            "observation_space": lambda _: self.single_observation_space,
            "action_space": lambda _: self.single_action_space,
            "action_masks": lambda game: partial(mask, game),
            "snapshot": lambda game: partial(snapshot, games, game),
            "render": lambda game: partial(self._renderer.render, games, game),
        }

    def _read(self, name: str, chosen: Sequence[int]) -> list[Any]:
        """`get_attr` for the games `chosen`."""
        if name in (getters := self._per_game_getters()):
            return [getters[name](game) for game in chosen]
        if name in (*_SHARED, "metadata", "spec"):
            return [getattr(self, name)] * len(chosen)
        try:
            return [self._user_attributes[name][game] for game in chosen]
        except KeyError:
            raise AttributeError(f"A game of this batch has no attribute {name!r}.") from None

    def _write(self, name: str, value: object, chosen: Sequence[int]) -> None:
        """`set_attr` for the games `chosen`. A new name is stored, unless it looks like a typo."""
        if name == "opponent":
            self._games.seat(value, np.array(chosen, np.int64))
        elif name in _SHARED:
            if len(set(chosen)) < len(self._games):
                raise InputError(f"The games of a batch share {name}. Set it for all at once.")
            setattr(self, name, value)
        elif name in (
            *self._per_game_getters(),
            "metadata",
            "spec",
            "max_episode_steps",
            "autoreset_mode",
        ):
            raise InputError(f"{name} cannot be set. Pass it when making or resetting the env.")
        elif similar := difflib.get_close_matches(name, ("opponent", *_SHARED), 1, 0.85):
            raise InputError(f"{name!r} is not a setting. Did you mean {similar[0]!r}?")
        else:
            self._user_attributes.setdefault(name, {}).update(dict.fromkeys(chosen, value))
