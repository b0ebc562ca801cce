"""A move in words, with what it means for whose turn comes next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..game.state import State
from ..views.moves import Move, move_of
from ..views.scene import possessive


@dataclass(frozen=True)
class NarratedMove(Move):
    announcement: str | None  # with open hand: that a turn is skipped, or that a round begins


def narrate(before: State, action: int, names: Sequence[str]) -> NarratedMove:
    """`move_of`, with an announcement where open hand's turn order would surprise a player."""
    move, after, announcement = move_of(before, action, names), before.play(action), None
    if before.rules.open_hand and move.reason is None:
        if after.roller is not None:
            announcement = "A new round begins, with new hands."
        elif after.mover == before.mover:
            waiting = move.after.sides[1 - before.mover].name
            announcement = f"{possessive(waiting)} hand is empty: turn skipped."
    return NarratedMove(**vars(move), announcement=announcement)
