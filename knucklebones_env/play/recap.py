"""A game's review, laid out for display: each move's board and text, with its values and regret.

The numbers come from `evaluation/review.py`, and are in wins (0 to 1) unless rounded. A move's
values, luck and regret are from its mover's side. Expected scores and leads are from player 0's.
The web API sends these dataclasses as JSON, so the page depends on their field names.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields

from ..errors import InputError
from ..evaluation import review as reviewing
from ..evaluation.analysis import analyze_state
from ..game.state import State
from ..records.format import GameRecord
from ..views.scene import Scene, scene_of
from .advice import why_no_coach
from .narration import narrate

MAX_MOVES = 2_000
MISTAKE = 0.01  # the least regret that is flagged. A smaller one is within an estimate's error


@dataclass(frozen=True)
class Judgement:
    """What the judge makes of one move."""

    values: tuple[float | None, ...]  # [action]: the mover's expected score; None if illegal
    best: int  # the action with the highest value
    equal_best: tuple[int, ...]  # that one, and all that are as good
    luck: float  # of the roll before the move
    regret: float
    mistake: bool
    expected: float  # player 0's expected score after the move


@dataclass(frozen=True)
class Step:
    """One move of the review. Its sentences are those of `NarratedMove`."""

    board: Scene  # before the move
    mover: int
    action: int
    face: int
    row: int
    rolled: bool  # whether dice were rolled for it. With open hand, only as a round begins
    text: str  # with the outcome of any game of a match that it ends
    changes: tuple[str, ...]
    reason: str | None
    announcement: str | None
    lead: int  # player 0's after the move: in score, or with betting in the purses' worth
    judgement: Judgement | None


@dataclass(frozen=True)
class RoundedSplit:
    """A `Split` in whole tenths of a point (thousandths of a win), whose parts add up exactly."""

    start: int
    luck: tuple[int, int]
    regret: tuple[int, int]
    unexplained: int
    result: int


@dataclass(frozen=True)
class Split:
    """Player 0's result, decomposed into each player's total luck and regret.

        result = start + luck[0] - luck[1] - regret[0] + regret[1] + unexplained

    The fields are those of `evaluation.review.Review`. Players see `unexplained` called drift.
    """

    exact: bool
    start: float
    result: float
    luck: tuple[float, float]
    regret: tuple[float, float]
    unexplained: float
    trusted: bool
    tenths: RoundedSplit


@dataclass(frozen=True)
class Review:
    steps: tuple[Step, ...]
    end: Scene
    split: Split | None  # None, like each judgement, where the rules have no judge
    no_coach: str | None  # how to get a judge, where there is none


def precompute_values(record: GameRecord, start: int, seconds: float) -> int:
    """Evaluate the moves from index `start` for about `seconds`, and return the next index.

    An estimate's values are cached, so a later `review` is quick. That lets the page show the
    progress of a slow review, and abandon it.
    """
    _check_length(record)
    if why_no_coach(record.rules) is None:
        deadline = time.monotonic() + seconds
        for done, state in enumerate(record.replay()[start : len(record.actions)], start + 1):
            analyze_state(state)
            if time.monotonic() >= deadline:
                return done
    return len(record.actions)


def review(record: GameRecord) -> Review:
    """The review of a game of 1 to `MAX_MOVES` moves. Without a judge it has boards and leads."""
    _check_length(record)
    no_coach = why_no_coach(record.rules)
    judged = None if no_coach else reviewing.review(record)
    *states, end = record.replay()
    steps, rolled = [], True
    for index, (state, action) in enumerate(zip(states, record.actions, strict=True)):
        judgement = None if judged is None else _judgement(judged.moves[index])
        steps.append(_step(state, action, record.players, rolled, judgement))
        rolled = state.play(action).roller is not None
    split = None if judged is None else _split(judged)
    return Review(tuple(steps), scene_of(end, record.players), split, no_coach)


def _check_length(record: GameRecord) -> None:
    if not 1 <= len(record.actions) <= MAX_MOVES:
        raise InputError(
            f"A review needs 1 to {MAX_MOVES:,} moves, and this game has {len(record.actions):,}."
        )


def _step(
    state: State, action: int, names: tuple[str, str], rolled: bool, judgement: Judgement | None
) -> Step:
    move = narrate(state, action, names)
    first, second = (side.score if side.worth is None else side.worth for side in move.after.sides)
    return Step(
        board=scene_of(state, names),
        mover=move.mover,
        action=action,
        face=move.face,
        row=move.row,
        rolled=rolled,
        text=f"{move.text} {move.ending}" if move.ending else move.text,
        changes=move.changes,
        reason=move.reason,
        announcement=move.announcement,
        lead=first - second,
        judgement=judgement,
    )


def _judgement(move: reviewing.ReviewedMove) -> Judgement:
    best = max(move.best, key=lambda action: move.values[action] or 0)
    mistake = move.regret >= MISTAKE
    return Judgement(move.values, best, move.best, move.luck, move.regret, mistake, move.expected)


def _split(judged: reviewing.Review) -> Split:
    totals = {f.name: getattr(judged, f.name) for f in fields(Split) if f.name != "tenths"}
    return Split(**totals, tenths=rounded_split(judged))


def rounded_split(judged: reviewing.Review) -> RoundedSplit:
    """Round a review's totals so that the figures on display still add up to the result.

    Net luck, net skill and drift are rounded first, and then each player's share of the first two.
    """
    lucks, skills = (judged.luck[0], -judged.luck[1]), (-judged.regret[0], judged.regret[1])
    drift = 0.0 if judged.exact else judged.unexplained
    start, result = round(1000 * judged.start), round(1000 * judged.result)
    luck, skill, unexplained = _apportion(result - start, (sum(lucks), sum(skills), drift))
    (own_luck, other_luck), (own_skill, other_skill) = (
        _apportion(luck, lucks),
        _apportion(skill, skills),
    )
    return RoundedSplit(
        start, (own_luck, -other_luck), (-own_skill, other_skill), unexplained, result
    )


def _apportion(total: int, parts: Sequence[float]) -> list[int]:
    """Round `parts` to whole thousandths that sum to `total`, by the largest remainder method.

    A part that is zero stays 0, so that faultless play is never shown to cost anything. Only if all
    are zero does the first take up any difference.
    """
    rounded = [round(1000 * part) for part in parts]
    movable = [k for k, part in enumerate(parts) if abs(part) > 1e-6] or [0]
    while missing := total - sum(rounded):
        step = 1 if missing > 0 else -1
        nearest = max((step * (1000 * parts[k] - rounded[k]), k) for k in movable)[1]
        rounded[nearest] += step
    return rounded
