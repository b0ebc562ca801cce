"""The error of a 16-bit table: five faces solved with 16 bits and with 32, and compared."""

import os
import tempfile
from unittest.mock import patch

import numpy as np

from knucklebones_env.solver import solve
from knucklebones_env.solver.classic import table


def values(bits: int) -> np.ndarray:
    """A million five-face positions, solved with 16 or 32 bits."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, KNUCKLEBONES_HOME=folder),
        patch.object(table, "WIDE_UP_TO", 5 if bits == 32 else 4),
    ):
        solved = solve.solve(5)
        positions = np.random.default_rng(0).integers(0, len(solved.duels), (10**6, 3), np.int16)
        return solved.after_move(positions)


if __name__ == "__main__":
    errors = abs(values(16) - values(32))
    print(f"mean error {errors.mean():.1e}, largest {errors.max():.1e}")
