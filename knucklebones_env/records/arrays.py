"""Record files as large arrays of transitions, replayed a batch at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, whole_number
from ..files import PathLike
from ..game.batch import observe
from ..game.jit import inlined, kernel
from ..game.layout import NOBODY, STRUCT, Flags, Floats, Ints, Masks, States, Struct
from ..game.observation import Layout
from ..game.options import Rules
from ..game.rules import forfeit, give_roll, is_legal, play, roller
from ..game.state import State, structs_of
from ..game.transitions import copied, joined
from ..machine import require_memory
from .format import BY_MOVE, GameRecord, checked, parsed
from .lines import file_lines, refusal

Arrays: TypeAlias = dict[str, NDArray[Any]]
Paths: TypeAlias = PathLike | Sequence[PathLike]
_BATCH_SIZE = 512  # games: few enough that their Python objects die young
_UNKNOWN = 2  # for a result that the record does not give


def load_arrays(paths: Paths, *, player: int | None = None) -> Arrays:
    """A row for each move in one record file or several, or for each of `player`'s moves.

    A row is a transition of its mover's: `next_observations` is what the same player sees at their
    next move, or at the end. docs/data.md lists the keys. Every game is checked by replaying it.
    """
    return replay_files(paths, player).arrays()


@dataclass
class Replay:
    """The chosen moves of some games, in the order of play."""

    rules: Rules
    players: set[tuple[int, str, str | None]]  # each one's seat, name and fingerprint
    judges: set[str]  # that gave the estimates
    before: States  # [move]
    last: States  # [game]: as its record leaves it
    moves: Arrays  # [move]: `games`, `actions`, and whichever of BY_MOVE any game has

    def arrays(self) -> Arrays:
        count, size, width = len(self.before), Layout.of(self.rules).size, self.rules.actions
        fix = "Load fewer games at a time, or one player's moves."
        require_memory(count * (8 * size + 2 * width + 60), "These records' arrays", fix)
        games, players = self.moves["games"], self.before["turn"].astype(np.int64)
        observations, masks = observe(self.before, self.rules)

        following, ends = np.arange(count), np.zeros(count, np.bool_)
        seats = [np.flatnonzero(players == seat) for seat in range(2)]
        for rows in seats:
            following[rows[:-1]] = rows[1:]
            ends[rows] = np.diff(games[rows], append=-1) != 0
        next_observations, next_masks = observations.take(following, 0), masks.take(following, 0)
        for seat, rows in enumerate(seats):
            final = rows[ends[rows]]
            next_observations[final], next_masks[final] = self._at_the_end(games[final], seat)

        over = self.last["over"][games]
        results = (self.last["result"][games] * (1 - 2 * players)).astype(np.float32)
        return {
            "observations": observations,
            "masks": masks,
            "players": players,
            "rewards": np.where(ends, results, np.float32(0)),
            "returns": np.where(over, results, np.float32(np.nan)),
            "next_observations": next_observations,
            "next_masks": next_masks,
            "terminated": ends & over,
            "truncated": ends & ~over,
            **self.moves,
        }

    def _at_the_end(self, games: Ints, seat: int) -> tuple[Floats, Masks]:
        observations, masks = observe(copied(self.last, games), self.rules, seat)
        masks[self.last["unrolled"][games].any(axis=1)] = 0  # the record stops before a roll
        return observations, masks


def replay_files(paths: Paths, player: int | None) -> Replay:
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    seats = (0, 1) if player is None else (whole_number("player", player, 0, 1),)
    lines, parts, games = _under_one_set_of_rules(files), list[Replay](), 0
    while batch := list(islice(lines, _BATCH_SIZE)):
        parts.append(_replay(batch, seats, games))
        games += len(batch)
    if not parts:
        named = ", ".join(map(str, files)) or "an empty list of files"
        raise InputError(f"There is no game in {named}. Make some with `knucklebones record`.")

    rules, moves = parts[0].rules, {}
    for key in dict.fromkeys(chain.from_iterable(part.moves for part in parts)):
        moves[key] = np.concatenate(
            [p.moves[key] if key in p.moves else _missing(len(p.before), rules) for p in parts]
        )
    return Replay(
        rules,
        set().union(*(part.players for part in parts)),
        set().union(*(part.judges for part in parts)),
        joined(part.before for part in parts),
        joined(part.last for part in parts),
        moves,
    )


def _under_one_set_of_rules(files: Iterable[PathLike]) -> Iterator[tuple[GameRecord, str]]:
    rules = None
    for line, place in chain.from_iterable(map(file_lines, files)):
        record = parsed(line, place)
        if rules is not None and record.rules is not rules and record.rules != rules:
            raise InputError(
                f"{place} has the rules '{record.rules}', and the games before it have '{rules}'. "
                "Load each set of rules by itself."
            )
        rules = record.rules
        yield record, place


def _replay(batch: list[tuple[GameRecord, str]], seats: Sequence[int], numbered: int) -> Replay:
    records = [record for record, _ in batch]
    rules, states = records[0].rules, _starts(batch)
    dice, dice_ends = _flat([record.dice for record in records])
    actions, ends = _flat([record.actions for record in records])
    forfeits = np.array([record.forfeit for record in records])
    before, sound = np.empty(len(actions), STRUCT), np.empty(len(batch), np.bool_)
    _play_through(states, dice, dice_ends, actions, ends, forfeits, rules.actions, before, sound)

    results = np.where(states["over"], states["result"], _UNKNOWN).tolist()
    for (record, place), plays, result in zip(batch, sound.tolist(), results, strict=True):
        agrees = record.rewards is None or (
            result != _UNKNOWN and record.rewards == (result, -result)
        )
        whole = all(len(rows) == len(record.actions) for rows in record.by_move().values())
        if not (plays and agrees and whole):
            checked(record, place)  # which says what is wrong
            raise refusal(place, InputError("its dice run out before its last move"))

    games = numbered + np.repeat(np.arange(len(batch)), np.diff(ends, prepend=0))
    moves: Arrays = {"games": games, "actions": actions}
    for key in BY_MOVE:
        if any(getattr(record, key) for record in records):
            blank = [(None,) * rules.actions]
            rows = chain.from_iterable(getattr(r, key) or blank * len(r.actions) for r in records)
            numbers = np.array(list(chain.from_iterable(rows)), np.float32)
            moves[key] = numbers.reshape(-1, rules.actions)
    if len(seats) == 1:
        kept = before["turn"] == seats[0]
        before, moves = before[kept], {key: column[kept] for key, column in moves.items()}
    pairs = {(record.players, record.fingerprints or (None, None)) for record in records}
    players = {(seat, names[seat], hashes[seat]) for names, hashes in pairs for seat in range(2)}
    judges = {record.judge or "an unnamed judge" for record in records if record.estimates}
    return Replay(rules, players, judges, before, states, moves)


def _starts(batch: list[tuple[GameRecord, str]]) -> States:
    known: dict[str, State] = {}
    starts = []
    for record, place in batch:
        key = repr((record.position, record.first))
        if key not in known:
            try:
                options = record.rules.options()
                known[key] = State.start(record.position, first=record.first, **options)
            except InputError as error:
                raise refusal(place, error) from None
        starts.append(known[key])
    return structs_of(starts, starts[0].rules)


def _flat(lists: list[tuple[int, ...]]) -> tuple[Ints, Ints]:
    """All the numbers in a row, and where each list ends."""
    ends = np.cumsum([len(each) for each in lists])
    try:
        return np.fromiter(chain.from_iterable(lists), np.int64, ends[-1]), ends
    except OverflowError:  # no die or action is that large, and neither is -1 one
        return np.array([n if abs(n) < 2**63 else -1 for n in chain.from_iterable(lists)]), ends


def _missing(count: int, rules: Rules) -> Floats:
    return np.full((count, rules.actions), np.nan, np.float32)


@inlined
def _roll(s: Struct, dice: Ints, at: int, end: int) -> int:
    while at < end and roller(s) != NOBODY and 1 <= dice[at] <= s.faces:
        give_roll(s, roller(s), dice[at])
        at += 1
    return at


@kernel
def _play_through(
    states: States,
    dice: Ints,
    dice_ends: Ints,
    actions: Ints,
    ends: Ints,
    forfeits: Flags,
    width: int,
    before: States,
    sound: Flags,
) -> None:
    for i in range(len(states)):
        s: Struct = states[i]
        at, move = (dice_ends[i - 1], ends[i - 1]) if i else (0, 0)
        while True:
            at = _roll(s, dice, at, dice_ends[i])
            if move == ends[i] or s.over or roller(s) != NOBODY:
                break
            before[move] = s
            if 0 <= actions[move] < width and is_legal(s, actions[move]):
                play(s, actions[move])
            else:
                forfeit(s)
            move += 1
        sound[i] = move == ends[i] and at == dice_ends[i] and forfeits[i] == (s.forfeiter != NOBODY)
