"""What the two environments that hold a single game have in common."""

from __future__ import annotations

from typing import Any

from ..game.batch import Games, Summary
from ..game.state import State, snapshot
from .settings import Settings


class OneGame(Settings):
    _games: Games

    def _info(self, summary: Summary, seat: int) -> dict[str, Any]:
        _, _, _, forfeiter, scores, worths = summary
        illegal = 1 if forfeiter == seat else 0
        info = {"score": scores[seat], "opponent_score": scores[1 - seat], "illegal": illegal}
        if self._rules.betting:
            info["worth"], info["opponent_worth"] = worths[seat], worths[1 - seat]
        return info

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
