"""`knucklebones analyze`."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from ..errors import InputError, brief
from .common import JsonOption, RulesOption, parse_rules, print_json

_SIDES = ("mover", "other")
_DICE = re.compile("([0-9]{1,2})[x*]([0-9])|([0-9]{1,36})")


def analyze(
    position: Annotated[
        str,
        typer.Argument(
            help="The mover's three rows, a slash, and the other player's. An empty row is a dash."
        ),
    ],
    die: Annotated[int | None, typer.Option(help="The face that the mover has rolled.")] = None,
    hands: Annotated[
        str | None, typer.Option(help="With open hand, both hands, the mover's first: 1224/356")
    ] = None,
    purses: Annotated[
        str | None,
        typer.Option(help="With betting, each player's dice as COUNTxWORTH: 20x1/16x1"),
    ] = None,
    games_left: Annotated[
        int | None, typer.Option(help="With betting, how many games may follow this one.")
    ] = None,
    starts_next: Annotated[
        str | None, typer.Option(help="With betting, who starts the next game: mover or other.")
    ] = None,
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each move's expected score in a position.

    Example: knucklebones analyze 455,-,12/-,66,3 --die 6
    """
    game_rules = parse_rules(rules)
    if die is None and hands is None:
        flag = "--hands, as in --hands 1224/356" if game_rules.open_hand else "--die, as in --die 6"
        raise InputError(f"analyze needs to know what has been rolled. Add {flag}.")
    if starts_next not in (None, *_SIDES):
        raise InputError(f"--starts-next must be mover or other, not {brief(starts_next)}.")
    from ..evaluation.analysis import analyze_state
    from ..game.state import State
    from ..judges.find import solve_if_quick
    from ..solver import is_solvable, solve_command
    from ..views.card import draw_values

    state = State.at(
        position,
        die=die,
        hands=None if hands is None else _both_sides("--hands", hands, "1224/356"),
        purses=None if purses is None else _both_sides("--purses", purses, "20x1/16x1"),
        games_left=games_left,
        starts_next=None if starts_next is None else _SIDES.index(starts_next),
        **game_rules.options(),
    )
    solve_if_quick(game_rules)
    analysis = analyze_state(state)
    if as_json:
        print_json({"values": analysis.values, "exact": analysis.exact})
        return
    print(draw_values(state, analysis.values, analysis.best))
    print("Each value is the mover's expected score: a win counts 1 and a draw 1/2.")
    if analysis.exact:
        print("The values are exact.")
    else:
        solve = (
            f" For exact ones, run `{solve_command(game_rules)}`."
            if is_solvable(game_rules)
            else ""
        )
        print(f"The values are the champion's estimates.{solve}")


def _both_sides(flag: str, text: str, example: str) -> list[list[int]]:
    """Parse both players' dice, such as `1224/356`.

    Each digit is a die, `3x2` is three 2s, and `-` is none. Commas, spaces and brackets only
    separate.
    """
    sides = [re.findall(r"[^\s,\[\]-]+", side) for side in text.lower().split("/")]
    matches = [[_DICE.fullmatch(word) for word in side] for side in sides]
    if len(matches) != 2 or not all(map(all, matches)):
        raise InputError(
            f"{flag} cannot be {brief(text)}. Write the mover's dice, a slash and the other "
            f"player's, as in {flag} {example}. Each digit is a die, and 3x2 is three 2s."
        )
    return [
        [int(die) for each in side if each for die in each[3] or each[2] * int(each[1])]
        for side in matches
    ]
