"""The judge of the classic game, whose table and network both take duels (game/duels.py)."""

from __future__ import annotations

import numpy as np

from ..game.branches import dice_due
from ..game.duels import Positions, duels
from ..game.layout import Flags, Floats, States
from ..game.options import Rules
from ..networks.export import Export
from ..networks.kinds.afterstate import Afterstate
from ..networks.ops import NumpyOps
from ..solver.classic.values import Values, move_values
from .base import STAGES, Judge, Scores, for_player
from .search import SelectiveExpectimax

_CHUNK = 1024


class NetValues:
    """An `afterstate` or `value` export, as the `Values` that a solved table also is."""

    exact = False

    def __init__(self, export: Export) -> None:
        self.export = export
        self.duels = duels()

    def after_move(self, positions: Positions) -> Floats:
        ops, network = NumpyOps(self.export.weights), self.export.architecture
        assert isinstance(network, Afterstate)
        out = np.empty(len(positions), np.float32)
        for at in range(0, len(positions), _CHUNK):
            chunk = positions[at : at + _CHUNK].astype(np.int64)
            out[at : at + _CHUNK] = network.rate(ops, chunk)[1]
        return (out + 1) / np.float32(2)


class ClassicJudge(Judge):
    """A judge on a classic afterstate value function, which may be exact or learned."""

    def __init__(self, values: Values) -> None:
        self._values, self.exact = values, values.exact
        self.rules = Rules(faces=values.duels.faces)
        self.stages = () if self.exact else STAGES

    def state_values(self, states: States) -> Scores:
        duels = self._values.duels
        positions = duels.of_movers(states, np.arange(len(states)))[0]
        # Before the mover's roll, the position is the other player's afterstate.
        values = self._values.after_move(duels.mirror[positions])
        return for_player(1 - states["turn"], values.astype(np.float64))

    def action_values(self, states: States, only: Flags | None = None) -> Floats:
        positions, dice = self._values.duels.of_movers(states, np.arange(len(states)))
        ready = (dice_due(states) == 0) & ~states["over"]
        wanted = ready[:, None] & (np.ones(positions.shape, np.bool_) if only is None else only)
        return move_values(self._values, positions, dice.clip(0), only=wanted)

    def searching(self, depth: int = 1) -> Judge:
        return self if self.exact else SelectiveExpectimax(self, self.rules.faces**depth)
