import numpy as np

import knucklebones_env as kb
from knucklebones_env.agents.base import read_games
from knucklebones_env.game.options import Rules
from knucklebones_env.game.state import snapshot
from support import every_combination, random_legal


def test_the_classic_layout_is_as_documented():
    seen = kb.State.start("455,-,12/-,66,3").roll(5).observation()
    own = [0, 0, 0, 1, 2, 0] + [0] * 6 + [1, 1, 0, 0, 0, 0]
    facing = [0] * 6 + [0, 0, 0, 0, 0, 2] + [0, 0, 1, 0, 0, 0]
    assert seen["observation"].tolist() == [*own, *facing, 0, 0, 0, 0, 1, 0, 1]
    assert seen["action_mask"].tolist() == [0, 1, 1]
    assert (seen["observation"].dtype, seen["action_mask"].dtype) == (np.float32, np.int8)


@every_combination
def test_swapping_seats_swaps_observations(rules):
    rng = np.random.default_rng(0)
    one = kb.State.start("41,-,2/-,66,3", first=0, **rules)
    other = kb.State.start("-,66,3/41,-,2", first=1, **rules)
    while not one.over:
        if one.roller is not None:
            face = rng.integers(1, 7)
            one, other = one.roll(face), other.roll(face)
            continue
        for seat in range(2):
            np.testing.assert_equal(one.observation(seat), other.observation(1 - seat))
        assert not one.observation(1 - one.mover)["action_mask"].any()
        action = rng.choice(one.legal_actions)
        one, other = one.play(action), other.play(action)
    assert one.rewards == other.rewards[::-1]


@every_combination
def test_an_observation_holds_all_that_matters_to_the_rest_of_the_episode(rules):
    """A game rebuilt from an observation alone plays on exactly as the original does."""
    rules = rules | ({"purse": [1, 2, 3] * 3, "stake": 2} if "betting" in rules else {})
    env, rng = kb.BatchEnv(30, **rules), np.random.default_rng(1)
    step = env.reset(seed=1)
    for _ in range(35):
        step = env.step(random_legal(step.masks, rng))
    rebuilt = read_games(step.observations, Rules(**rules), "test")
    for game in range(30):
        real, twin, seat = env.snapshot(game), snapshot(rebuilt, game), step.players[game]
        while not real.over:
            if real.roller is None:
                np.testing.assert_equal(real.observation(), twin.observation())
                action = rng.choice(real.legal_actions)
                real, twin = real.play(action), twin.play(action)
            else:
                face = rng.integers(1, 7)
                real, twin = real.roll(face), twin.roll(face)
        assert twin.rewards[0] == real.rewards[seat]


def test_transitions_are_pure_and_states_hash_by_value():
    start = kb.State.start().roll(3)
    moved = start.play(1)
    assert (start.position, moved.position) == ("-,-,-/-,-,-", "-,3,-/-,-,-")
    assert (moved.roller, moved.legal_actions) == (1, ())
    assert len({start.play(1), moved, start.play(0)}) == 2
