"""The exact judge of a solved variation."""

from __future__ import annotations

from ..game.layout import States
from ..solver.general.variation import VariationTable
from .base import Judge, Scores


class TableJudge(Judge):
    exact = True

    def __init__(self, table: VariationTable) -> None:
        self.rules, self._table = table.rules, table

    def state_values(self, states: States) -> Scores:
        return self._table.state_values(states)
