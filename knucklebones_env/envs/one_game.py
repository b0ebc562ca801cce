"""The base of the two environments that hold a single game: `aec.py` and `single.py`."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from ..game.batch import Games, Summary
from ..game.state import State, snapshot
from .rendering import Frame
from .settings import Settings


class PlayerInfo(TypedDict):
    """One player's info dict, from that player's side."""

    score: int
    opponent_score: int
    illegal: int  # 1 if this player forfeited
    worth: NotRequired[int]  # of the purse, with betting
    opponent_worth: NotRequired[int]


class OneGame(Settings):
    _games: Games

    def _info(self, summary: Summary, seat: int) -> PlayerInfo:
        _, _, _, forfeiter, scores, worths = summary
        illegal = 1 if forfeiter == seat else 0
        info: PlayerInfo = {
            "score": scores[seat],
            "opponent_score": scores[1 - seat],
            "illegal": illegal,
        }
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

    def render(self) -> Frame | None:
        return self._renderer.render(self._games)

    def close(self) -> None:
        self._renderer.close()
