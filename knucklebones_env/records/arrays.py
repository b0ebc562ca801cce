"""Loads record files as arrays of transitions, by replaying their games in compiled batches."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from ..errors import InputError, whole_number
from ..files import PathLike
from ..game.batch import observe
from ..game.jit import inlined, kernel
from ..game.layout import NOBODY, STRUCT, Flags, Floats, Ints, Masks, States, Struct
from ..game.observation import Layout
from ..game.options import Rules
from ..game.rules import apply_roll, forfeit, is_legal, play, roller
from ..game.state import State, structs_of
from ..game.transitions import copied, joined
from ..machine import require_memory
from .format import BY_MOVE, ByMoveKey, GameRecord, MoveArrays, check_replay, record_of
from .lines import file_lines, replay_error

Paths: TypeAlias = PathLike | Sequence[PathLike]
_BATCH_SIZE = 512  # games: few enough that the garbage collector has little to scan
_UNKNOWN = 2  # for a result that the record does not give


class Transitions(MoveArrays):
    """What `load_arrays` returns. The optional arrays are NaN for games that lack them."""

    games: Ints  # [move]: the game's number, counted from 0 over all the files
    rewards: Floats  # [move]: the mover's result on their last move, and 0 before
    next_observations: Floats  # [move, entry]: at the same player's next move, or at the end
    next_masks: Masks  # [move, action]
    terminated: Flags  # [move]: the mover's last move of a finished game
    truncated: Flags  # [move]: the mover's last move of an unfinished one


def load_arrays(paths: Paths, *, player: int | None = None) -> Transitions:
    """Load one record file, or several under the same rules, as arrays for offline RL.

    There is a row for each move, or for each of `player`'s moves. A row is a transition from its
    mover's side, with the opponent as part of the environment. So `next_observations` is what the
    same player sees at their next move, or at the end.

    The keys are `observations`, `masks`, `actions`, `rewards`, `returns`, `next_observations`,
    `next_masks`, `terminated`, `truncated`, `players` and `games`. Where the records have them,
    there are also `values`, `estimates` and `probabilities`. Every game is checked by replaying it.
    """
    return replay_files(paths, player).arrays()


@dataclass
class Replay:
    """Replayed games: all their moves or one player's, game by game and in the order of play."""

    rules: Rules
    players: set[tuple[int, str, str | None]]  # each one's seat, name and fingerprint
    judges: set[str]  # that gave the estimates
    before: States  # [move]: the state in which it was made
    last: States  # [game]: as its record leaves it
    games: Ints  # [move]
    actions: Ints  # [move]
    by_move: dict[ByMoveKey, Floats]  # [move, action], for each key that any game has

    def arrays(self) -> Transitions:
        count, size, num_actions = len(self.before), Layout.of(self.rules).size, self.rules.actions
        fix = "Load fewer games at a time, or one player's moves."
        require_memory(count * (8 * size + 2 * num_actions + 60), "These records' arrays", fix)
        games, players = self.games, self.before["turn"].astype(np.int64)
        observations, masks = observe(self.before, self.rules)

        # A move's successor is the same player's next move. `ends` marks each one's last in a game.
        next_row, ends = np.arange(count), np.zeros(count, np.bool_)
        seats = [np.flatnonzero(players == seat) for seat in range(2)]
        for rows in seats:
            next_row[rows[:-1]] = rows[1:]
            ends[rows] = np.diff(games[rows], append=-1) != 0
        next_observations, next_masks = observations.take(next_row, 0), masks.take(next_row, 0)
        for seat, rows in enumerate(seats):
            final = rows[ends[rows]]
            next_observations[final], next_masks[final] = self._final_observations(
                games[final], seat
            )

        over = self.last["over"][games]
        results = (self.last["result"][games] * (1 - 2 * players)).astype(np.float32)
        transitions: Transitions = {
            "observations": observations,
            "masks": masks,
            "players": players,
            "rewards": np.where(ends, results, np.float32(0)),
            "returns": np.where(over, results, np.float32(np.nan)),
            "next_observations": next_observations,
            "next_masks": next_masks,
            "terminated": ends & over,
            "truncated": ends & ~over,
            "games": games,
            "actions": self.actions,
        }
        for key, column in self.by_move.items():
            transitions[key] = column
        return transitions

    def _final_observations(self, games: Ints, seat: int) -> tuple[Floats, Masks]:
        observations, masks = observe(copied(self.last, games), self.rules, seat)
        masks[self.last["unrolled"][games].any(axis=1)] = 0  # the record stops before a roll
        return observations, masks


def replay_files(paths: Paths, player: int | None) -> Replay:
    """Replay and check every game, and keep `player`'s moves, or with None both players'."""
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    seats = (0, 1) if player is None else (whole_number("player", player, 0, 1),)
    lines, parts, games = _records_with_same_rules(files), list[Replay](), 0
    while batch := list(islice(lines, _BATCH_SIZE)):
        parts.append(_replay(batch, seats, games))
        games += len(batch)
    if not parts:
        named = ", ".join(map(str, files)) or "an empty list of files"
        raise InputError(f"There is no game in {named}. Make some with `knucklebones record`.")

    rules, by_move = parts[0].rules, {}
    for key in dict.fromkeys(chain.from_iterable(part.by_move for part in parts)):
        by_move[key] = np.concatenate(
            [p.by_move[key] if key in p.by_move else _missing(len(p.before), rules) for p in parts]
        )
    return Replay(
        rules,
        set().union(*(part.players for part in parts)),
        set().union(*(part.judges for part in parts)),
        joined(part.before for part in parts),
        joined(part.last for part in parts),
        np.concatenate([part.games for part in parts]),
        np.concatenate([part.actions for part in parts]),
        by_move,
    )


