"""A judge for any rules, whose values were learned by self-play."""

from __future__ import annotations

from ..game.layout import States
from ..networks.export import Export
from ..networks.ops import NumpyOps
from ..networks.piece_net.net import build
from .base import STAGES, Judge, Scores
from .rounds.search import RoundSearch
from .search import Searching

_EFFORT = 6  # for each step of depth: one roll of a six-face die
NODES = 2**21  # of a round's search, for `champion` and for advice


class LearnedJudge(Judge):
    exact, name = False, "learned"

    def __init__(self, export: Export) -> None:
        self.rules = export.rules
        games = self.rules.games or 1  # one move counts for less in a longer match
        self.stages = tuple((depth, margin / games) for depth, margin in STAGES)
        shape = export.architecture
        self._net = build(NumpyOps(export.weights), self.rules, shape.hidden, shape.kind)

    def expected(self, states: States) -> Scores:
        scores: Scores = (self._net.rewards(states).astype(float) + 1) / 2
        return scores

    scores = expected  # the net knows a finished game's result

    def searching(self, depth: int = 1) -> Judge:
        return Searching(self, _EFFORT**depth)


class RoundJudge(LearnedJudge):
    """For open hand, where a round has no chance in it and can be searched."""

    def search(self, nodes: int = NODES, short: int | None = None) -> RoundSearch:
        return RoundSearch(self._net, nodes, short)

    def adviser(self) -> Judge:
        return self.search()


def learned_judge(export: Export) -> LearnedJudge:
    return (RoundJudge if export.rules.open_hand else LearnedJudge)(export)
