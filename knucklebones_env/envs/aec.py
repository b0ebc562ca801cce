"""The PettingZoo AEC environment."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from ..errors import InputError
from ..game.layout import AGENTS, Floats
from ..game.options import RuleOptions
from .common import game_seeds, observation_box, reseed, step_limit
from .one_game import OneGame
from .overseen import OverseenGames
from .rendering import RENDER_METADATA

Observation = dict[str, NDArray[Any]]
_SEATS = {agent: seat for seat, agent in enumerate(AGENTS)}


class KnucklebonesEnv(OneGame, AECEnv):  # type: ignore[misc]
    """Two players, `player_0` and `player_1`, who take turns. See docs/environments.md."""

    metadata = {"name": "knucklebones_v0", "is_parallelizable": False, **RENDER_METADATA}  # noqa: RUF012

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        max_cycles: int | None = None,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        super().__init__()
        self._set_up(rule_options, render_mode, illegal)
        self.max_cycles = step_limit("max_cycles", max_cycles)
        self._games = OverseenGames(self.rules, 1)

        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.state_space = observation_box(self.rules)
        self.action_spaces: dict[str, Any] = {
            a: spaces.Discrete(self.rules.actions) for a in AGENTS
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(self.rules),
                action_mask=spaces.Box(0, 1, (self.rules.actions,), np.int8),
            )
            for agent in AGENTS
        }

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        space: spaces.Space[Any] = self.action_spaces[agent]
        return space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        start = self._start(options)
        if not self._begun:  # not in __init__, or SuperSuit's copies would all roll the same dice
            self._games.seed(game_seeds(None, 1))
        reseed(self._games, seed)
        self._games.reset(start=start)
        self._begun, self._moves = True, 0
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self._skip_agent_selection = None
        self._sync_from_game()

    def step(self, action: int | None) -> None:
        self._require_reset()
        if not self.agents:
            raise InputError("The episode is over and both agents have left. Call reset().")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self._games.step_one(action, strict=self._strict)
        self._moves += 1
        self._sync_from_game()

    def _sync_from_game(self) -> None:
        games = self._games
        summary = games.summary()
        turn, over, result = summary[:3]
        self.infos = {AGENTS[0]: self._info(summary, 0), AGENTS[1]: self._info(summary, 1)}
        self.agent_selection = AGENTS[1 - turn if over else turn]
        if over:
            self.rewards = dict(zip(AGENTS, (float(result), float(-result)), strict=True))
            self.terminations = dict.fromkeys(AGENTS, True)
            self._accumulate_rewards()
        elif self.max_cycles and self._moves >= len(AGENTS) * self.max_cycles:
            self.truncations = dict.fromkeys(AGENTS, True)
        self._renderer.changed(games)

    def observe(self, agent: str) -> Observation:
        self._require_reset()
        observations, masks = self._games.observe(_SEATS[agent])
        return {"observation": observations[0], "action_mask": masks[0]}

    def last(self, observe: bool = True) -> Any:
        self._require_reset()
        return super().last(observe)

    def state(self) -> Floats:
        """Nothing is hidden in this game, so the global state is player_0's observation."""
        return self.observe(AGENTS[0])["observation"]


def env(**options: Any) -> KnucklebonesEnv:
    """The AEC environment. Takes `render_mode`, `illegal`, `max_cycles` and the rule options."""
    return KnucklebonesEnv(**options)


def raw_env(**options: Any) -> KnucklebonesEnv:
    """The same, but a masked action raises `ValueError` where `env` would forfeit."""
    return KnucklebonesEnv(**{"illegal": "raise", **options})
