"""The Gymnasium single-agent view."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..errors import whole_number
from ..game.options import Rules
from ..game.position import Start
from ..game.snapshot import State, snapshot
from ..game.state import Flags, Floats
from .common import game_seeds, not_reset, observation_box, raises_on_illegal
from .rendering import RENDER_METADATA, Renderer
from .solo import LEARNER, SoloGames


class KnucklebonesGymEnv(gymnasium.Env[Floats, Any]):
    """The learner is player_0, and `opponent` plays the other seat. See docs/environments.md."""

    metadata = dict(RENDER_METADATA)  # noqa: RUF012

    def __init__(
        self,
        *,
        opponent: Any = "random",
        render_mode: str | None = None,
        illegal: str = "forfeit",
        **rule_options: Any,
    ) -> None:
        self.rules = Rules.from_options(rule_options)
        self.render_mode = render_mode
        self.observation_space = observation_box(self.rules)
        self.action_space = spaces.Discrete(self.rules.actions)
        self._renderer = Renderer(render_mode)
        self._strict = raises_on_illegal(illegal)
        self._games = SoloGames(self.rules, 1, opponent)
        self._seeded_from: np.random.Generator | None = None
        self._paid = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        start = Start.from_options(options, self.rules) if options else None
        super().reset(seed=None if seed is None else whole_number("seed", seed, 0))
        if self._seeded_from is not self.np_random:  # a seed, a first reset or a new generator
            self._seeded_from = self.np_random
            drawn = int(self.np_random.integers(2**63))
            self._games.seed(game_seeds(drawn if seed is None else seed, 1))
        self._games.begin(start=start)
        self._paid = False
        return self._look()

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._seeded_from is None:
            raise not_reset()
        self._games.move(self._games.checked([action], strict=self._strict))
        _, over, result = self._games.status()
        reward = 0.0 if self._paid else float(result)
        self._paid = over
        observation, info = self._look()
        return observation, reward, over, False, info

    def _look(self) -> tuple[Floats, dict[str, Any]]:
        games = self._games
        observations, masks = games.observe(LEARNER)
        info = dict(zip(games.tally_names, games.tally(LEARNER).ravel().tolist(), strict=True))
        self._renderer.changed(games)
        return observations[0], {"action_mask": masks[0], **info}

    def action_masks(self) -> Flags:
        """Which actions are legal now. sb3-contrib's MaskablePPO asks for this."""
        mask: Flags = self._games.observe(LEARNER)[1][0].view(np.bool_)
        return mask

    def snapshot(self) -> State:
        """The game as it stands, as an immutable value to search from."""
        if self._seeded_from is None:
            raise not_reset()
        return snapshot(self._games)

    @property
    def position(self) -> str:
        """Position text, with the learner's rows first."""
        return snapshot(self._games).position

    def render(self) -> Any:
        return self._renderer.render(self._games)

    def close(self) -> None:
        self._renderer.close()
