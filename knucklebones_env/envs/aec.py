"""The PettingZoo AEC environment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, Unpack, overload

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ..errors import InputError
from ..game.layout import AGENTS, Floats
from ..game.observation import Observation
from ..game.options import RuleOptions
from .common import game_seeds, observation_box, reseed, step_limit
from .one_game import OneGame, PlayerInfo
from .overseen import OverseenGames
from .rendering import RENDER_METADATA

_SEATS = {agent: seat for seat, agent in enumerate(AGENTS)}


class EnvOptions(RuleOptions, total=False):
    """The keywords of `env` and `raw_env`."""

    render_mode: str | None
    illegal: str
    max_cycles: int | None


class KnucklebonesEnv(OneGame, AECEnv):  # type: ignore[misc]
    """Two agents, `player_0` and `player_1`, of whom `agent_selection` is to move.

    The environment rolls the dice. Rewards are 0 until the episode ends, and then +1, -1 or 0.
    docs/environments.md specifies observations, actions and options.
    """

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
        self.action_spaces: dict[str, spaces.Space[np.int64]] = {
            a: spaces.Discrete(self.rules.actions) for a in AGENTS
        }
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(self.rules),
                action_mask=spaces.Box(0, 1, (self.rules.actions,), np.int8),
            )
            for agent in AGENTS
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, object] | None = None) -> None:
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
        """Update PettingZoo's per-agent dicts and `agent_selection`, after a reset or a move."""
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

    @overload
    def last(
        self, observe: Literal[True] = True
    ) -> tuple[Observation, float, bool, bool, PlayerInfo]: ...
    @overload
    def last(self, observe: bool) -> tuple[Observation | None, float, bool, bool, PlayerInfo]: ...
    def last(self, observe: bool = True) -> object:
        self._require_reset()
        return super().last(observe)

    def state(self) -> Floats:
        """Nothing is hidden in this game, so the global state is player_0's observation."""
        return self.observe(AGENTS[0])["observation"]


def env(**options: Unpack[EnvOptions]) -> KnucklebonesEnv:
    """The PettingZoo AEC environment.

    It takes the rule options, `render_mode`, `illegal` and `max_cycles`.
    """
    return KnucklebonesEnv(**options)


def raw_env(**options: Unpack[EnvOptions]) -> KnucklebonesEnv:
    """`env` with `illegal="raise"`: a masked action raises `ValueError`, and does not forfeit."""
    options.setdefault("illegal", "raise")
    return KnucklebonesEnv(**options)
