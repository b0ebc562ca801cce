"""The game in pure JAX, as a `pgx.Env`. It needs the `jax` extra.

Read `env.py` first. It has its own step, over the look-up tables of `tables.py`.
"""

from ..errors import require_extra

require_extra("jax", "knucklebones_env.jax", "jax", "pgx")

from .env import Knucklebones  # noqa: E402
from .state import State  # noqa: E402

__all__ = ["Knucklebones", "State"]
