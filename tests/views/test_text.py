from knucklebones_env import State
from knucklebones_env.views.text import draw_text


def test_rows_face_each_other_with_their_scores_and_matches():
    assert draw_text(State.start("455,-,12/-,666,3").roll(2), ("You", "greedy")).splitlines() == [
        "                            You | greedy",
        "row 1         double (24) 4 5 5 | . . . ( 0)",
        "row 2                ( 0) . . . | 6 6 6 (54) triple",
        "row 3                ( 3) 1 2 . | 3 . . ( 3)",
        "score                        27 | 57",
        "Your turn to place a 2.",
    ]


def test_the_widest_game_fits_80_columns_and_names_cannot_steer_the_terminal():
    rules = {"lines": True, "open_hand": True, "betting": True, "purse": [9] * 18, "games": 99}
    state = State.start(**rules).roll(*[6] * 18)
    text = draw_text(state, ("x" * 300, "\x1b[2Jname\n"), ["0.5000  -0.1234"] * 3)
    assert max(map(len, text.splitlines())) <= 80
    assert "?[2Jname?" in text
    assert "6 6 6 6 6 6 6 6 6 | 6" in text
    assert "18 dice, worth 162" in text
