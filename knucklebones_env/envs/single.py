"""The Gymnasium single-agent view."""

from __future__ import annotations

from typing import Any, SupportsIndex, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces

from ..agents.base import AgentLike
from ..errors import whole_number
from ..game.batch import Summary
from ..game.layout import Flags, Floats
from ..game.options import RuleOptions
from .common import game_seeds, observation_box
from .one_game import OneGame
from .rendering import RENDER_METADATA
from .solo import LEARNER, SoloGames


class KnucklebonesGymEnv(OneGame, gymnasium.Env[Floats, SupportsIndex]):
    """One learner, as player_0, against an `opponent` (by default `random`) in the other seat.

    `reset` and `step` play the opponent's moves up to the learner's next turn. The action mask is
    in `info["action_mask"]`, and comes from `action_masks()` too.
    """

    _games: SoloGames
    metadata = dict(RENDER_METADATA)  # noqa: RUF012

    def __init__(
        self,
        *,
        opponent: AgentLike = None,
        render_mode: str | None = None,
        illegal: str = "forfeit",
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        self._set_up(rule_options, render_mode, illegal)
        self.observation_space = observation_box(self.rules)
        self.action_space = spaces.Discrete(self.rules.actions)
        self._games = SoloGames(self.rules, 1, opponent)
        self._seeded_from: np.random.Generator | None = None
        self._reward_given = False

    @property
    def opponent(self) -> AgentLike:
        """The opponent, as it was given. A new one plays from its next move on."""
        return self._games.opponent_in(0)

    @opponent.setter
    def opponent(self, agent: AgentLike) -> None:
        self._games.seat(agent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        start = self._start(options)
        super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
        if self._seeded_from is not self.np_random:  # a seed, a first reset or a new generator
            self._seeded_from = self.np_random
            drawn = int(self.np_random.integers(2**63))
            self._games.seed(game_seeds(drawn if seed is None else seed, 1))
        self._games.begin(start=start, strict=self._strict)
        self._begun, self._reward_given = True, False
        return self._observe(self._games.summary())

    def step(self, action: SupportsIndex) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self._require_reset()
        self._games.require_no_failed_reply()
        self._games.step_one(action, strict=self._strict)
        self._games.reply(strict=self._strict)
        summary = self._games.summary()
        _, over, result = summary[:3]
        # The opponent can end a game during `reset`. The first step then pays, and no later one.
        reward = 0.0 if self._reward_given else float(result)
        self._reward_given = over
        observation, info = self._observe(summary)
        return observation, reward, over, False, info

    def _observe(self, summary: Summary) -> tuple[Floats, dict[str, Any]]:
        observations, masks = self._games.observe(LEARNER)
        self._renderer.changed(self._games)
        info = {"action_mask": masks[0], **self._info(summary, LEARNER)}
        info["opponent_illegal"] = self._info(summary, 1 - LEARNER)["illegal"]
        return observations[0], info

    def action_masks(self) -> Flags:
        """Which actions are legal now. sb3-contrib's MaskablePPO asks for this."""
        mask: Flags = self._games.observe(LEARNER)[1][0].view(np.bool_)
        return mask
