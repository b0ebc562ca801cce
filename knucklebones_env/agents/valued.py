"""Opponents that move by a judge's values: `perfect` and `champion`."""

from __future__ import annotations

import numpy as np

from ..game.batch import Games
from ..game.layout import Floats, Ints, Masks
from ..game.options import Rules
from ..game.transitions import copied
from ..judges.base import Judge, Stages, best
from ..judges.find import find_estimate, require_judge, solve_if_quick
from ..judges.learned import RoundJudge
from ..judges.search import pruned_action_values
from ..oversight import Origin
from .base import RatingOpponent
from .choices import Ratings
from .identity import derived_fingerprint, file_fingerprint
from .traps import rated_with_traps

JUDGED = ("champion", "perfect")


class JudgePlayer(RatingOpponent):
    """Plays greedily by a judge's action values.

    With `stages` it first refines them by a pruned expectimax search. Each stage is a depth and a
    margin, and searches only the moves that are within that margin of the best.
    """

    has_critic = True
    origin = Origin(answer_key=True)

    def __init__(
        self, name: str, judge: Judge, seed: int | None = None, stages: Stages = ()
    ) -> None:
        super().__init__(name, judge.rules, seed)
        self.judge, self._stages = judge, stages

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        q_values, stages_missed = pruned_action_values(
            self.judge, copied(games.states, index), self._stages
        )
        # Values lie in [0, 1], so this ranks a pruned move below those that were searched deeper.
        return np.where(np.isnan(q_values), -np.inf, q_values - stages_missed)

    def critic(self, games: Games, index: Ints) -> Floats:
        return best(self.judge.action_values(copied(games.states, index)))

    def fingerprint(self) -> str | None:
        if self.judge.file:
            # Records store this hash, so renaming the class would change who played in them.
            weights = file_fingerprint(self.judge.file)
            return derived_fingerprint(f"{type(self).__name__} {self._stages} {weights}")
        return derived_fingerprint("perfect") if self.judge.exact else None


class RoundPlayer(JudgePlayer):
    """The open-hand champion. It searches the round, and breaks ties as `traps.py` says."""

    judge: RoundJudge

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        allowed = None if masks is None else masks != 0
        return rated_with_traps(self.judge, copied(games.states, index), allowed)


def judged_opponent(name: str, rules: Rules, seed: int | None = None) -> JudgePlayer:
    """The agent `perfect` or `champion`. With no learned judge, `champion` plays by the table."""
    if name == "champion" and (estimate := find_estimate(rules)):
        return champion(estimate, seed)
    solve_if_quick(rules)
    return JudgePlayer(name, require_judge(rules, exact=name == "perfect"), seed)


def champion(judge: Judge, seed: int | None = None) -> JudgePlayer:
    """The strongest player that `judge` supports, with all of its search."""
    if isinstance(judge, RoundJudge):
        return RoundPlayer("champion", judge, seed)
    return JudgePlayer("champion", judge, seed, judge.stages)
