"""What the two environments that hold a single game have in common."""

from __future__ import annotations

from typing import Any

from ..game.batch import Games
from ..game.snapshot import State, snapshot
from .common import not_reset
from .rendering import Renderer


class OneGame:
    _games: Games
    _renderer: Renderer
    _begun = False

    def _require_reset(self) -> None:
        if not self._begun:
            raise not_reset()

    def _tally(self, seat: int) -> dict[str, Any]:
        numbers = self._games.tally(seat).ravel().tolist()
        return dict(zip(self._games.tally_names, numbers, strict=True))

    def snapshot(self) -> State:
        """The game as it stands, as an immutable value to search from."""
        self._require_reset()
        return snapshot(self._games)

    @property
    def position(self) -> str:
        """Position text, with player_0's rows first."""
        return snapshot(self._games).position

    def render(self) -> Any:
        return self._renderer.render(self._games)

    def close(self) -> None:
        self._renderer.close()
