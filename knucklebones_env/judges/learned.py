"""A judge for any rules, whose values were learned by self-play."""

from __future__ import annotations

from ..game.layout import States
from ..networks.export import Export
from ..networks.ops import NumpyOps
from ..networks.piece_net.net import build
from .base import STAGES, Judge, Scores
from .rounds.search import RoundSearch
from .search import SelectiveExpectimax

_BRANCHING = 6  # each move of depth multiplies a search's leaves by the faces of a standard die
NODES = 2**21  # the budget of a round's search, for `champion` and for advice


class LearnedJudge(Judge):
    """The values of a piece net (networks/piece_net/), from a `judge` or `rounds` export."""

    exact, name = False, "learned"

    def __init__(self, export: Export) -> None:
        self.rules = export.rules
        games = self.rules.games or 1  # one move counts for less in a longer match
        self.stages = tuple((depth, margin / games) for depth, margin in STAGES)
        architecture = export.architecture
        self._net = build(
            NumpyOps(export.weights), self.rules, architecture.hidden, architecture.kind
        )

    def state_values(self, states: States) -> Scores:
        scores: Scores = (self._net.rewards(states).astype(float) + 1) / 2
        return scores

    scores = state_values  # the net knows a finished game's result

    def searching(self, depth: int = 1) -> Judge:
        return SelectiveExpectimax(self, _BRANCHING**depth)


class RoundJudge(LearnedJudge):
    """A learned judge for open hand, whose rounds have no chance in them and so suit alpha-beta."""

    def search(self, nodes: int = NODES, short: int | None = None) -> RoundSearch:
        """This judge with alpha-beta on top. `RoundSearch` explains the two budgets."""
        return RoundSearch(self._net, nodes, short)

    def adviser(self) -> Judge:
        return self.search()


def learned_judge(export: Export) -> LearnedJudge:
    return (RoundJudge if export.rules.open_hand else LearnedJudge)(export)
