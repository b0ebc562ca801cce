"""Connects an environment's `render_mode` to the views, which are imported when first drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, brief, require_extra
from ..game.batch import Games
from ..game.state import snapshot
from ..views.scene import scene_of
from ..views.text import scene_text

if TYPE_CHECKING:
    from ..views.window import Window

Frame: TypeAlias = str | NDArray[np.uint8]  # text, or RGB [height, width, 3]
RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


class Renderer:
    """Draws games in one mode. It can be copied and pickled with its environment."""

    def __init__(self, mode: str | None) -> None:
        modes = RENDER_METADATA["render_modes"]
        if mode is not None and mode not in modes:
            raise InputError(f"render_mode must be None or one of {modes}, not {brief(mode)}.")
        if mode == "human":
            require_extra("views", "render_mode='human'", "pygame")
        self.mode = mode
        self._window: Window | None = None

    def render(self, games: Games, game: int = 0) -> Frame | None:
        """Text for `ansi`, pixels for `rgb_array`, and for `human` a window and None."""
        if self.mode is None:
            gymnasium.logger.warn("render() needs a render_mode. Pass one when making the env.")
            return None
        scene = scene_of(snapshot(games, game))
        if self.mode == "ansi":
            return scene_text(scene)
        from ..views.picture import draw_picture

        picture = draw_picture(scene)
        if self.mode == "rgb_array":
            return np.array(picture)
        if self._window is None:
            from ..views.window import Window

            self._window = Window(RENDER_METADATA["render_fps"])
        self._window.show(picture)
        return None

    def changed(self, games: Games) -> None:
        """Call this after every reset and step: `human` mode draws without a call to `render`."""
        if self.mode == "human":
            self.render(games)

    def close(self) -> None:
        """Close the window, if one is open."""
        if self._window is not None:
            self._window.close()
            self._window = None

    def __reduce__(self) -> tuple[type[Renderer], tuple[str | None]]:
        # A window cannot be copied. The copy opens one when it first draws.
        return Renderer, (self.mode,)
