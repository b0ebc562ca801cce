"""Spaces, options and seeding that the environments share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..errors import InputError, as_whole, brief, whole_number
from ..game.batch import Games
from ..game.chance import consecutive_seeds, unrelated_seeds
from ..game.layout import Flags, Floats
from ..game.observation import Layout
from ..game.options import Rules

MAX_GAMES = 2**22
Seed = int | Sequence[int | None] | None


def observation_box(rules: Rules) -> spaces.Space[Floats]:
    high = Layout.of(rules).high
    return spaces.Box(np.zeros_like(high), high.copy(), dtype=np.float32)


def raises_on_illegal(illegal: str) -> bool:
    if illegal not in ("forfeit", "raise"):
        raise InputError(f"illegal must be 'forfeit' or 'raise', not {brief(illegal)}.")
    return illegal == "raise"


def game_count(num_envs: object) -> int:
    return whole_number("num_envs", num_envs, 1, MAX_GAMES)


def game_seeds(seed: Seed, count: int) -> NDArray[np.uint64]:
    """[game]: `seed + i` for an integer, the list's own seeds, or system entropy for None."""
    if seed is None:
        return unrelated_seeds(None, count)
    if _is_sequence(seed):
        checked = (None if each is None else whole_number("seed", each, 0) for each in seed)
        return np.array([game_seeds(each, 1)[0] for each in checked], np.uint64)
    return consecutive_seeds(whole_number("seed", seed, 0), count)


def _is_sequence(seed: object) -> TypeGuard[Sequence[int | None]]:
    return isinstance(seed, list | tuple | range) or getattr(seed, "ndim", 0) == 1


def reseed(games: Games, seed: Seed, chosen: Flags | None = None) -> None:
    """Apply a `reset`'s `seed` to the games that `chosen` [game] marks, by default all.

    None, alone or in a list, leaves a game's streams running.
    """
    if seed is None:
        return
    kept = np.zeros(len(games), np.bool_) if chosen is None else ~chosen
    if _is_sequence(seed) and len(seed) == len(games):
        kept |= [each is None for each in seed]
        seed = [0 if each is None else each for each in seed]
    saved = games.states[kept]
    games.seed(game_seeds(seed, len(games)))
    games.states[kept] = saved


def step_limit(name: str, limit: object) -> int | None:
    """A limit on an episode's length. Gymnasium and PettingZoo both take -1 for none."""
    return None if limit is None or as_whole(limit) == -1 else whole_number(name, limit, 1)


def training_seeds(seed: int, count: int, stream: int = 0) -> NDArray[np.uint64]:
    """Seeds for training games, whose dice differ from those of every evaluation match.

    Each `seed` and `stream` also gets dice of its own. A match's `SeedSequence` is keyed by one
    number, which NumPy splits into 32-bit words and pads with zeros to four. So only a key with a
    fifth word is sure to differ from every match's.
    """
    return unrelated_seeds((seed % 2**32, seed >> 32, stream, 0, 1), count)
