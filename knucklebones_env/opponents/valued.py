"""Opponents that move by position values: `perfect` and `champion`."""

from __future__ import annotations

import functools

import numpy as np

from ..files import shipped
from ..game.batch import Games
from ..game.duels import Positions, duels
from ..game.options import Rules
from ..game.state import Floats, Ints
from ..networks.export import Export
from ..networks.ops import NumpyOps
from ..solver.values import Lookahead, Values, move_values
from .base import RatingOpponent, Ratings

CHAMPION_NET = "champion-net"
_CHUNK = 1024


class NetValues:
    """An `afterstate` or `value` export as a value function."""

    exact = False

    def __init__(self, export: Export) -> None:
        self.export = export
        self.duels = duels()

    def after_move(self, positions: Positions) -> Floats:
        ops = NumpyOps(self.export.weights)
        out = np.empty(len(positions), np.float32)
        for at in range(0, len(positions), _CHUNK):
            chunk = positions[at : at + _CHUNK].astype(np.int64)
            out[at : at + _CHUNK] = self.export.architecture.rate(ops, chunk)[1]
        return (out + 1) / np.float32(2)


@functools.cache
def champion_net() -> NetValues:
    """The bare value net that ships with the package."""
    return NetValues(Export.load(shipped("checkpoints") / CHAMPION_NET))


def ratings_of(values: Floats) -> Ratings:
    return np.where(np.isnan(values), -np.inf, values.astype(np.float64))


class Valued(RatingOpponent):
    """Takes the move with the best value."""

    def __init__(self, name: str, rules: Rules, seed: int | None, values: Values) -> None:
        super().__init__(name, rules, seed)
        self.values = values

    def rate(self, games: Games, index: Ints) -> Ratings:
        positions, dice = self.values.duels.of_movers(games.states, index)
        return ratings_of(move_values(self.values, positions, dice))


class Champion(RatingOpponent):
    """The value net, looking further ahead only at moves that are still in doubt."""

    # Each stage: how many moves follow its own, and how near the best a move must be to enter it.
    STAGES = ((1, 0.04), (2, 0.012))

    def __init__(self, name: str, seed: int | None, net: NetValues) -> None:
        super().__init__(name, net.export.rules, seed)
        self.net = net

    def rate(self, games: Games, index: Ints) -> Ratings:
        positions, dice = self.net.duels.of_movers(games.states, index)
        ratings = ratings_of(move_values(self.net, positions, dice))
        for moves, margin in self.STAGES:
            close = ratings >= ratings.max(axis=1, keepdims=True) - margin
            doubt = np.flatnonzero(close.sum(axis=1) > 1)
            deeper = move_values(
                Lookahead(self.net, moves), positions[doubt], dice[doubt], only=close[doubt]
            )
            # A move that has dropped out stays legal, below every move still in the running.
            ratings[doubt] = np.where(close[doubt], deeper, ratings[doubt] - 1)
        return ratings
