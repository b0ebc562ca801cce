"""A game looked back on: its expected score move by move, and how much of it was luck or skill.

Expected scores are player 0's. Luck and regret are the mover's own, so good luck is positive and
regret is never negative.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..evaluation.analysis import best_values
from ..evaluation.records import GameRecord
from ..game.position import row_codes
from ..game.snapshot import State
from ..solver.values import best, roll_values
from ..views.moves import move_of
from ..views.scene import Scene, scene_of
from .advice import has_coach

MAX_MOVES = 2_000
MISTAKE = 0.01  # a smaller regret is within the error of an estimate, and not worth a stop
_LONG_GAME = 100  # moves; beyond this, estimates skip their lookahead so as to come back quickly


@dataclass(frozen=True)
class Judgement:
    values: tuple[float | None, ...]  # the mover's expected score for each row
    best: int
    luck: float  # the value after the roll, minus the mean over the faces
    regret: float
    mistake: bool
    expected: float  # after the move


@dataclass(frozen=True)
class Step:
    board: Scene  # before the move
    mover: int
    row: int
    text: str
    lead: int  # player 0's score minus the other's, after the move
    judgement: Judgement | None


@dataclass(frozen=True)
class Split:
    """result = start + luck[0] - luck[1] - regret[0] + regret[1] + unexplained."""

    exact: bool
    start: float
    result: float  # for an unfinished game, the expected score after its last move
    luck: tuple[float, float]  # [player]
    regret: tuple[float, float]
    unexplained: float  # estimates disagree a little from move to move; exact values do not


@dataclass(frozen=True)
class Review:
    steps: tuple[Step, ...]
    end: Scene
    split: Split | None  # None, like each judgement, where the rules have no coach


def review(record: GameRecord) -> Review:
    if not 1 <= len(record.actions) <= MAX_MOVES:
        raise InputError(
            f"A review needs 1 to {MAX_MOVES:,} moves, and this game has {len(record.actions):,}."
        )
    *states, end = record.replay()
    judgements, split = _judge(states, record.actions) if has_coach(record.rules) else ([], None)
    steps = []
    for at, (state, action) in enumerate(zip(states, record.actions, strict=True)):
        move = move_of(state, action, record.players)
        text = f"{move.text} {move.ending}" if move.ending else move.text
        lead = move.after.sides[0].score - move.after.sides[1].score
        board, judgement = scene_of(state, record.players), judgements[at] if split else None
        steps.append(Step(board, move.mover, move.row, text, lead, judgement))
    return Review(tuple(steps), scene_of(end, record.players), split)


def _judge(states: Sequence[State], actions: Sequence[int]) -> tuple[list[Judgement], Split]:
    values = best_values(states[0].rules.faces, lookahead=2 if len(states) <= _LONG_GAME else 0)
    each, movers = np.arange(len(states)), np.array([state.mover for state in states])
    dice = np.array([state.hands[state.mover][0] - 1 for state in states])
    codes = np.array([row_codes(state.grids) for state in states])
    rolls = roll_values(values, values.duels.of_rows(codes[each, movers], codes[each, 1 - movers]))

    options = rolls[each, dice]
    before_roll = best(rolls).mean(axis=1, dtype=np.float64)
    after_roll = best(options).astype(np.float64)
    after_move = options[each, list(actions)].astype(np.float64)
    luck, regret = after_roll - before_roll, after_roll - after_move
    expected = np.where(movers, 1 - after_move, after_move)
    judgements = [
        Judgement(
            tuple(None if np.isnan(value) else float(value) for value in options[at]),
            int(np.nanargmax(options[at])),
            float(luck[at]),
            float(regret[at]),
            bool(regret[at] >= MISTAKE),
            float(expected[at]),
        )
        for at in range(len(states))
    ]

    start = float(1 - before_roll[0] if movers[0] else before_roll[0])
    result = float(expected[-1])
    lucks, regrets = (np.bincount(movers, part, 2).tolist() for part in (luck, regret))
    explained = start + lucks[0] - lucks[1] - regrets[0] + regrets[1]
    split = Split(values.exact, start, result, tuple(lucks), tuple(regrets), result - explained)
    return judgements, split
