import pytest

from knucklebones_env import State
from knucklebones_env.views.scene import choices, move_of, scene_of

NAMES = ("Ann", "Bo")


def matches(position, **rules):
    side = scene_of(State.start(position, **rules)).sides[0]
    return [[die.match for die in row.dice] for row in side.rows]


def test_doubles_and_triples_are_marked_within_rows():
    assert matches("545,333,5/-,-,-") == [[2, 1, 2], [3, 3, 3], [1]]


def test_lines_marks_columns_and_diagonals_and_reports_their_bonus():
    assert matches("61,26,416/-,-,-", lines=True) == [[3, 2], [1, 3], [1, 2, 3]]
    side = scene_of(State.start("61,26,416/-,-,-", lines=True)).sides[0]
    assert ([row.score for row in side.rows], side.bonus, side.score) == ([7, 8, 11], 38, 64)


def test_two_doubles_that_cross_are_not_a_triple():
    assert matches("6,16,6/-,-,-", lines=True) == [[2], [1, 2], [2]]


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
