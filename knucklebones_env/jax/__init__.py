"""The game in pure JAX, as a `pgx.Env`. It needs the `jax` extra."""

from typing import Literal, get_args

from ..errors import require_extra

require_extra("jax", "knucklebones_env.jax", "jax", "pgx")

import pgx  # noqa: E402

from .env import Knucklebones  # noqa: E402
from .state import ENV_ID, State  # noqa: E402

__all__ = ["Knucklebones", "State"]

# Pgx cannot register a game, and its API test refuses an id that is not in its own list. This adds
# ours to the test's copy of that list, and to nothing else.
_TEST = pgx.api_test.__globals__
if "EnvId" in _TEST:
    _TEST["EnvId"] = Literal[(*get_args(_TEST["EnvId"]), ENV_ID)]
