"""Tries an agent on fixed positions, to learn what its interface does not say."""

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
_SWAYED_BY_ROUNDING = 0.02  # the share of a network's moves that may change with the batch's order
_DEVIATIONS = 6


def probe_games(rules: Rules) -> Games:
    """4,096 positions from random play, always the same ones."""
    games, player, seen = Games(rules, _GAMES), Random("random", rules), []
    games.seed(unrelated_seeds(0, _GAMES))
    games.reset()
    for _ in range(_MOVES):
        seen.append(games.states.copy())
        games.step(player.choose(games, games.everyone))
        games.reset(np.flatnonzero(games.states["over"]))
    return games_of(rules, joined(seen))


def repeats(moves: Ints, ask: Callable[[Ints], Ints]) -> bool:
    """Whether `moves` depend on the position alone. `ask` gives them again, in any order."""
    order = np.arange(len(moves))
    if (ask(order) != moves).any():
        return False
    order = np.random.default_rng(0).permutation(order)
    return bool((ask(order) != moves[order]).mean() <= _SWAYED_BY_ROUNDING)


def follows(moves: Ints, probs: Probs) -> bool:
    """Whether `moves` could well have been drawn by `probs`."""
    taken = moves[:, None] == np.arange(probs.shape[1])
    if not (probs * taken).any(axis=1).all():
        return False
    # How often each action comes up, and how likely the moves made are, against what is expected.
    for measure in (*np.eye(probs.shape[1]), probs):
        mean = (probs * measure).sum(axis=1)
        variance = ((probs * measure**2).sum(axis=1) - mean**2).sum()
        if abs((taken * measure).sum() - mean.sum()) > _DEVIATIONS * np.sqrt(max(variance, 1.0)):
            return False
    return True
