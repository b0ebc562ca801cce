"""Game records: JSON Lines, one game a line, that replay exactly. docs/formats.md has the keys."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict

import msgspec
import numpy as np

from ..errors import InputError, brief
from ..files import PathLike, atomic_write
from ..game.layout import AGENTS, Floats, Ints, Masks
from ..game.options import ROWS, Rules
from ..game.state import State
from .lines import FORMAT, MAX_LINE, ByMove, Line, file_lines, replay_error, stream_lines

ByMoveKey: TypeAlias = Literal["values", "estimates", "probabilities"]
BY_MOVE: tuple[ByMoveKey, ...] = ("values", "estimates", "probabilities")
_SUM_TOLERANCE = 1e-3  # how far from 1 a move's probabilities may add up


class _OptionalArrays(TypedDict, total=False):
    values: Floats  # [move, action]: the mover's exact expected score; NaN if illegal
    estimates: Floats  # [move, action]: the same from a learned judge
    probabilities: Floats  # [move, action]: the behaviour policy


class MoveArrays(_OptionalArrays):
    """What `GameRecord.arrays` returns: a row for each move, from its mover's side."""

    observations: Floats  # [move, entry]
    masks: Masks  # [move, action]
    actions: Ints  # [move]
    players: Ints  # [move]: the mover, 0 or 1
    returns: Floats  # [move]: the mover's final reward, 1, 0 or -1; NaN if the game is unfinished


@dataclass(frozen=True)
class GameRecord:
    """One saved episode, finished or not: its rules, every roll and every action.

    Players are 0 and 1. `read_records` reads these from a file, and `record_games` writes them.
    """

    rules: Rules
    first: int  # the player who started
    dice: tuple[int, ...]  # every roll, in order
    actions: tuple[int, ...]
    players: tuple[str, str] = AGENTS
    position: str | None = None  # where it began, if not on empty grids
    forfeit: bool = False  # whether the last action was illegal, and so lost the episode
    rewards: tuple[int, int] | None = None  # None if it is unfinished or was not noted
    values: ByMove | None = None  # exact, for the mover; None for an illegal action
    estimates: ByMove | None = None  # the same from a learned judge, and never called values
    probabilities: ByMove | None = None  # the behaviour policy
    # The start of each player's hash, or None if it has none. A name alone identifies no agent.
    fingerprints: tuple[str | None, str | None] | None = None
    judge: str | None = None  # the name of the judge that gave `estimates`

    def replay(self) -> list[State]:
        """The state before each legal move, with its dice rolled, and then the last state.

        It raises `ValueError` if the dice, actions and rewards do not fit together.
        """
        dice = list(reversed(self.dice))

        def rolled(state: State) -> State:
            while dice and state.roller is not None:
                state = state.roll(dice.pop())
            return state

        states = [rolled(State.start(self.position, first=self.first, **self.rules.options()))]
        for number, action in enumerate(self.actions[: -1 if self.forfeit else None], 1):
            if states[-1].roller is not None:
                raise InputError(f"its dice run out before move {number}")
            if action not in states[-1].legal_actions:
                raise InputError(f"move {number}, the action {brief(action)}, is illegal")
            states.append(rolled(states[-1].play(action)))

        last = states[-1]
        if dice:
            raise InputError(f"{len(dice)} of its dice are left over")
        if self.forfeit and (
            not self.actions or self.actions[-1] in last.legal_actions or last.over
        ):
            raise InputError("it is marked as a forfeit, but its last move is no illegal one")
        if self.rewards is not None and self.rewards != self._result(last):
            raise InputError(f"its moves do not lead to the rewards {list(self.rewards)}")
        for key, rows in self.by_move().items():
            if len(rows) != len(self.actions):
                raise InputError(f"it does not have {key} for each of its moves")
        return states

    def by_move(self) -> dict[ByMoveKey, ByMove]:
        """Internal: those of `values`, `estimates` and `probabilities` that it has."""
        return {key: rows for key in BY_MOVE if (rows := getattr(self, key)) is not None}

    def _result(self, last: State) -> tuple[int, int] | None:
        if self.forfeit:
            return (1, -1) if last.mover else (-1, 1)
        return last.rewards if last.over else None

    def arrays(self) -> MoveArrays:
        """A row for each move, from its mover's side, for offline RL.

        The keys are `observations`, `masks`, `actions`, `players`, `returns` (the mover's final
        reward, or NaN if the game is unfinished) and, where the record has them, `values`,
        `estimates` and `probabilities`. `load_arrays` reads whole files far faster.
        """
        states = self.replay()
        rewards = np.array(self._result(states[-1]) or (np.nan, np.nan), np.float32)
        views, moves = [state.observation() for state in states], len(self.actions)
        players = np.array([state.mover for state in states])[:moves]
        arrays: MoveArrays = {
            "observations": np.stack([each["observation"] for each in views])[:moves],
            "masks": np.stack([each["action_mask"] for each in views])[:moves],
            "actions": np.array(self.actions, np.int64),
            "players": players,
            "returns": rewards[players],
        }
        for key, rows in self.by_move().items():
            arrays[key] = np.array(rows, np.float32)
        return arrays

    def to_json(self) -> str:
        """The record as one line of a record file, without the newline."""
        # The oldest version that can hold it. Version 1 has values for three actions alone.
        version = 1 if self.values is None or self.rules.actions == ROWS else 2
        fields: dict[str, object] = {"format": FORMAT, "version": version, **vars(self)}
        fields["rules"] = self.rules.options()
        kept = {
            key: value for key, value in fields.items() if not (value is None or value is False)
        }
        return json.dumps(kept, separators=(",", ":"))


