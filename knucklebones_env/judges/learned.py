"""A judge for any rules, whose values were learned by self-play."""

from __future__ import annotations

from ..game.layout import States
from ..networks.export import Export
from ..networks.ops import NumpyOps
from ..networks.piece_net.net import PieceNet
from .base import STAGES, Judge, Scores
from .search import Searching

_EFFORT = 6  # for each step of depth: one roll of a six-face die


class LearnedJudge(Judge):
    exact, name = False, "learned"

    def __init__(self, export: Export) -> None:
        self.rules = export.rules
        games = self.rules.games or 1  # one move counts for less in a longer match
        self.stages = tuple((depth, margin / games) for depth, margin in STAGES)
        self._net = PieceNet(NumpyOps(export.weights), self.rules, export.architecture.hidden)

    def expected(self, states: States) -> Scores:
        scores: Scores = (self._net.rewards(states).astype(float) + 1) / 2
        return scores

    scores = expected  # the net knows a finished game's result

    def searching(self, depth: int = 1) -> Judge:
        return Searching(self, _EFFORT**depth)
