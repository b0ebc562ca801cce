"""A forfeit or a mistyped reset option is never silent, in any view."""

import pickle
import warnings

import gymnasium
import numpy as np
import pytest

import knucklebones_env as kb

FULL_ROW = {"position": "123,-,-/-,-,-"}  # player_0 is to move, and row 0 is masked


def vector(**options):
    return gymnasium.make_vec("Knucklebones-v0", num_envs=2, **options)


def single(**options):
    return gymnasium.make("Knucklebones-v0", disable_env_checker=True, **options)


every_view = pytest.mark.parametrize(
    ("make", "shape"), [(kb.env, ()), (single, ()), (vector, 2), (lambda: kb.BatchEnv(2), 2)]
)


def warned(env, actions, options=FULL_ROW):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        env.reset(seed=0, options=options)
        env.step(actions)
    return [str(each.message) for each in caught]


@every_view
def test_the_first_forfeit_warns_and_no_other_step_does(make, shape):
    env = make()
    assert warned(env, np.full(shape, 1)) == []
    (message,) = warned(env, np.full(shape, 0))
    assert "masked action" in message
    assert warned(env, np.full(shape, 0)) == []


@pytest.mark.parametrize(("make", "shape"), [(single, ()), (vector, 2)])
def test_an_opponents_forfeit_warns_too(make, shape):
    env = make(opponent=lambda observation: 0)
    (message,) = warned(env, np.full(shape, 1), {"position": "-,-,-/123,-,-"})
    assert "masked action" in message


@every_view
def test_an_unknown_reset_option_warns_and_the_others_hold(make, shape):
    (message,) = warned(make(), np.full(shape, 1), FULL_ROW | {"frist": "player_0"})
    assert "'frist'" in message and "Did you mean 'first'" in message


def test_the_batch_tells_which_games_were_forfeited_and_still_unpacks_as_five():
    batch = kb.BatchEnv(3)
    assert not batch.reset(seed=0, options={"position": "123,123,12/-,-,-"}).forfeited.any()
    with pytest.warns(UserWarning, match="masked action"):
        step = batch.step([0, 2, 1])
    _, _, _, rewards, terminated = step
    assert pickle.loads(pickle.dumps(step)).forfeited.tolist() == [True, False, True]
    assert terminated.all() and rewards[:, 0].tolist() == [-1, 1, -1]


@pytest.mark.slow
def test_the_self_play_env_warns_of_a_forfeit():
    from sb3_contrib import MaskablePPO

    from knucklebones_training import SelfPlayEnv

    env = SelfPlayEnv(8, seed=0, open_hand=True)
    env.follow(MaskablePPO("MlpPolicy", env))
    env.reset()
    with pytest.warns(UserWarning, match="masked action"):
        env.step(env.action_masks().argmin(axis=1))
