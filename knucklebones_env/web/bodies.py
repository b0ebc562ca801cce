"""The body of each route's request, as a schema that msgspec checks.

Dice, purses and rule options are typed `object` and passed on unchecked, because `State.at` and
`Rules` check them for all their callers.
"""

from __future__ import annotations

import re
from itertools import islice
from typing import Annotated, TypeVar

import msgspec

from ..errors import InputError
from ..game.options import Rules
from ..records.format import GameRecord, parse_records
from ..views.scene import printable
from . import limits

Json = dict[str, object]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Seats = tuple[str | None, str | None]  # an agent's name, or None for a person


class Body(msgspec.Struct, forbid_unknown_fields=True):
    pass


class WithRules(Body):
    rules: Json | None = None

    def rules_or(self, default: Rules) -> Rules:
        return default if self.rules is None else Rules.from_options(self.rules)


class NewGame(WithRules):
    agents: Seats | None = None
    first: Annotated[int, msgspec.Meta(ge=0, le=1)] | None = None
    position: str | None = None
    seed: Count | None = None


class OpenRecord(Body):
    record: str
    agents: Seats | None = None
    seed: Count | None = None


class MakeMove(Body):
    turn: Count | None = None  # the moves made so far, as the client believes
    action: int | None = None  # None has the agent move


class Review(Body):
    record: str
    judged: Count | None = None  # see `Api.review`


class Position(WithRules, kw_only=True):
    position: str
    purses: object = None


class Analysis(Position, kw_only=True):
    die: object = None
    hands: object = None
    games_left: object = None
    starts_next: object = None
    faces: int | None = None
    mine: bool = True  # whether the text calls the mover "You" or "Opponent"


# For error messages: what a field should hold, where its type alone does not say.
_EXPECTED = {
    "rules": 'an object such as {"lines": true}',
    "agents": "a name or null for each of two seats",
    "position": "position text, such as 455,-,12/-,66,3",
    "record": "the text of a saved game",
    "action": "a whole number",
    "mine": "true or false",
}
BodyType = TypeVar("BodyType", bound=Body)


def decode(data: bytes | bytearray, schema: type[BodyType]) -> BodyType:
    """Parse a request's body as `schema`, or raise an InputError that names the fix."""
    try:
        return msgspec.json.decode(data, type=schema)
    except msgspec.ValidationError as error:
        fields = schema.__struct_fields__
        named = [name for name in re.findall(r"`(?:\$\.)?(\w+)", str(error)) if name in fields]
        fix = f"Send an object with the fields {', '.join(fields)}"
        if named and named[-1] in _EXPECTED:
            fix = f"{named[-1]} must be {_EXPECTED[named[-1]]}"
        raise InputError(f"{str(error)[:200]}. {fix}.") from None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None


def first_game(text: str) -> GameRecord:
    """The first game in a record file's text, made fit to show and to continue.

    Names are made printable and short, and stored move values are dropped.
    """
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
