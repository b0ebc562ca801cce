"""The gap: 50 minus an agent's percentage score against perfect play.

By the performance difference lemma (Kakade and Langford, 2002), that equals the expected sum of its
regrets in such a game, which has far less noise than its score. docs/judges.md says how a learned
judge's error is bounded.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..agents.base import AgentLike, Opponent
from ..agents.external.meter import QueryMeter
from ..agents.load import as_opponent, rules_for
from ..agents.playout import BATCH_SIZE, Batch, batches
from ..agents.valued import JudgePlayer
from ..errors import log
from ..game.layout import Flags, Ints
from ..game.options import RulesLike
from ..judges.base import Judge
from ..judges.find import require_judge, solve_if_quick
from ..judges.learned import RoundJudge
from ..results import Gap
from ..solver import is_solvable
from .intervals import mean_interval
from .query_budget import moves_per_game
from .referee import DEPTH, referee
from .worst_moves import WorstMoves

_MAX_GAP = 0.5  # the gap of an agent that loses every game
_NEAR_THE_JUDGE = 0.0025  # a gap so small that it takes one stage more to tell
_NETWORK_GAMES, _NETWORK_SEED = 128, 9_000_000
_MIN_GAMES_TO_CHECK = 30  # games
_SLACK = 0.02


def gap(
    agent: AgentLike, *, rules: RulesLike | None = None, games: int = 1000, seed: int = 0
) -> Gap:
    """An agent's gap by itself, in points, with a 95% interval that includes the judge's error.

    `agent` and `rules` are as `evaluate` takes them. The agent is asked for its moves in `games`
    games, and for nothing else. A game that takes seconds to solve is solved first.
    """
    game_rules = rules_for(agent, rules)
    player = as_opponent(agent, game_rules)
    solve_if_quick(game_rules)
    with QueryMeter(
        lambda _: round(games * moves_per_game(game_rules)), "To ask fewer, set games."
    ).running():
        result = measure_gap(player, require_judge(game_rules), games, seed)
    if forfeits := result["forfeits"]:
        log.warning(
            f"The agent forfeited {forfeits:,} of {result['games']:,} games by an illegal move. "
            "Each counts as a loss, and so widens its gap."
        )
    return result


def measure_gap(
    agent: Opponent,
    judge: Judge,
    games: int,
    seed: int,
    batch_size: int = BATCH_SIZE,
    *,
    capped: bool = True,
) -> Gap:
    """What `gap` gives. Unless `capped`, sampling noise can take it above 50."""
    return play_for_gap(agent, judge, games, seed, batch_size).gap(capped=capped)


@dataclass(frozen=True)
class GapGames:
    """An agent's games against a judge's best play."""

    judge: Judge
    regrets: NDArray[np.float64]  # [game]: the sum of the agent's
    scores: NDArray[np.float64]  # [game]: its result, which is 1, 1/2 or 0
    forfeits: int
    worst: WorstMoves

    def gap(self, *, capped: bool = True) -> Gap:
        result = gap_from_regrets(self.regrets, self.judge, self.forfeits, capped=capped)
        if not self.judge.exact and self._contradicted():
            log.warning(
                f"The judge puts the gap at {result['points']:.1f} points, and the results of the "
                f"same games near {100 * (0.5 - self.scores.mean()):.0f}. It is too rough to bound "
                "the gap at all. Learn it again with more total_steps."
            )
            most = 100 * _MAX_GAP
            result.update({"low": min(result["low"], 0.0), "high": most, "judge_error": most})
        return result

    def _contradicted(self) -> bool:
        """Whether the regrets disagree with the results, which shows that the judge is too rough.

        Under a sound judge, sum of regrets - (1/2 - result) is luck alone, with mean 0. The test
        allows four standard errors, and two points more.
        """
        differences = self.regrets - (0.5 - self.scores)
        return len(differences) >= _MIN_GAMES_TO_CHECK and bool(
            abs(differences.mean()) > _SLACK + 4 * differences.std(ddof=1) / len(differences) ** 0.5
        )


def gap_from_regrets(
    regrets: NDArray[np.float64], judge: Judge, forfeits: int = 0, *, capped: bool = True
) -> Gap:
    """The gap from each game's sum of regrets, `regrets` [game], with its 95% interval.

    A learned judge's error is added to each end of the sampling interval. Its estimate can be
    negative, and is given as it is. `forfeits` counts the games lost by an illegal move.
    """
    mean, low, high = mean_interval(regrets, minimum=0.0 if judge.exact else -_MAX_GAP)
    reference = gap_reference(judge)
    error = judge_error(judge, mean)
    if reference == "perfect" and not judge.exact:
        error += max(0.0, -mean)  # nobody beats perfect play, so this much error is certain
    low, high = low - error, high + error
    if capped and (mean > _MAX_GAP or forfeits == len(regrets)):
        mean, low, high = _MAX_GAP, _MAX_GAP - (mean - low), _MAX_GAP
    return {
        "points": 100 * mean,
        "low": 100 * low,
        "high": 100 * (min(high, _MAX_GAP) if capped else high),
        "games": len(regrets),
        "exact": judge.exact,
        "reference": reference,
        "judge": judge.name,
        "judge_error": 100 * error,
        "forfeits": forfeits,
    }


def gap_reference(judge: Judge) -> Literal["perfect", "champion"]:
    """Whose play the gap is from: the champion's, where no table could check the judge."""
    return "perfect" if judge.exact or is_solvable(judge.rules) else "champion"


