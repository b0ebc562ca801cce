"""Forecasts how many positions an evaluation will ask an agent about, for `max_questions`."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import numpy as np

from ..agents.base import Opponent
from ..agents.external.meter import QueryMeter
from ..agents.external.objects import ExternalAgent
from ..agents.load import as_opponent
from ..agents.playout import Batch
from ..errors import InputError
from ..files import SHIPPED
from ..game.options import Rules
from ..solver.size import Size

_TRIAL_GAMES = 128


def card_meter(
    player: Opponent,
    seats: Mapping[Opponent, int],
    positions: int,
    *,
    exact: bool,
    most: int | None,
) -> QueryMeter:
    """`seats` holds each agent's games. Refuses a card whose games are likely to exceed `most`."""
    rules = player.rules
    every_position = Size(rules, merged=False).states if exact else 0

    def needed(agent: Opponent) -> int:
        return round(seats[agent] * moves_a_game(rules)) + every_position

    def forecast(agent: Opponent) -> int:
        if agent is not player and agent in seats:
            return needed(agent)
        return needed(player) + positions  # it is the player, or inside the player

    own = [agent for agent in seats if isinstance(agent, ExternalAgent)]
    if most is not None and (asked := sum(map(needed, own))) > most:
        fix = "leave out exact, which asks about every position" if exact else "play fewer games"
        raise InputError(
            f"This would ask about {asked:,} questions, at {moves_a_game(rules):.0f} a game, and "
            f"max_questions is {most:,}. Raise it, name one opponent, or {fix}."
        )
    return QueryMeter(
        forecast, "To ask fewer, set games and max_questions (--max-questions).", most
    )


@functools.cache
def moves_a_game(rules: Rules) -> float:
    """About how many one player makes. Games grow longer when both sides remove dice."""
    player, moves = as_opponent(f"{SHIPPED}greedy", rules), []
    for rival in (as_opponent(f"{SHIPPED}random", rules), player):
        batch = Batch(rules, np.arange(_TRIAL_GAMES), 0, paired=False)
        batch.play_out((player, rival), lambda _, __, index, ___: moves.append(len(index)))
    return sum(moves) / (4 * _TRIAL_GAMES)
