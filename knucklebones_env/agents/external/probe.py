"""Tries an agent on fixed positions, to learn whether it is deterministic or samples its policy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...game.batch import Games
from ...game.chance import unrelated_seeds
from ...game.layout import Ints
from ...game.options import Rules
from ...game.transitions import joined
from ..base import games_of
from ..choices import Probs
from ..scripted import Random

_GAMES, _MOVES = 64, 64
_MAX_CHANGED = 0.02  # the share of actions that rounding may change when a batch is reordered
_MAX_Z_SCORE = 6


def probe_games(rules: Rules) -> Games:
    """4,096 positions from random play, always the same ones."""
    games, player, visited = Games(rules, _GAMES), Random("random", rules), []
    games.seed(unrelated_seeds(0, _GAMES))
    games.reset()
    for _ in range(_MOVES):
        visited.append(games.states.copy())
        games.step(player.choose(games, games.all_indices))
        games.reset(np.flatnonzero(games.states["over"]))
    return games_of(rules, joined(visited))


def is_deterministic(actions: Ints, act: Callable[[Ints], Ints]) -> bool:
    """Whether an agent's `actions` depend on the position alone.

    `act(index)` queries it again on those positions. It must repeat every action in the same order,
    and nearly every one in a shuffled order.
    """
    order = np.arange(len(actions))
    if (act(order) != actions).any():
        return False
    order = np.random.default_rng(0).permutation(order)
    return bool((act(order) != actions[order]).mean() <= _MAX_CHANGED)


def is_sample_of(actions: Ints, probs: Probs) -> bool:
    """Whether `actions` [n] could plausibly have been sampled from `probs` [n, action].

    No action may have probability 0. Then z-tests compare each action's count, and the summed
    probability of the actions taken, with their expectations.
    """
    taken = actions[:, None] == np.arange(probs.shape[1])
    if not (probs * taken).any(axis=1).all():
        return False
    for statistic in (*np.eye(probs.shape[1]), probs):
        mean = (probs * statistic).sum(axis=1)
        variance = ((probs * statistic**2).sum(axis=1) - mean**2).sum()
        if abs((taken * statistic).sum() - mean.sum()) > _MAX_Z_SCORE * np.sqrt(max(variance, 1.0)):
            return False
    return True
