"""The rule options, checked once and then trusted everywhere."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TypeAlias, TypedDict, cast

import numpy as np

from ..errors import InputError, brief, require_choice, whole_number

ROWS = 3
CELLS = 3  # in a row
GRID = ROWS * CELLS  # the cells of one player
MAX_FACES = 6
MAX_WORTH = 9  # of a die in a betting purse
_BETTING_DEFAULTS = {"purse": (1,) * 18, "stake": 5, "games": 3}


class RuleOptions(TypedDict, total=False):
    """The keywords that choose the rules, wherever a function takes `**rule_options`."""

    faces: int
    lines: bool
    open_hand: bool
    betting: bool
    purse: Sequence[int] | None
    stake: int | None
    games: int | None


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A checked, hashable set of rule options. The defaults are the classic game.

    `faces` is the size of the die, and `lines`, `open_hand` and `betting` turn on the variations.
    `purse`, `stake` and `games` shape a betting match, and are None without `betting`.
    """

    faces: int = MAX_FACES
    lines: bool = False
    open_hand: bool = False
    betting: bool = False
    purse: tuple[int, ...] | None = None
    stake: int | None = None
    games: int | None = None

    def __post_init__(self) -> None:
        checked: dict[str, object] = {"faces": whole_number("faces", self.faces, 2, MAX_FACES)}
        for name in SWITCHES:
            value = getattr(self, name)
            if not isinstance(value, bool | np.bool_):
                raise InputError(f"{name} must be true or false, not {brief(value)}.")
            checked[name] = bool(value)
        given = {n: getattr(self, n) for n in _BETTING_DEFAULTS if getattr(self, n) is not None}
        if self.betting:
            given = _BETTING_DEFAULTS | given
            checked["purse"] = _checked_purse(cast(Sequence[int], given["purse"]))
            checked["stake"] = whole_number("stake", given["stake"], 0, 18)
            checked["games"] = whole_number("games", given["games"], 1, 99)
        elif given:
            name = next(iter(given))
            raise InputError(
                f"{name} is a betting option, but betting is off. Set betting=true or drop {name}."
            )
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_options(cls, options: Mapping[str, object]) -> Rules:
        """Rules from a mapping of options. An unknown name raises `ValueError`, with a hint."""
        for name in options:
            require_choice("rule option", name, RULE_OPTIONS)
        return cls(**options)  # type: ignore[arg-type]  # __post_init__ checks the values

    @property
    def classic(self) -> bool:
        """Whether every variation is off. The die may still be smaller."""
        return not any(getattr(self, switch) for switch in SWITCHES)

    @property
    def actions(self) -> int:
        """The size of the action space."""
        return ROWS * MAX_FACES if self.open_hand else ROWS

    def options(self) -> RuleOptions:
        """Every option in force, as JSON values that `from_options` takes back."""
        pairs = ((name, getattr(self, name)) for name in RULE_OPTIONS)
        given = {n: list(v) if isinstance(v, tuple) else v for n, v in pairs if v is not None}
        return cast(RuleOptions, given)

    def changes(self) -> list[str]:
        """The options that differ from their defaults, each as `--rules` takes it."""
        defaults = {**Rules(betting=True).options(), **Rules().options()}
        changed = ((n, v) for n, v in self.options().items() if v != defaults[n])
        return [f"{name}={value}".lower().replace(" ", "") for name, value in changed]

    def __str__(self) -> str:
        return " ".join(["classic"] * self.classic + self.changes())


RulesLike: TypeAlias = Mapping[str, object] | Rules  # an argument `rules`, such as {"faces": 3}
RULE_OPTIONS = tuple(field.name for field in fields(Rules))
SWITCHES = tuple(field.name for field in fields(Rules) if field.default is False)  # the variations


def _checked_purse(purse: Sequence[int]) -> tuple[int, ...]:
    listed = isinstance(purse, list | tuple | range) or np.ndim(purse) == 1
    if not listed or not GRID <= len(purse) <= 2 * GRID:
        raise InputError(f"purse must list the worth of 9 to 18 dice, not {brief(purse)}.")
    return tuple(sorted(whole_number("Each worth in purse", w, 1, MAX_WORTH) for w in purse))
