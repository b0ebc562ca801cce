"""Checks the position that a user describes to `State.at`, and builds its struct."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from ..errors import InputError, brief, whole_number
from .layout import States, blank_states
from .options import GRID, MAX_FACES, MAX_WORTH, Rules
from .position import parse_position, row_codes

Pair = tuple[list[int], list[int]]  # the mover's dice, and the other player's
_SIDES = ("The player to move", "The other player")


def arrange(
    rules: Rules,
    position: str,
    *,
    die: object = None,
    hands: object = None,
    purses: object = None,
    games_left: object = None,
    starts_next: object = None,
) -> States:
    """A batch of one game at `position`, with player 0 to move. The keywords are `State.at`'s.

    If no die or hands are given, the caller must still run `mark_dice_due` on it.
    """
    grids = parse_position(position, rules.faces)
    on_grid = [sum(map(len, grid)) for grid in grids]
    held = _checked_hands(rules, die, hands)
    for side, placed, hand in zip(_SIDES, on_grid, held, strict=True):
        if placed + len(hand) > GRID:
            raise InputError(
                f"{side} holds {len(hand)} dice, but has free cells for only {GRID - placed}. "
                "Take dice out of the hand, or off the grid."
            )
    struct = blank_states(rules, 1)
    struct["rows"] = row_codes(grids)
    if rules.open_hand:
        struct["hands"] = _histograms(held, MAX_FACES)
    elif held[0]:
        struct["die"] = held[0][0]

    if not (rules.purse and rules.games):
        _check_first_round(rules, on_grid, held, [GRID, GRID])
        match = {"purses": purses, "games_left": games_left, "starts_next": starts_next}
        for name, value in match.items():
            if value is not None and not _is_placeholder(name, value):
                raise InputError(
                    f"{name} belongs to a betting match, but betting is off. "
                    f"Turn betting on, or leave {name} out."
                )
        return struct

    owned = _checked_purses(rules.purse, purses)
    for side, placed, hand, purse in zip(_SIDES, on_grid, held, owned, strict=True):
        # A game ends as soon as a player has no die left off the grid.
        needed = placed + max(1, len(hand))
        if len(purse) < needed:
            raise InputError(
                f"{side} owns {len(purse)} dice, but needs {needed}: {placed} on the grid and "
                f"{needed - placed} to play. Move dice to that purse, or take some off the grid."
            )
    _check_first_round(rules, on_grid, held, [min(GRID, len(purse)) for purse in owned])
    struct["purses"] = _histograms(owned, MAX_WORTH)
    last = rules.games - 1
    left = last if games_left is None else games_left
    struct["games_left"] = whole_number("The number of games left after this one", left, 0, last)
    if starts_next is not None:
        struct["starter"] = 1 - whole_number("The player who starts next", starts_next, 0, 1)
    return struct


def _check_first_round(rules: Rules, on_grid: list[int], held: Pair, dealt: list[int]) -> None:
    """With open hand, empty grids mean that nobody has moved, so both hands must be full."""
    if rules.open_hand and held[0] and not any(on_grid) and list(map(len, held)) != dealt:
        raise InputError(
            f"No die has been played yet, so the hands hold {dealt[0]} and {dealt[1]} dice, not "
            f"{len(held[0])} and {len(held[1])}. Fill the hands, or put dice on the grids."
        )


def _checked_hands(rules: Rules, die: object, hands: object) -> Pair:
    """The faces that each player holds. Both lists are empty if the dice are still to be rolled."""
    if die is None and (hands is None or _all_empty(hands)):
        return [], []
    if rules.open_hand:
        if die is not None:
            raise InputError(
                "With open hand a player chooses among several dice, so give both players' hands "
                "and no single die, as in hands=[[5, 2], [6]]."
            )
        held = _checked_pair("hands", "Each die in a hand", hands, rules.faces)
        if not held[0]:
            raise InputError("The player to move holds no dice. Put at least one in that hand.")
        return held
    rolled = [] if die is None else [whole_number("The die", die, 1, rules.faces)]
    held = (rolled, []) if hands is None else _checked_pair("hands", "The die", hands, rules.faces)
    if len(held[0]) != 1 or held[1] or (rolled and rolled != held[0]):
        raise InputError(
            "Without open hand only the player to move holds a die, and just one. "
            "Give that die and no hands, or turn open hand on."
        )
    return held


def _checked_purses(share: tuple[int, ...], purses: object) -> Pair:
    """The worths that each player owns. `share` is the purse that both began with."""
    if purses is None:
        return list(share), list(share)
    owned = _checked_pair("purses", "The worth of each die in a purse", purses, MAX_WORTH)
    for worth in range(1, MAX_WORTH + 1):
        total, dealt = (owned[0] + owned[1]).count(worth), 2 * share.count(worth)
        if total != dealt:
            raise InputError(
                f"The purses hold {total} dice worth {worth} between them, but the match is "
                f"played with {dealt}. Dice only change hands, so make the two add up to that."
            )
    return owned


def _checked_pair(name: str, item_name: str, pair: object, high: int) -> Pair:
    sides = list(filter(_is_sequence, pair)) if _is_sequence(pair) and len(pair) == 2 else []
    if len(sides) != 2:
        raise InputError(
            f"{name} must be two lists of numbers, that of the player to move first, "
            f"not {brief(pair)}."
        )
    if max(map(len, sides)) > 4 * GRID:
        raise InputError(f"{name} lists more than the {4 * GRID} dice that any game has.")
    own, other = ([whole_number(item_name, value, 1, high) for value in side] for side in sides)
    return own, other


def _is_sequence(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _all_empty(value: object) -> bool:
    return _is_sequence(value) and all(_is_sequence(side) and len(side) == 0 for side in value)


def _is_placeholder(name: str, value: object) -> bool:
    """Whether `value` is what a `State` without betting reports, and so may be passed back."""
    if name == "purses":
        return _all_empty(value)
    return name == "games_left" and isinstance(value, int) and value == 0


def _histograms(pair: Pair, high: int) -> list[list[int]]:
    """[side, value - 1]: how many of each value from 1 to `high`, as the struct stores dice."""
    return [[side.count(value) for value in range(1, high + 1)] for side in pair]
