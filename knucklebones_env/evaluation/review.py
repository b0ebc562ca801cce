"""Regret and luck, under any rules and any judge.

A move's regret is what it gives up against the best one. A roll's luck is the value after it,
minus the mean over all that could have been rolled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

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

_AS_GOOD = 1e-4  # a little more than a table's own error
_SAMPLES = 128  # other hands that an estimate sets against those that were rolled
_SAMPLED_AT_ONCE = 512
_LUCK_DEPTH = 2  # of an estimate's search after each face of a die
_LONG_GAME = 300  # moves; beyond this, luck skips that search so as to come back quickly
_REMEMBERED = 4096  # positions
_SLIGHT_ERROR, _GROSS_ERROR = 0.02, 0.25


def regrets(options: Floats, actions: Ints) -> Floats:
    """What each action gives up, given every move's value. An illegal one forfeits, and so all."""
    inside = (actions >= 0) & (actions < options.shape[1])
    taken = options[np.arange(len(actions)), np.where(inside, actions, 0)]
    given_up: Floats = best(options) - np.where(inside, np.nan_to_num(taken), 0)
    return given_up


def is_best(given_up: Floats) -> Flags:
    return given_up <= _AS_GOOD


def best_actions(options: Floats) -> tuple[int, ...]:
    """Of one game's moves, those that are as good as any."""
    return tuple(np.flatnonzero(is_best(best(options) - options)).tolist())


def listed(options: Floats) -> tuple[float | None, ...]:
    """One game's values as plain numbers, with None for a move that is not legal."""
    return tuple(None if np.isnan(value) else round(float(value), 6) for value in options)


def advice(judge: Judge, states: Sequence[State]) -> Floats:
    """[state, action]: the one value of each move, for the coach, the review and `analyze`."""
    if judge.exact:
        return judge.action_values(structs_of(states, judge.rules))
    return np.stack([_estimated_advice(judge, state) for state in states])


@functools.lru_cache(maxsize=_REMEMBERED)
def _estimated_advice(judge: Judge, state: State) -> Floats:
    options: Floats = judge.adviser().action_values(structs_of([state], judge.rules))[0]
    return options


def roll_luck(
    judge: Judge,
    before: States,
    after: States,
    seeds: NDArray[np.uint64],
    replies: Callable[[States], Ints] | None = None,
) -> tuple[Floats, Floats]:
    """For games `before` and `after` a roll: its luck, and the value before it, for the mover.

    Luck has a mean of zero under any judge, so taking it out of a score adds no bias. An
    estimate's own value before two hands are rolled would spoil that, so `seeds` draw other hands.
    A single die is worth its best move, or else the move that `replies` makes with it.
    """
    rules, movers = judge.rules, after["turn"]
    if not rules.open_hand:
        each_face = after_next_die(before, rules.faces)
        options = judge.action_values(each_face)
        given_up = regrets(options, replies(each_face)) if replies else 0
        by_face = (best(options) - given_up).reshape(-1, rules.faces)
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

    def __getitem__(self, index: Any) -> Any:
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
    options, before = advice(judge, states), copied(before, rolls)
    if judge.rules.open_hand:
        means = for_player(movers[rolls], judge.adviser().scores(before)).astype(np.float32)
        luck[rolls] = best(options)[rolls] - means
    else:
        by = judge.searching(_LUCK_DEPTH) if count <= _LONG_GAME else judge
        luck[rolls], means = roll_luck(by, before, copied(after, rolls), rolls.astype(np.uint64))
    actions = np.array([min(max(action, -1), record.rules.actions) for action in record.actions])
    given_up = regrets(options, actions).astype(np.float64)
    expected = for_player(movers, best(options) - given_up).tolist()
    moves = tuple(
        ReviewedMove(
            state,
            state.mover,
            record.actions[at],
            listed(options[at]),
            best_actions(options[at]),
            float(given_up[at]),
            float(luck[at]),
            expected[at],
        )
        for at, state in enumerate(states)
    )
    start, result = float(for_player(movers[0], means[0])), expected[-1]
    lucks, lost = (tuple(np.bincount(movers, part, 2).tolist()) for part in (luck, given_up))
    explained = start + lucks[0] - lucks[1] - lost[0] + lost[1]
    return Review(moves, judge.exact, start, result, lucks, lost, result - explained)