def judge_error(judge: Judge, estimate: float) -> float:
    """How far `judge` may be off in a gap that it puts at `estimate`. Both are in wins.

    The bound is empirical. Its factors come from judges of small games, set against their tables,
    and benchmarks/estimates.py checks it.
    """
    if judge.exact:
        return 0.0
    roughness = network_gap(judge)
    if isinstance(judge, RoundJudge):  # its search mends most of its network's mistakes
        return 0.25 * roughness + 0.02 * abs(estimate)
    return 0.4 * roughness + (0.02 + 2 * roughness) * abs(estimate)


@functools.lru_cache(maxsize=8)
def network_gap(judge: Judge) -> float:
    """The gap of the judge's network playing without search, as that search measures it."""
    played = _play(JudgePlayer("network", judge, 0), judge, _NETWORK_GAMES, _NETWORK_SEED)
    return abs(float(played.regrets.mean()))


def play_for_gap(
    agent: Opponent,
    judge: Judge,
    games: int,
    seed: int,
    batch_size: int = BATCH_SIZE,
    on_batch: Callable[[int], None] | None = None,
) -> GapGames:
    """Play the agent against the judge's best moves, and add up its regrets in each game.

    If a learned judge finds a gap too small to tell from its own error, the games are played again
    with a search one move deeper. `on_batch` is called with the size of each finished batch.
    """
    result = _play(agent, judge, games, seed, batch_size, on_batch=on_batch)
    if judge.exact or isinstance(judge, RoundJudge) or result.regrets.mean() > _NEAR_THE_JUDGE:
        return result
    return _play(agent, judge, games, seed, batch_size, DEPTH + 1)


def _play(
    agent: Opponent,
    judge: Judge,
    games: int,
    seed: int,
    batch_size: int = BATCH_SIZE,
    depth: int = DEPTH,
    on_batch: Callable[[int], None] | None = None,
) -> GapGames:
    worst = WorstMoves(judge)

    def play(batch: Batch) -> tuple[NDArray[np.float64], NDArray[np.float64], Flags]:
        totals, scorer = np.zeros(len(batch)), referee(judge, batch, depth)

        def add_regrets(batch: Batch, seat: int, index: Ints, actions: Ints) -> None:
            if seat == 0:
                move_regrets, action_values = scorer.regrets(index, actions)
                totals[index] += move_regrets
                worst.add(batch, index, actions, move_regrets, action_values)

        batch.play_out((agent, scorer.opponent), add_regrets)
        if on_batch:
            on_batch(len(batch))
        return totals, (batch.states["result"] + 1) / 2, batch.states["forfeiter"] == 0

    parts = [play(batch) for batch in batches(agent.rules, games, seed, size=batch_size)]
    regrets, scores, forfeits = np.concatenate(parts, axis=1)
    return GapGames(judge, regrets, scores, int(forfeits.sum()), worst)
