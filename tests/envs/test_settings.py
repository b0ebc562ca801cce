"""A setting takes effect as it does in the library's own environments, or is refused."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import knucklebones_env as kb
from knucklebones_training import make_vec_env
from support import play_aec, random_legal

ID = "knucklebones_env:Knucklebones-v0"
FULL_ROW = {"position": "-,-,-/123,-,-"}


def both_vectors(count, **options):
    looped = SyncVectorEnv([lambda: gymnasium.make(ID, **options)] * count)
    return gymnasium.make_vec(ID, count, **options), looped


def assert_same_play(native, looped, steps=40):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        actions = random_legal(np.array(native.call("action_masks")), rng)
        np.testing.assert_equal(native.step(actions), looped.step(actions))


def test_none_in_a_list_of_seeds_leaves_that_game_running():
    envs = both_vectors(2)
    for env in envs:
        env.reset(seed=[1, 2])
        env.reset(seed=[5, None])
    assert_same_play(*envs)


@pytest.mark.parametrize("seed", [[[1, 2], [3, 4]], [[], 1]])
def test_a_nested_list_of_seeds_is_refused(seed):
    with pytest.raises(ValueError, match="seed must be a whole number"):
        kb.BatchEnv(2).reset(seed=seed)


def test_each_game_can_have_its_own_opponent():
    envs = both_vectors(3)
    for env in envs:
        env.set_attr("opponent", ["greedy", "random", "expectimax:2"])
        env.reset(seed=0)
        assert env.get_attr("opponent") == ("greedy", "random", "expectimax:2")
    assert_same_play(*envs)
    assert envs[0].get_attr("position") == envs[1].get_attr("position")


def test_an_opponent_that_is_assigned_is_the_one_that_plays():
    assigned, made = gymnasium.make_vec(ID, 3), both_vectors(3, opponent="greedy")[1]
    assigned.opponent = "greedy"
    np.testing.assert_equal(assigned.reset(seed=0), made.reset(seed=0))
    assert_same_play(assigned, made)


def test_listed_dice_survive_another_games_reset():
    envs = both_vectors(2)
    for env in envs:
        env.reset(seed=0, options={"dice": [1, 2, 3, 4, 5, 6]})
        env.reset(options={"dice": [6, 6, 6], "reset_mask": np.array([False, True])})
    assert_same_play(*envs)


@pytest.mark.parametrize("name", ["faces", "rules", "oponent", "position", "render_mode"])
def test_what_cannot_be_set_is_refused(name):
    for env in (gymnasium.make_vec(ID, 2), make_vec_env(2)):
        with pytest.raises(ValueError, match=name):
            env.set_attr(name, 3)


def test_a_single_envs_attributes_take_effect_or_are_refused():
    env = kb.env()
    env.reset(options={"position": "123,-,-/-,-,-"})
    env.render_mode, env.illegal = "ansi", "raise"
    assert isinstance(env.render(), str)
    with pytest.raises(ValueError, match="illegal"):
        env.step(0)
    with pytest.raises(ValueError, match="Make a new environment"):
        env.faces = 3


def test_an_opponents_masked_move_raises_if_asked_and_the_game_does_not_go_on():
    env = gymnasium.make(ID, opponent=lambda _: 0, illegal="raise")
    env.reset(options=FULL_ROW)
    with pytest.raises(ValueError, match=r"opponent .* action 0.*allows \[1, 2\]"):
        env.step(1)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(1)
    env.reset(options={"first": "player_0"})
    assert not env.step(1)[2]


def test_an_opponents_forfeit_shows_in_vector_infos():
    vector = gymnasium.make_vec(ID, 2, opponent=lambda _: 0)
    vector.reset(options=FULL_ROW)
    assert vector.step([1, 1])[4]["opponent_illegal"].tolist() == [1, 1]


def test_max_cycles_truncates():
    if not hasattr(pettingzoo, "make"):
        pytest.skip("PettingZoo has a registry from 1.27 on")
    env = pettingzoo.make("aec", "knucklebones/knucklebones-v0", max_cycles=2)
    env.reset(seed=0)
    for _ in range(4):
        assert not env.last()[3]
        env.step(0)
    assert env.truncations == {"player_0": True, "player_1": True}
    env.step(None), env.step(None)
    env.reset(seed=0)
    assert len(play_aec(env, np.random.default_rng(0), 4)) == 4


@pytest.mark.parametrize("options", [{}, {"max_episode_steps": 11}, {"betting": True}])
def test_make_vec_env_is_dummy_vec_env_with_monitors(options):
    native = make_vec_env(3, illegal="raise", **options)
    looped = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, illegal="raise", **options))] * 3)
    for env in (native, looped):
        env.seed(4)
        env.env_method("set_wrapper_attr", "opponent", "greedy", indices=[0, 2])
        env.set_options([{"dice": [1, 2, 3]}, {"dice": [6, 6], "first": "player_1"}, {}])
    np.testing.assert_equal(native.reset(), looped.reset())
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(70):
        np.testing.assert_equal(native.reset_infos, looped.reset_infos)
        actions = random_legal(native.env_method("action_masks"), rng)
        ours, theirs = native.step(actions), looped.step(actions)
        for info in (*ours[3], *theirs[3]):
            episodes += info.get("episode", {}).pop("t", None) is not None
        np.testing.assert_equal(ours, theirs)
    assert episodes >= 6


def test_make_vec_env_takes_an_opponent_a_render_mode_and_labels():
    env, made = make_vec_env(4, render_mode="rgb_array", seed=1), make_vec_env(4, opponent="greedy")
    env.set_attr("opponent", "greedy")
    env.set_attr("stage", 2, indices=1)
    made.seed(1)
    np.testing.assert_equal(env.reset(), made.reset())
    np.testing.assert_equal(env.step(np.zeros(4, int))[0], made.step(np.zeros(4, int))[0])
    assert env.get_attr("stage", 1) == [2] and not env.has_attr("missing")
    height, width, _ = env.get_images()[0].shape
    assert env.render().shape == (2 * height, 2 * width, 3)
