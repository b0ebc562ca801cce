"""Making a State from a player's description, or from an observation."""

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.game.state import state_of, structs_of
from support import every_combination, random_legal

POSITION = "455,-,12/-,66,3"


def visited_positions(rules, steps=150):
    env, rng = kb.BatchEnv(2, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    for _ in range(steps):
        step = env.step(random_legal(step.masks, rng))
        yield from map(env.snapshot, range(2))


@every_combination
def test_every_moment_of_play_can_be_described(rules):
    for state in visited_positions(rules):
        view = slice(None, None, 1 - 2 * state.mover)
        described = kb.State.at(
            "/".join(state.position.split("/")[view]),
            hands=state.hands[view],
            purses=state.purses[view],
            games_left=state.games_left,
            starts_next=state.starts_next ^ state.mover if state.rules.betting else None,
            **rules,
        )
        np.testing.assert_equal(described.observation(), state.observation())


@every_combination
def test_a_state_read_from_an_observation_plays_the_same(rules):
    for state in visited_positions(rules, 60):
        read = kb.State.from_observation(state.observation(), **rules)
        assert read == kb.State.from_observation(state.observation()["observation"], **rules)
        assert (read.mover, read.legal_actions) == (0, state.legal_actions)
        action = state.legal_actions[-1]
        np.testing.assert_equal(
            read.play(action).observation(0), state.play(action).observation(state.mover)
        )


def test_an_observation_that_no_game_shows_is_refused():
    seen = kb.State.at(POSITION, die=5).observation()["observation"]
    for bad, cause in ((seen / 3, "unscaled"), (seen[None], "one observation"), ({}, "entry")):
        with pytest.raises(ValueError, match=cause):
            kb.State.from_observation(bad)


def test_an_empty_board_has_full_hands():
    with pytest.raises(ValueError, match="9 and 9 dice, not 1 and 1"):
        kb.State.at("-,-,-/-,-,-", hands=[[1], [2]], open_hand=True)


def test_the_defaults_are_those_of_a_new_episode():
    for rules in ({}, {"betting": True}):
        assert kb.State.at(POSITION, die=5, **rules) == kb.State.start(POSITION, **rules).roll(5)
    for rules in ({}, {"open_hand": True, "betting": True}):
        assert kb.State.at(POSITION, **rules) == kb.State.start(POSITION, **rules)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"die": 7}, "from 1 to 6"),
        ({"die": 2, "hands": [[3], []]}, "just one"),
        ({"hands": [[3], [1]]}, "just one"),
        ({"die": 2, "games_left": 1}, "betting is off"),
        ({"die": 2, "open_hand": True}, "both players' hands"),
        ({"hands": [[], [1]], "open_hand": True}, "holds no dice"),
        ({"hands": [[1] * 5, []], "open_hand": True}, "only 4"),
        ({"hands": "12", "open_hand": True}, "two lists"),
        ({"die": 2, "betting": True, "purses": [[1] * 18, [1] * 17]}, "35 dice worth 1"),
        ({"die": 2, "betting": True, "purses": [[1] * 33, [1] * 3]}, "other player owns 3"),
        ({"die": 2, "betting": True, "games_left": 3}, "from 0 to 2"),
        ({"die": 2, "betting": True, "starts_next": 2}, "from 0 to 1"),
    ],
)
def test_what_no_game_shows_is_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        kb.State.at(POSITION, **given)


def test_structs_come_back_as_the_same_states():
    states = list(visited_positions({"betting": True}, 20))
    rules = states[0].rules
    structs = structs_of(states, rules)
    assert [state_of(rules, structs, k) for k in range(len(states))] == states
    with pytest.raises(ValueError, match="same rule options"):
        structs_of(states, kb.Rules())
