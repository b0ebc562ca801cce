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
    games_of_agent: Mapping[Opponent, int],
    positions: int,
    *,
    exact: bool,
    max_queries: int | None,
) -> QueryMeter:
    """The query budget of one card, which plays each agent in `games_of_agent` for so many games.

    It refuses at once if those games are likely to need more than `max_queries`.
    """
    rules = player.rules
    every_position = Size(rules, merged=False).states if exact else 0

    def needed(agent: Opponent) -> int:
        return round(games_of_agent[agent] * moves_per_game(rules)) + every_position

    def forecast(agent: Opponent) -> int:
        if agent is not player and agent in games_of_agent:
            return needed(agent)
        return needed(player) + positions  # it is the player, or inside the player

    external = [agent for agent in games_of_agent if isinstance(agent, ExternalAgent)]
    if max_queries is not None and (queries := sum(map(needed, external))) > max_queries:
        fix = "leave out exact, which asks about every position" if exact else "play fewer games"
        raise InputError(
            f"This would ask about {queries:,} questions, at {moves_per_game(rules):.0f} a game, "
            f"and max_questions is {max_queries:,}. Raise it, name one opponent, or {fix}."
        )
    return QueryMeter(
        forecast, "To ask fewer, set games and max_questions (--max-questions).", max_queries
    )


@functools.cache
def moves_per_game(rules: Rules) -> float:
    """About how many moves one player makes in a game, as measured on `greedy`."""
    player, moves = as_opponent(f"{SHIPPED}greedy", rules), []
    for rival in (as_opponent(f"{SHIPPED}random", rules), player):
        batch = Batch(rules, np.arange(_TRIAL_GAMES), 0, paired=False)
        batch.play_out((player, rival), lambda _, __, index, ___: moves.append(len(index)))
    return sum(moves) / (4 * _TRIAL_GAMES)
