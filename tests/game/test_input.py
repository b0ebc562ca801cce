"""Position text, rule options and reset options."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import knucklebones_env as kb
from knucklebones_env.errors import InputError
from knucklebones_env.game.position import format_position, parse_position


@pytest.mark.parametrize(
    "text", ["455,-,12/-,66,3", " 4 5 5, - ,12 / -,66,3\n", "455,,12/,66,3", "455,\u2013,12/-,66,3"]
)
def test_position_text_as_people_type_it(text):
    assert format_position(parse_position(text, 6)) == "455,-,12/-,66,3"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("455,-,12", "three rows"),
        ("1,2,3,4/-,-,-", "three rows"),
        ("7,-,-/-,-,-", "faces 1 to 6"),
        ("0,-,-/-,-,-", "faces 1 to 6"),
        ("1111,-,-/-,-,-", "three at most"),
        ("12,-,-/2,-,-", "2 on both sides"),
        ("-,-,-/123,123,123", "full grid"),
        (5, "not position text"),
    ],
)
def test_a_bad_position_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_position(text, 6)


@given(st.text() | st.from_regex(r"([0-7 -]{0,4},){2}[1-6]{0,3}/([1-6]{0,3},){2}-", fullmatch=True))
def test_any_text_is_refused_or_survives_a_round_trip(text):
    with suppress(InputError):
        grids = parse_position(text, 6)
        assert parse_position(format_position(grids), 6) == grids


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"faces": 1}, "faces must be a whole number from 2 to 6"),
        ({"faces": 4.5}, "faces"),
        ({"lines": "yes"}, "true or false"),
        ({"stake": 5}, "betting is off"),
        ({"betting": True, "stake": 19}, "0 to 18"),
        ({"betting": True, "games": 0}, "1 to 99"),
        ({"betting": True, "purse": [1] * 8}, "9 to 18"),
        ({"betting": True, "purse": [10] * 9}, "1 to 9"),
        ({"openhand": True}, "Did you mean 'open_hand'"),
        ({"illegal": "ignore"}, "forfeit"),
        ({"render_mode": "vr"}, "render_mode"),
    ],
)
def test_a_bad_option_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        kb.env(**options)


@pytest.mark.parametrize(
    "options", [{"first": 0}, {"dice": [4]}, {"dice": 2}, {"position": "4,-,-/-,-,-"}]
)
def test_a_refused_reset_changes_nothing(options):
    env = kb.env(faces=3)
    env.reset(seed=0)
    env.step(0)
    before = env.snapshot()
    with pytest.raises(ValueError, match=r"first|dice|Position"):
        env.reset(seed=1, options=options)
    assert env.snapshot() == before
