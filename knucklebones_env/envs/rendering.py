"""Connects an environment's `render_mode` to the views."""

from __future__ import annotations

from typing import Any

import gymnasium

from ..errors import InputError, brief
from ..game.batch import Games
from ..game.snapshot import snapshot
from ..views.text import draw_text

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 2}


class Renderer:
    """Draws games in one mode. It can be copied and pickled with its environment."""

    def __init__(self, mode: str | None) -> None:
        modes = RENDER_METADATA["render_modes"]
        if mode is not None and mode not in modes:
            raise InputError(f"render_mode must be None or one of {modes}, not {brief(mode)}.")
        self.mode = mode

    def render(self, games: Games, game: int = 0) -> Any:
        if self.mode is None:
            gymnasium.logger.warn("render() needs a render_mode. Pass one when making the env.")
            return None
        return draw_text(snapshot(games, game))

    def changed(self, games: Games) -> None:
        """Called after every reset and step, for the mode that draws without being asked."""
        if self.mode == "human":
            self.render(games)

    def close(self) -> None:
        """Release whatever drawing has opened."""
