"""The game in pure JAX, as a `pgx.Env`. It needs the `jax` extra."""

from ..errors import require_extra

require_extra("jax", "knucklebones_env.jax", "jax", "pgx")

from .env import Knucklebones  # noqa: E402
from .state import State  # noqa: E402

__all__ = ["Knucklebones", "State"]
