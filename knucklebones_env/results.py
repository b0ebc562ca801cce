"""The dicts that evaluations return, as types. docs/evaluation.md describes their keys.

A score is from 0 to 1: a win counts 1 and a draw 1/2. A point is a hundredth of a win. `low` and
`high` bound a 95% interval.
"""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from .game.options import RuleOptions


class Gap(TypedDict):
    """How far an agent is from the `reference` player, in points."""

    points: float
    low: float  # the interval includes `judge_error` at each end
    high: float
    games: int
    exact: bool  # whether the values came from a table
    reference: Literal["perfect", "champion"]  # the champion, where no table can check the judge
    judge: str
    judge_error: float  # 0 with a table
    forfeits: int  # games that the agent lost by an illegal move


class Score(TypedDict):
    score: float
    low: float
    high: float


class SeatScore(Score):
    games: int


class ExactScore(TypedDict):
    score: float
    error: float  # the most that it can be off
    exact: bool


class MatchSummary(Score):
    games: int
    wins: int
    draws: int
    losses: int
    paired: bool  # whether each two games share their dice
    forfeits: int
    opponent_forfeits: int
    by_seat: dict[str, SeatScore]  # `starting` and `second`
    adjusted: NotRequired[Score]  # with the luck taken out, if there is a judge


class MatchResult(MatchSummary):
    opponent: str
    exact_score: NotRequired[ExactScore | None]


class Exploitability(TypedDict):
    points: float  # 100 x (the best response's score - 1/2)
    exact: bool


class WorstMove(TypedDict):
    """The arguments of `analyze`, the action that was taken, and its regret in points."""

    position: str
    die: int | None
    hands: NotRequired[list[list[int]] | None]
    purses: NotRequired[list[list[int]] | None]
    games_left: NotRequired[int | None]
    starts_next: NotRequired[int | None]
    action: int
    values: list[float | None]
    regret: float


class Regret(TypedDict):
    """The mean regret of a move, in points, and the share of best moves. None with no position."""

    positions: int
    regret: float | None
    best_moves: float | None


class StageRegret(Regret):
    low: float | None
    high: float | None


class SuiteResult(Regret):
    version: int
    illegal_moves: int
    by_stage: dict[str, Regret]
    by_source: dict[str, Regret]
    worst_moves: list[WorstMove]


class CalibrationBin(TypedDict):
    positions: int
    predicted: float
    true: float


class CriticError(TypedDict):
    """In points. The interval is that of `rmse`."""

    rmse: float
    low: float
    high: float
    mae: float
    bias: float
    exact: bool
    calibration: list[CalibrationBin]


class CriticResult(TypedDict):
    games: int
    positions: int
    outside: float  # the share of values beyond 0 to 1
    optimal: CriticError | None
    own: CriticError | None


class Card(TypedDict):
    """What `evaluate` returns. The optional keys come with the full card, or with `exact`."""

    agent: str
    agent_sha256: str | None
    protocol: int | None
    rules: RuleOptions
    seed: int
    versions: dict[str, str]
    values: Literal["table", "champion"] | None
    judge: str | None
    results: list[MatchResult]
    suite: NotRequired[SuiteResult | None]
    regret_by_stage: NotRequired[dict[str, StageRegret] | None]
    gap: NotRequired[Gap | None]
    worst_moves: NotRequired[list[WorstMove]]
    critic: NotRequired[CriticResult | None]
    exploitability: NotRequired[Exploitability]
    notes: list[str]


class Rating(TypedDict):
    """In Elo points, around a mean of 0."""

    agent: str
    rating: float
    low: float
    high: float
    agent_sha256: str | None


class TournamentMatch(MatchSummary):
    agent: str
    opponent: str


class Tournament(TypedDict):
    """What `tournament` returns."""

    rules: RuleOptions
    seed: int
    games: int
    versions: dict[str, str]
    agents: list[str]
    cross_table: list[list[float | None]]  # [agent, opponent], in the order of `agents`
    ratings: list[Rating]  # from the best
    matches: list[TournamentMatch]
    notes: list[str]


def gap_name(gap: Mapping[str, Any]) -> str:
    """What to call a gap wherever it is shown, by its `exact` and its `reference`."""
    if gap["exact"]:
        return "gap"
    return "gap to the champion" if gap["reference"] == "champion" else "estimated gap"


def gap_text(gap: Gap) -> str:
    """Such as `estimated gap 2.20 [1.97, 2.44]`."""
    return f"{gap_name(gap)} {gap['points']:.2f} [{gap['low']:.2f}, {gap['high']:.2f}]"
