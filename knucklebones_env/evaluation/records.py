"""Game records: JSON Lines, one game a line, that replay exactly. docs/formats.md has the keys."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, NewerFormatError, brief
from ..files import PathLike, atomic_write, text_encoding
from ..game.options import Rules
from ..game.snapshot import State
from ..game.state import AGENTS

FORMAT = "knucklebones-record"
FORMAT_VERSION = 1
MAX_LINE = 2**20  # characters
MAX_MOVES = 100_000


@dataclass(frozen=True)
class GameRecord:
    """One episode, finished or not. Players are 0 and 1."""

    rules: Rules
    first: int
    dice: tuple[int, ...]  # every roll, in order
    actions: tuple[int, ...]
    players: tuple[str, str] = AGENTS
    position: str | None = None  # where it began, if not on empty grids
    forfeit: bool = False  # whether the last action was illegal, and so lost the episode
    rewards: tuple[int, int] | None = None  # None if it is unfinished or was not noted
    values: tuple[tuple[float | None, ...], ...] | None = None  # [move][row]: exact, for the mover

    def replay(self) -> list[State]:
        """The state before each legal move, with its dice rolled, and then the last state."""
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
        if self.values is not None and len(self.values) != len(self.actions):
            raise InputError("it does not have values for each of its moves")
        return states

    def _result(self, last: State) -> tuple[int, int] | None:
        if self.forfeit:
            return (1, -1) if last.mover else (-1, 1)
        return last.rewards if last.over else None

    def arrays(self) -> dict[str, NDArray[Any]]:
        """A row for each move, from its mover's side, for offline RL.

        The keys are `observations`, `masks`, `actions`, `players`, `returns` (the mover's final
        reward, or NaN if the game is unfinished) and, where the record has them, `values`.
        """
        states = self.replay()
        rewards = np.array(self._result(states[-1]) or (np.nan, np.nan), np.float32)
        seen, moves = [state.observation() for state in states], len(self.actions)
        players = np.array([state.mover for state in states])[:moves]
        arrays = {
            "observations": np.stack([each["observation"] for each in seen])[:moves],
            "masks": np.stack([each["action_mask"] for each in seen])[:moves],
            "actions": np.array(self.actions, np.int64),
            "players": players,
            "returns": rewards[players],
        }
        return arrays | ({} if self.values is None else {"values": np.array(self.values, "f4")})

    def to_json(self) -> str:
        fields: dict[str, Any] = {"format": FORMAT, "version": FORMAT_VERSION, **vars(self)}
        fields["rules"] = self.rules.options()
        kept = {
            key: value for key, value in fields.items() if not (value is None or value is False)
        }
        return json.dumps(kept, separators=(",", ":"))


def write_records(path: PathLike, records: Iterable[GameRecord]) -> int:
    """Write records as they come, and count them. The file appears only once it is whole."""
    count = 0
    with atomic_write(path) as stream:
        for record in records:
            stream.write(record.to_json().encode() + b"\n")
            count += 1
    return count


def read_records(path: PathLike) -> Iterator[GameRecord]:
    """The games of a file, one at a time. Each is checked by replaying it."""
    with Path(path).open("rb") as stream:
        encoding = text_encoding(stream.peek(4)[:4])
        yield from _read(io.TextIOWrapper(stream, encoding, errors="replace"), str(path))


def parse_records(text: str, source: str) -> Iterator[GameRecord]:
    """The same, for text that is already in memory."""
    return _read(io.StringIO(text, newline=None), source)


def _read(stream: TextIO, source: str) -> Iterator[GameRecord]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
        place = f"{source}, line {number}"
        if len(line) > MAX_LINE:
            raise InputError(
                f"{place} is over the limit of {MAX_LINE:,} characters. Put one game on each line."
            )
        # A mark stands in mid-file where files were joined, and Ctrl-Z at the end after `copy`.
        if text := line.strip("\N{ZERO WIDTH NO-BREAK SPACE}\N{NO-BREAK SPACE}\x1a \t\r\n"):
            yield _record(_fields(text, place), place)


def _whole_if_possible(text: str) -> float:
    """Tools such as pandas write 3 back as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _fields(text: str, place: str) -> dict[str, Any]:
    try:
        fields = json.loads(text, parse_float=_whole_if_possible)
    except (ValueError, RecursionError):
        if text.startswith("{"):
            raise InputError(
                f"{place} is cut off or is not valid JSON. Put each whole game on one line."
            ) from None
        fields = None
    if text == "[" or isinstance(fields, list):
        raise InputError(
            f"{place} begins a JSON array. Put each game on a line of its own instead."
        )
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(
            f"{place} is not a Knucklebones game record. Make one with `knucklebones record`, or "
            "save one from the browser game."
        )
    version = fields.get("version")
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{place} has a newer format ({version}) than this version reads. "
            "Upgrade knucklebones-env."
        )
    return fields


def _scores(given: tuple[float | None, ...]) -> tuple[float | None, ...]:
    if not all(value is None or 0 <= value <= 1 for value in given):
        raise InputError(f"values must lie from 0 to 1, unlike {brief(list(given))}")
    return tuple(None if value is None else float(value) for value in given)


def _record(fields: dict[str, Any], place: str) -> GameRecord:
    def listed(key: str, given: Any, kinds: tuple[type, ...], size: int | None = None) -> Any:
        if not isinstance(given, list) or len(given) > MAX_MOVES or size not in (None, len(given)):
            raise InputError(f"{key} must list {size or f'at most {MAX_MOVES:,}'} values")
        if strays := [item for item in given if type(item) not in kinds]:
            raise InputError(f"{key} cannot hold {brief(strays[0])}")
        return tuple(given)

    try:
        rules, rewards, values = (fields.get(key) for key in ("rules", "rewards", "values"))
        if fields.get("version") != FORMAT_VERSION or not isinstance(rules, dict):
            raise InputError("its version or its rules are missing")
        if values is not None:
            moves = listed("values", values, (list,))
            values = tuple(_scores(listed("values", m, (float, int, type(None)), 3)) for m in moves)
        record = GameRecord(
            rules=Rules.from_options(rules),
            first=fields.get("first", -1),
            dice=listed("dice", fields.get("dice"), (int,)),
            actions=listed("actions", fields.get("actions"), (int,)),
            players=listed("players", fields.get("players", list(AGENTS)), (str,), 2),
            position=fields.get("position"),
            forfeit=fields.get("forfeit") is True,
            rewards=None if rewards is None else listed("rewards", rewards, (int,), 2),
            values=values,
        )
        record.replay()
    except InputError as error:
        raise InputError(
            f"{place} does not replay: {str(error).rstrip('.')}. Restore the line, or remove it."
        ) from None
    return record
