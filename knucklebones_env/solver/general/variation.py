"""A variation's solved table: the value of each cell of its state space."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...game.layout import States
from ...game.options import Rules
from ...game.state import openings
from ..storage import BRICK, TableFile
from .backups import ONE
from .space import Space

VALUE = np.dtype("<u4")


def bricks_of(space: Space) -> int:
    """The length of this space's table, in the bricks of storage.py."""
    return -(-space.cells // BRICK)


class VariationTable(TableFile):
    """The exact value of every position of a variation, whether or not play can reach it."""

    def __init__(self, path: Path, rules: Rules) -> None:
        super().__init__(path, rules)
        self.space = Space(rules, merged=True)
        self._map(bricks_of(self.space), VALUE)

    def state_values(self, states: States) -> NDArray[np.float64]:
        """Player 0's value in unfinished games, before a roll or with open hand in mid-round."""
        movers = self._read(self.space.locate(states)) / ONE
        return np.where(states["turn"], 1 - movers, movers)

    @property
    def first_player(self) -> float:
        """The starter's expected score under perfect play."""
        return float(self.state_values(openings(self.space.rules))[0])
