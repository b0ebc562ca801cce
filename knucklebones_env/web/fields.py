"""Reads the fields of a request's body."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

from ..errors import InputError, brief, require_choice, whole_number
from ..game.options import Rules
from ..records.format import GameRecord, parse_records
from ..views.scene import printable
from . import limits

Json = dict[str, Any]


def check_keys(body: Json, *known: str) -> None:
    for key in body:
        require_choice("field of this request", key, known)


def optional_number(body: Json, key: str, high: int | None) -> int | None:
    return None if body.get(key) is None else whole_number(key, body[key], 0, high)


def read_seed(body: Json) -> int | None:
    return optional_number(body, "seed", 2**63 - 1)


def read_rules(body: Json, default: Rules) -> Rules:
    options = body.get("rules")
    if options is not None and not isinstance(options, dict):
        raise InputError(
            f'rules must be an object such as {{"lines": true}}, not {brief(options)}.'
        )
    return default if options is None else Rules.from_options(options)


def read_seats(body: Json) -> Sequence[str | None] | None:
    pair = body.get("agents")
    if pair is None:
        return None
    if isinstance(pair, list) and len(pair) == 2 and all(isinstance(n, str | None) for n in pair):
        return pair
    raise InputError(f"agents must list a name or null for each of two seats, not {brief(pair)}.")


def read_record(body: Json) -> GameRecord:
    text = body.get("record")
    if not isinstance(text, str):
        raise InputError(f"record must be the text of a saved game, not {brief(text)}.")
    for record in islice(parse_records(text, "The record"), 1):
        if len(record.actions) > limits.GAME_MOVES:
            raise InputError(f"The record is over the limit of {limits.GAME_MOVES:,} moves.")
        one, other = (printable(name)[-limits.NAME_LENGTH :] for name in record.players)
        forfeit = record.forfeit  # an illegal move cannot be shown, so the game stops before it
        return GameRecord(
            rules=record.rules,
            first=record.first,
            dice=record.dice,
            actions=record.actions[: -1 if forfeit else None],
            players=(one, other),
            position=record.position,
            rewards=None if forfeit else record.rewards,
            fingerprints=record.fingerprints,
        )
    raise InputError("The record holds no game. Open a file that was saved from a game.")