def _records_with_same_rules(files: Iterable[PathLike]) -> Iterator[tuple[GameRecord, str]]:
    rules = None
    for line, location in chain.from_iterable(map(file_lines, files)):
        record = record_of(line, location)
        if rules is not None and record.rules is not rules and record.rules != rules:
            raise InputError(
                f"{location} has the rules '{record.rules}', and the games before it have "
                f"'{rules}'. Load each set of rules by itself."
            )
        rules = record.rules
        yield record, location


def _replay(batch: list[tuple[GameRecord, str]], seats: Sequence[int], first_game: int) -> Replay:
    records = [record for record, _ in batch]
    rules, states = records[0].rules, _start_states(batch)
    dice, dice_ends = _flatten([record.dice for record in records])
    actions, action_ends = _flatten([record.actions for record in records])
    forfeits = np.array([record.forfeit for record in records])
    before, valid = np.empty(len(actions), STRUCT), np.empty(len(batch), np.bool_)
    _play_through(
        states, dice, dice_ends, actions, action_ends, forfeits, rules.actions, before, valid
    )

    results = np.where(states["over"], states["result"], _UNKNOWN).tolist()
    for (record, location), replays, result in zip(batch, valid.tolist(), results, strict=True):
        rewards_match = record.rewards is None or (
            result != _UNKNOWN and record.rewards == (result, -result)
        )
        complete = all(len(rows) == len(record.actions) for rows in record.by_move().values())
        if not (replays and rewards_match and complete):
            check_replay(record, location)  # the slow replay raises, and says what is wrong
            raise replay_error(location, InputError("its dice run out before its last move"))

    games = first_game + np.repeat(np.arange(len(batch)), np.diff(action_ends, prepend=0))
    by_move: dict[ByMoveKey, Floats] = {}
    for key in BY_MOVE:
        if any(getattr(record, key) for record in records):
            blank = [(None,) * rules.actions]
            rows = chain.from_iterable(getattr(r, key) or blank * len(r.actions) for r in records)
            numbers = np.array(list(chain.from_iterable(rows)), np.float32)
            by_move[key] = numbers.reshape(-1, rules.actions)
    if len(seats) == 1:
        kept = before["turn"] == seats[0]
        before, games, actions = before[kept], games[kept], actions[kept]
        by_move = {key: column[kept] for key, column in by_move.items()}
    pairs = {(record.players, record.fingerprints or (None, None)) for record in records}
    players = {(seat, names[seat], hashes[seat]) for names, hashes in pairs for seat in range(2)}
    judges = {record.judge or "an unnamed judge" for record in records if record.estimates}
    return Replay(rules, players, judges, before, states, games, actions, by_move)


def _start_states(batch: list[tuple[GameRecord, str]]) -> States:
    known: dict[str, State] = {}
    starts = []
    for record, location in batch:
        key = repr((record.position, record.first))
        if key not in known:
            try:
                options = record.rules.options()
                known[key] = State.start(record.position, first=record.first, **options)
            except InputError as error:
                raise replay_error(location, error) from None
        starts.append(known[key])
    return structs_of(starts, starts[0].rules)


def _flatten(lists: list[tuple[int, ...]]) -> tuple[Ints, Ints]:
    """The lists joined into one array, and the offset at which each of them ends."""
    ends = np.cumsum([len(each) for each in lists])
    try:
        return np.fromiter(chain.from_iterable(lists), np.int64, ends[-1]), ends
    except OverflowError:  # such a number is no valid die or action, and -1 is just as invalid
        return np.array([n if abs(n) < 2**63 else -1 for n in chain.from_iterable(lists)]), ends


def _missing(count: int, rules: Rules) -> Floats:
    return np.full((count, rules.actions), np.nan, np.float32)


@inlined
def _roll(s: Struct, dice: Ints, at: int, end: int) -> int:
    """Give the game the rolls that are due, from `dice[at:end]`. Returns the new `at`."""
    while at < end and roller(s) != NOBODY and 1 <= dice[at] <= s.faces:
        apply_roll(s, roller(s), dice[at])
        at += 1
    return at


@kernel
def _play_through(
    states: States,
    dice: Ints,
    dice_ends: Ints,
    actions: Ints,
    action_ends: Ints,
    forfeits: Flags,
    num_actions: int,
    before: States,
    valid: Flags,
) -> None:
    """Replay each of `states` [game] in place, from the flattened `dice` and `actions`.

    It fills `before` [move] with the state before each action. `valid` [game] says whether the game
    used up exactly its dice and actions, and ended in a forfeit just if `forfeits` says so.
    """
    for i in range(len(states)):
        s: Struct = states[i]
        at, move = (dice_ends[i - 1], action_ends[i - 1]) if i else (0, 0)
        while True:
            at = _roll(s, dice, at, dice_ends[i])
            if move == action_ends[i] or s.over or roller(s) != NOBODY:
                break
            before[move] = s
            if 0 <= actions[move] < num_actions and is_legal(s, actions[move]):
                play(s, actions[move])
            else:
                forfeit(s)
            move += 1
        valid[i] = (
            move == action_ends[i] and at == dice_ends[i] and forfeits[i] == (s.forfeiter != NOBODY)
        )
