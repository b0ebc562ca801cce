"""Opponents that move by a judge's values: `perfect` and the champions."""

from __future__ import annotations

import numpy as np

from ..game.batch import Games
from ..game.layout import Floats, Ints, Masks
from ..game.options import Rules
from ..game.transitions import copied
from ..judges.base import Judge, Stages, best
from ..judges.classic import ClassicJudge
from ..judges.find import find_estimate, require_judge
from ..judges.learned import RoundJudge
from ..judges.search import staged_options
from ..oversight import Origin
from .base import RatingOpponent
from .choices import Ratings
from .identity import derived_fingerprint, file_fingerprint
from .traps import rated_with_traps

JUDGED = ("champion", "champion-2", "perfect")
_CLASSIC_STAGES = 2  # the classic champion's play is frozen


class Valued(RatingOpponent):
    """Takes the move with the best value, after searching through `stages`."""

    has_critic = True
    origin = Origin(answer_key=True)

    def __init__(
        self, name: str, judge: Judge, seed: int | None = None, stages: Stages = ()
    ) -> None:
        super().__init__(name, judge.rules, seed)
        self.judge, self._stages = judge, stages

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        options, missed = staged_options(self.judge, copied(games.states, index), self._stages)
        # A move that has dropped out stays legal, below every move still in the running.
        return np.where(np.isnan(options), -np.inf, options - missed)

    def critic(self, games: Games, index: Ints) -> Floats:
        return best(self.judge.options(copied(games.states, index)))

    def fingerprint(self) -> str | None:
        if self.judge.file:
            return derived_fingerprint(f"{self.name} {file_fingerprint(self.judge.file)}")
        return derived_fingerprint("perfect") if self.judge.exact else None


class RoundPlayer(Valued):
    """Searches an open hand's round. Of its best moves, it takes the hardest to answer."""

    judge: RoundJudge

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        allowed = None if masks is None else masks != 0
        return rated_with_traps(self.judge, copied(games.states, index), allowed)


def judged_opponent(name: str, rules: Rules, seed: int | None = None) -> Valued:
    """One of `JUDGED`. A champion with no learned judge plays by the table."""
    if name == "perfect":
        return Valued(name, require_judge(rules, exact=True), seed)
    judge = find_estimate(rules, frozen=name == "champion") or require_judge(rules)
    return champion(judge, seed) if name == "champion" else champion_2(judge, seed)


def champion(judge: Judge, seed: int | None = None) -> Valued:
    stages = judge.stages[: _CLASSIC_STAGES if isinstance(judge, ClassicJudge) else None]
    return Valued("champion", judge, seed, stages)


def champion_2(judge: Judge, seed: int | None = None) -> Valued:
    if isinstance(judge, RoundJudge):
        return RoundPlayer("champion-2", judge, seed)
    return Valued("champion-2", judge, seed, judge.stages)
