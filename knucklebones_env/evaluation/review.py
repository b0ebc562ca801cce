"""Regret and luck, under any rules and any judge.

A move's regret is what it gives up against the best one. A roll's luck is the value after it,
minus the mean over all that could have been rolled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, brief
from ..game.branches import after_next_die, after_sampled_rolls, dice_due
from ..game.layout import Flags, Floats, Ints, States
from ..game.state import State, structs_of
from ..game.transitions import copied
from ..judges.base import Judge, best, for_player
from ..judges.find import require_judge
from ..records.format import GameRecord

_BEST_WITHIN = 1e-4  # a little more than a table's own error
_SAMPLES = 128  # other hands that an estimate sets against those that were rolled
_SAMPLED_AT_ONCE = 512
_LUCK_DEPTH = 2  # of an estimate's search after each face of a die
_LONG_GAME = 300  # moves; beyond this, luck skips that search so as to come back quickly
_CACHED = 4096  # positions
_SLIGHT_ERROR, _GROSS_ERROR = 0.02, 0.25


def regrets(action_values: Floats, actions: Ints) -> Floats:
    """[game]: max Q - Q(action), from `action_values` [game, action], which are NaN where illegal.

    An illegal action forfeits, so its value is 0.
    """
    in_range = (actions >= 0) & (actions < action_values.shape[1])
    taken = action_values[np.arange(len(actions)), np.where(in_range, actions, 0)]
    move_regrets: Floats = best(action_values) - np.where(in_range, np.nan_to_num(taken), 0)
    return move_regrets


def is_best(move_regrets: Floats) -> Flags:
    """Whether each move is as good as the best, to within a table's own error."""
    return move_regrets <= _BEST_WITHIN


def best_actions(action_values: Floats) -> tuple[int, ...]:
    """Of one game's moves, those that are as good as any."""
    return tuple(np.flatnonzero(is_best(best(action_values) - action_values)).tolist())


def as_tuple(action_values: Floats) -> tuple[float | None, ...]:
    """One game's values as plain numbers, with None for a move that is not legal."""
    return tuple(None if np.isnan(value) else round(float(value), 6) for value in action_values)


def advice(judge: Judge, states: Sequence[State]) -> Floats:
    """[state, action]: the values that the coach, the review and `analyze` all show."""
    if judge.exact:
        return judge.action_values(structs_of(states, judge.rules))
    return np.stack([_estimated_advice(judge, state) for state in states])


@functools.lru_cache(maxsize=_CACHED)
def _estimated_advice(judge: Judge, state: State) -> Floats:
    action_values: Floats = judge.adviser().action_values(structs_of([state], judge.rules))[0]
    return action_values


def roll_luck(
    judge: Judge,
    before: States,
    after: States,
    seeds: NDArray[np.uint64],
    policy: Callable[[States], Ints] | None = None,
) -> tuple[Floats, Floats]:
    """Each roll's luck [game] and the value before it [game], both for the mover.

    `before` and `after` are the games on either side of the roll. Luck is V(after) - E[V(after any
    roll)], whose mean is zero under any judge.

    With one die the mean is over its faces. A face is worth its best move, or the move that
    `policy` makes with it. With open hand, a learned judge's own V(before) would bias the mean, so
    other hands are sampled, from `seeds` [game].
    """
    rules, movers = judge.rules, after["turn"]
    if not rules.open_hand:
        each_face = after_next_die(before, rules.faces)
        action_values = judge.action_values(each_face)
        move_regrets = regrets(action_values, policy(each_face)) if policy else 0
        by_face = (best(action_values) - move_regrets).reshape(-1, rules.faces)
        mean = by_face.mean(axis=1)
        return by_face[np.arange(len(after)), after["die"] - 1] - mean, mean
    mean = judge.scores(before) if judge.exact else np.empty(len(before))
    for at in range(0, 0 if judge.exact else len(before), _SAMPLED_AT_ONCE):
        some = slice(at, at + _SAMPLED_AT_ONCE)
        others = judge.scores(after_sampled_rolls(before[some], seeds[some], _SAMPLES))
        mean[some] = others.reshape(-1, _SAMPLES).mean(axis=1)
    rolled, mean = (for_player(movers, v).astype(np.float32) for v in (judge.scores(after), mean))
    return rolled - mean, mean


