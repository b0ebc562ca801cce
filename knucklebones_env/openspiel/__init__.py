"""Importing this registers the game with OpenSpiel. It needs the `openspiel` extra."""

from typing import Any

from ..errors import InputError, brief, require_extra

require_extra("openspiel", "knucklebones_env.openspiel", "pyspiel")

import pyspiel  # noqa: E402

from ..agents.external.openspiel_agents import is_player, seated  # noqa: E402
from ..game.options import Rules  # noqa: E402
from .game import GAME_TYPE, NAME, KnucklebonesGame, parameters_of  # noqa: E402
from .players import Bot, Policy  # noqa: E402

__all__ = ["Bot", "Policy", "load_game", "seat"]

pyspiel.register_game(GAME_TYPE, KnucklebonesGame)


def load_game(**rule_options: Any) -> KnucklebonesGame:
    """`pyspiel.load_game("python_knucklebones", ...)`, from rule options as `kb.env` takes them."""
    return KnucklebonesGame(parameters_of(Rules.from_options(rule_options)))


def seat(game: KnucklebonesGame, bot: Any, *, player: int) -> Any:
    """An agent from a bot or policy that was made for `player`, but does not say so."""
    if not (isinstance(game, KnucklebonesGame) and is_player(bot)):
        raise InputError(
            f"seat takes the game {NAME} and an OpenSpiel bot or policy, "
            f"not {brief(game)} and {brief(bot)}."
        )
    return seated(bot, game.rules, player)
