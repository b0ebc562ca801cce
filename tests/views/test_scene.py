from knucklebones_env import State
from knucklebones_env.views.scene import scene_of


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
