"""Importing this registers the game with OpenSpiel. It needs the `openspiel` extra.

Read `game.py` first. `players.py` wraps our agents as OpenSpiel's bots and policies, and `seats.py`
wraps those as our agents.
"""

from ..errors import require_extra

require_extra("openspiel", "knucklebones_env.openspiel", "pyspiel")

import pyspiel  # noqa: E402

from ..agents.external.frameworks import add_framework  # noqa: E402
from .game import GAME_TYPE, KnucklebonesGame, load_game  # noqa: E402
from .game import NAME as NAME  # noqa: E402
from .players import Bot, Policy  # noqa: E402
from .seats import FRAMEWORK, seat  # noqa: E402

__all__ = ["Bot", "Policy", "load_game", "seat"]

pyspiel.register_game(GAME_TYPE, KnucklebonesGame)
add_framework(FRAMEWORK)
