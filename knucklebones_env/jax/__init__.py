"""The classic game and lines in pure JAX, as a `pgx.Env`. It needs the `jax` extra.

Read `tables.py` first, which packs a row into one integer, and then `env.py`. JAX cannot call the
Numba kernels, so it has a step of its own, over look-up tables that those kernels build.
"""

from ..errors import require_extra

require_extra("jax", "knucklebones_env.jax", "jax", "pgx")

from .env import Knucklebones  # noqa: E402
from .state import State  # noqa: E402

__all__ = ["Knucklebones", "State"]
