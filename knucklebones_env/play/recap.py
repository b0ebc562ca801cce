"""The review of a game, ready to show: each move's board and text, with its values and regret.

Expected scores and leads are player 0's. Luck and regret are the mover's own.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields

from ..errors import InputError
from ..evaluation import review as judged
from ..evaluation.analysis import analyze_state
from ..game.state import State
from ..records.format import GameRecord
from ..views.scene import Scene, scene_of
from .advice import why_no_coach
from .narration import narrate

MAX_MOVES = 2_000
MISTAKE = 0.01  # a smaller regret is within the error of an estimate, and not worth a stop


@dataclass(frozen=True)
class Judgement:
    values: tuple[float | None, ...]  # [action]: the mover's expected score
    best: int  # the action with the highest
    equal_best: tuple[int, ...]  # that one, and all that are as good
    luck: float
    regret: float
    mistake: bool
    expected: float  # after the move


@dataclass(frozen=True)
class Step:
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
    lead: int  # after the move: in score, or with betting in worth
    judgement: Judgement | None


@dataclass(frozen=True)
class Rounded:
    """A split in whole tenths of a point, as it is shown. Its parts add up exactly."""

    start: int
    luck: tuple[int, int]
    regret: tuple[int, int]
    unexplained: int
    result: int


@dataclass(frozen=True)
class Split:
    """result = start + luck[0] - luck[1] - regret[0] + regret[1] + unexplained, for player 0."""

    exact: bool
    start: float
    result: float
    luck: tuple[float, float]
    regret: tuple[float, float]
    unexplained: float
    trusted: bool
    tenths: Rounded


@dataclass(frozen=True)
class Review:
    steps: tuple[Step, ...]
    end: Scene
    split: Split | None  # None, like each judgement, where the rules have no judge
    no_coach: str | None  # and then, how to get one


def judge_ahead(record: GameRecord, judged: int, seconds: float) -> int:
    """Evaluate the moves from index `judged` on, for about `seconds`. Returns the next index.

    The values are cached for `review`, so a slow review can be made in steps and abandoned.
    """
    _check_length(record)
    if why_no_coach(record.rules) is None:
        deadline = time.monotonic() + seconds
        for at, state in enumerate(record.replay()[judged : len(record.actions)], judged + 1):
            analyze_state(state)
            if time.monotonic() >= deadline:
                return at
    return len(record.actions)


def review(record: GameRecord) -> Review:
    _check_length(record)
    no_coach = why_no_coach(record.rules)
    found = None if no_coach else judged.review(record)
    *states, end = record.replay()
    steps, rolled = [], True
    for at, (state, action) in enumerate(zip(states, record.actions, strict=True)):
        judgement = None if found is None else _judgement(found.moves[at])
        steps.append(_step(state, action, record.players, rolled, judgement))
        rolled = state.play(action).roller is not None
    split = None if found is None else _split(found)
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
    near, far = (side.score if side.worth is None else side.worth for side in move.after.sides)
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
        lead=near - far,
        judgement=judgement,
    )


def _judgement(move: judged.ReviewedMove) -> Judgement:
    best = max(move.best, key=lambda action: move.values[action] or 0)
    mistake = move.regret >= MISTAKE
    return Judgement(move.values, best, move.best, move.luck, move.regret, mistake, move.expected)


def _split(found: judged.Review) -> Split:
    totals = {f.name: getattr(found, f.name) for f in fields(Split) if f.name != "tenths"}
    return Split(**totals, tenths=rounded_split(found))


def rounded_split(found: judged.Review) -> Rounded:
    """Rounds the net luck and skill first, and then each player's share of them."""
    lucks, skills = (found.luck[0], -found.luck[1]), (-found.regret[0], found.regret[1])
    drift = 0.0 if found.exact else found.unexplained
    start, result = round(1000 * found.start), round(1000 * found.result)
    luck, skill, unexplained = _apportion(result - start, (sum(lucks), sum(skills), drift))
    (own_luck, other_luck), (own, other) = _apportion(luck, lucks), _apportion(skill, skills)
    return Rounded(start, (own_luck, -other_luck), (-own, other), unexplained, result)


def _apportion(total: int, parts: Sequence[float]) -> list[int]:
    """`parts` in thousandths that add up to `total`, by the largest remainder method.

    A part that is nothing stays 0, so that faultless play is never shown to cost anything.
    """
    rounded = [round(1000 * part) for part in parts]
    movable = [k for k, part in enumerate(parts) if abs(part) > 1e-6] or [0]
    while missing := total - sum(rounded):
        step = 1 if missing > 0 else -1
        nearest = max((step * (1000 * parts[k] - rounded[k]), k) for k in movable)[1]
        rounded[nearest] += step
    return rounded