def write_records(path: PathLike, records: Iterable[GameRecord], *, force: bool = False) -> int:
    """Stream records to a file, and return their number. The file appears only once complete."""
    count = 0
    with atomic_write(path, force=force) as stream:
        for count, record in enumerate(records, 1):
            line = record.to_json().encode() + b"\n"
            if len(line) > MAX_LINE:
                raise InputError(
                    f"Game {count} takes over {MAX_LINE:,} characters, the limit of a record. "
                    "Leave out its values or probabilities, or play shorter matches."
                )
            stream.write(line)
    return count


def read_records(path: PathLike) -> Iterator[GameRecord]:
    """The games of a file, one at a time. Each is checked by replaying it."""
    return (check_replay(record_of(*line), line[1]) for line in file_lines(path))


def parse_records(text: str, source: str) -> Iterator[GameRecord]:
    """`read_records` for text that is already in memory. `source` names it in errors."""
    lines = stream_lines(io.StringIO(text, newline=None), source)
    return (check_replay(record_of(*line), line[1]) for line in lines)


def check_replay(record: GameRecord, location: str) -> GameRecord:
    try:
        record.replay()
    except InputError as error:
        raise replay_error(location, error) from None
    return record


def record_of(line: Line, location: str) -> GameRecord:
    """A record whose parts have the right types and sizes, but which has not been replayed."""
    fields = msgspec.structs.asdict(line)
    del fields["format"], fields["version"]
    try:
        rules = _cached_rules(line.rules)
        for key in BY_MOVE:
            if not {rules.actions}.issuperset(map(len, fields[key] or ())):
                raise InputError(f"{key} must list {rules.actions} values for each move")
        if any(
            abs(total - 1) > _SUM_TOLERANCE for total in set(map(sum, line.probabilities or ()))
        ):
            raise InputError("the probabilities of each move must add up to 1")
    except InputError as error:
        raise replay_error(location, error) from None
    fields.update(rules=rules, forfeit=bool(line.forfeit))
    return GameRecord(**fields)


_last_rules: dict[str, Rules] = {}


def _cached_rules(options: dict[str, object]) -> Rules:
    """Remembers the last line's rules, since validating them costs more than the rest of a line."""
    key = repr(options)  # which tells 1 from true, as == does not
    if (rules := _last_rules.get(key)) is None:
        _last_rules.clear()
        rules = _last_rules[key] = Rules.from_options(options)
    return rules