@dataclass(frozen=True)
class ReviewedMove:
    """Values, luck and regret are the mover's own: good luck is positive, as regret always is."""

    state: State  # before the move, with its dice rolled
    player: int
    action: int
    values: tuple[float | None, ...]  # [action]; None where it is not legal
    best: tuple[int, ...]  # the actions that share the highest value
    regret: float
    luck: float  # of the roll before it. With open hand, of both hands, on a round's first move
    expected: float  # player 0's expected score after the move


@dataclass(frozen=True)
class Review:
    """A game's moves, which it also gives as a sequence, and how its result came about.

    For player 0, result = start + luck[0] - luck[1] - regret[0] + regret[1] + unexplained.
    """

    moves: tuple[ReviewedMove, ...]
    exact: bool
    start: float
    result: float  # for an unfinished game, the expected score after its last move
    luck: tuple[float, float]  # [player]
    regret: tuple[float, float]
    unexplained: float  # estimates disagree a little from move to move; exact values do not

    @property
    def trusted(self) -> bool:
        """False where the split into luck and skill is swamped by the judge's error.

        That is where `unexplained` is over a third of both the net luck and the net regret, or
        over 25 points. Up to 2 points always pass.
        """
        larger = max(abs(first - second) for first, second in (self.luck, self.regret))
        return abs(self.unexplained) <= min(max(larger / 3, _SLIGHT_ERROR), _GROSS_ERROR)

    def __len__(self) -> int:
        return len(self.moves)

    def __iter__(self) -> Iterator[ReviewedMove]:
        return iter(self.moves)

    @overload
    def __getitem__(self, index: int) -> ReviewedMove: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[ReviewedMove, ...]: ...
    def __getitem__(self, index: int | slice) -> ReviewedMove | tuple[ReviewedMove, ...]:
        return self.moves[index]


def review(record: GameRecord) -> Review:
    """Each move of a game with its values, regret and luck, by the judge of the game's rules."""
    if not isinstance(record, GameRecord):
        raise InputError(f"{brief(record)} is not a GameRecord. Get one from read_records(path).")
    judge, count = require_judge(record.rules), len(record.actions)
    states = record.replay()[:count]
    opening = State.start(record.position, first=record.first, **record.rules.options())
    if not states:
        start = float(judge.scores(structs_of([opening], judge.rules))[0])
        return Review((), judge.exact, start, start, (0.0, 0.0), (0.0, 0.0), 0.0)
    if states[-1].roller is not None:
        raise InputError("This game's last move comes before its roll. Add the dice to the record.")

    played = [state.play(a) for state, a in zip(states[:-1], record.actions, strict=False)]
    before, after = (structs_of(part, judge.rules) for part in ([opening, *played], states))
    rolls, luck, movers = np.flatnonzero(dice_due(before)), np.zeros(count), after["turn"]
    action_values, before = advice(judge, states), copied(before, rolls)
    if judge.rules.open_hand:
        means = for_player(movers[rolls], judge.adviser().scores(before)).astype(np.float32)
        luck[rolls] = best(action_values)[rolls] - means
    else:
        by = judge.searching(_LUCK_DEPTH) if count <= _LONG_GAME else judge
        luck[rolls], means = roll_luck(by, before, copied(after, rolls), rolls.astype(np.uint64))
    actions = np.array([min(max(action, -1), record.rules.actions) for action in record.actions])
    move_regrets = regrets(action_values, actions).astype(np.float64)
    expected = for_player(movers, best(action_values) - move_regrets).tolist()
    moves = tuple(
        ReviewedMove(
            state,
            state.mover,
            record.actions[at],
            as_tuple(action_values[at]),
            best_actions(action_values[at]),
            float(move_regrets[at]),
            float(luck[at]),
            expected[at],
        )
        for at, state in enumerate(states)
    )
    start, result = float(for_player(movers[0], means[0])), expected[-1]
    lucks, total_regret = (
        tuple(np.bincount(movers, part, 2).tolist()) for part in (luck, move_regrets)
    )
    explained = start + lucks[0] - lucks[1] - total_regret[0] + total_regret[1]
    return Review(moves, judge.exact, start, result, lucks, total_regret, result - explained)
