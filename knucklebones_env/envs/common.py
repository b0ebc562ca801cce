"""Spaces, options and seeding that the environments share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..errors import InputError, brief, whole_number
from ..game.chance import consecutive_seeds, unrelated_seeds
from ..game.observation import Layout
from ..game.options import Rules

MAX_GAMES = 2**22


def observation_box(rules: Rules) -> spaces.Space[Any]:
    high = Layout.of(rules).high
    return spaces.Box(np.zeros_like(high), high.copy(), dtype=np.float32)


def raises_on_illegal(illegal: str) -> bool:
    if illegal not in ("forfeit", "raise"):
        raise InputError(f"illegal must be 'forfeit' or 'raise', not {brief(illegal)}.")
    return illegal == "raise"


def game_count(num_envs: Any) -> int:
    return whole_number("num_envs", num_envs, 1, MAX_GAMES)


def game_seeds(seed: int | Sequence[int] | None, count: int) -> NDArray[np.uint64]:
    """A seed for each game: from the system, `seed` + the game's number, or as listed."""
    if seed is None:
        return unrelated_seeds(None, count)
    if isinstance(seed, list | tuple | range | np.ndarray):
        return np.concatenate([game_seeds(each, 1) for each in seed])
    return consecutive_seeds(whole_number("seed", seed, 0), count)


def not_reset() -> RuntimeError:
    return RuntimeError("The environment has not begun. Call reset() first.")
