import re

import numpy as np
import pytest

from knucklebones_env import State
from knucklebones_env.views.moves import choices, move_of
from support import every_combination

NAMES = ("Ann", "Bo")


def test_a_move_names_the_cells_that_it_fills_and_empties():
    move = move_of(State.start("1,-,-/525,-,-").roll(5), 0, NAMES)
    assert (move.face, move.row, move.cell, move.removed) == (5, 0, 1, (0, 2))
    assert move.text == "Ann puts a 5 in row 1, removing two 5s."
    assert [die.face for die in move.after.sides[1].rows[0].dice] == [2]
    assert move.ending is None


def test_open_hand_choices_are_what_their_actions_do():
    state = State.start("123,456,1/-,-,-", open_hand=True).roll(2, 6, *[1] * 9)
    assert sorted(choices(state).values()) == [(2, 2), (6, 2)]
    for action, (face, row) in choices(state).items():
        assert state.play(action).grids[0][row][-1] == face


@pytest.mark.parametrize("games", [1, 3])
def test_the_end_of_a_betting_game_keeps_its_grids_in_view(games):
    before = State.start("111,222,33/-,6,44", betting=True, games=games).roll(4)
    move = move_of(before, 2, NAMES)
    assert move.ending == f"Game 1 of {games}: Ann wins 43 to 6, and a stake of 5 dice."
    assert [(side.score, side.worth) for side in move.after.sides] == [(43, 25), (6, 11)]
    assert (move.removed, move.after.mover) == ((0, 1), None)


def test_a_mover_who_ends_a_betting_game_behind_pays_the_stake():
    move = move_of(State.start("121,212,31/666,55,4", betting=True, stake=3).roll(4), 2, NAMES)
    assert move.ending == "Game 1 of 3: Bo wins 74 to 23, and a stake of 3 dice."


def test_each_score_that_changes_gives_its_causes():
    state = State.at("5,-,-/-,525,-", die=5)
    assert move_of(state, 0, ("You", "Bo")).changes == (
        "Your score goes from 5 to 20: +5 for the die, +10 for a double.",
    )
    assert move_of(state, 1, NAMES).changes == (
        "Ann's score goes from 5 to 10: +5 for the die.",
        "Bo's score goes from 22 to 2: -20 for losing two 5s.",
    )


def test_a_removal_can_make_lines_as_well_as_break_them():
    made = move_of(State.at("-,1,21/16,6,-", die=1, lines=True), 0, NAMES)
    assert made.changes == (
        "Ann's score goes from 4 to 7: +1 for the die, +2 for matching across.",
        "Bo's score goes from 13 to 24: -1 for losing a 1, +12 for lines made as the other dice "
        "close up.",
    )
    broken = move_of(State.at("-,16,-/6,-,6", die=6, lines=True), 0, NAMES)
    assert broken.changes[0].endswith("+12 for matching diagonally.")
    assert broken.changes[1].endswith("-6 for losing a 6, -12 for lines broken.")


def test_the_dice_that_change_purses_are_the_cheapest():
    share = list(range(1, 10))
    before = State.at("121,212,31/666,55,4", die=4, betting=True, purse=share, stake=3)
    assert move_of(before, 2, ("You", "Bo")).changes[2:] == (
        "Captured: 1 die, worth 1, from Bo's purse to your purse.",
        "The stake: 3 dice, worth 4, from your purse to Bo's purse.",
    )


@pytest.mark.parametrize(
    ("position", "owned", "games_left", "reason"),
    [
        ("111,222,33/-,-,-", 18, 2, "Ann's grid is full, which ends the game."),
        ("666,666,-/-,-,-", 7, 2, "Ann has no dice left to place, which ends the game."),
        ("1,-,-/6,-,-", 2, 2, "Ann's purse is now empty, which ends the match."),
        ("111,222,33/-,-,-", 18, 0, "the purses' worth decides the match."),
    ],
)
def test_an_ending_gives_its_reason(position, owned, games_left, reason):
    purses = [1] * owned, [1] * (36 - owned)
    before = State.at(position, die=1, purses=purses, games_left=games_left, betting=True)
    assert move_of(before, 2, NAMES).reason.endswith(reason)


@every_combination
def test_the_words_account_for_every_change_in_a_game(rules):
    rng = np.random.default_rng(0)
    extra = {"purse": [1, 1, 1, 2, 2, 3, 5, 8, 9], "stake": 2} if "betting" in rules else {}
    state = State.start(faces=4, **rules, **extra)
    while not state.over:
        while state.roller is not None:
            state = state.roll(rng.integers(1, 5))
        action = rng.choice(state.legal_actions)
        move, after = move_of(state, action, NAMES), state.play(action)
        said = "\n".join(move.changes)
        for seat, (name, side) in enumerate(zip(NAMES, move.after.sides, strict=True)):
            causes = "".join(re.findall(rf"{name}'s score.*", said))
            points = sum(map(int, re.findall(r"[+-]\d+", causes)))
            assert state.scores[seat] + points == side.score
            handed = re.findall(r"worth (\d+), from (\w+)", said)
            gained = sum(int(worth) * (-1 if giver == name else 1) for worth, giver in handed)
            assert sum(state.purses[seat]) + gained == sum(after.purses[seat])
        assert bool(move.reason) == (after.over or after.games_left < state.games_left)
        state = after
