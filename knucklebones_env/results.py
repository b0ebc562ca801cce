"""The dicts that evaluations return, as types. docs/evaluation.md describes their keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypedDict


class Gap(TypedDict):
    """How far an agent is from the `reference` player, in points: hundredths of a win."""

    points: float
    low: float  # the 95% interval, which includes `judge_error` at each end
    high: float
    games: int
    exact: bool  # whether the values came from a table
    reference: Literal["perfect", "champion"]  # the champion, where no table can check the judge
    judge: str
    judge_error: float  # 0 with a table
    forfeits: int  # games that the agent lost by an illegal move


class Exploitability(TypedDict):
    points: float  # 100 x (the best response's score - 1/2)
    exact: bool


class ExactScore(TypedDict):
    score: float
    error: float  # the most that it can be off
    exact: bool


def gap_name(gap: Mapping[str, Any]) -> str:
    """What to call a gap wherever it is shown, by its `exact` and its `reference`."""
    if gap["exact"]:
        return "gap"
    return "gap to the champion" if gap["reference"] == "champion" else "estimated gap"


def gap_text(gap: Gap) -> str:
    """Such as `estimated gap 2.20 [1.97, 2.44]`."""
    return f"{gap_name(gap)} {gap['points']:.2f} [{gap['low']:.2f}, {gap['high']:.2f}]"
