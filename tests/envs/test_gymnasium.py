import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import knucklebones_env as kb
from knucklebones_env.envs.registry import IDS
from support import COMBINATIONS, every_combination, random_legal

ID = "knucklebones_env:Knucklebones-v0"


def play(env, steps):
    seen = []
    for _ in range(steps):
        observation, reward, terminated, _, _ = env.step(int(env.action_masks().argmax()))
        seen.append((observation.tolist(), reward))
        if terminated:
            env.reset()
    return seen


@every_combination
def test_gymnasium_checker_passes(rules):
    check_env(gymnasium.make(ID, opponent="greedy", **rules).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("name", "options"), [entry[::2] for entry in IDS])
def test_registered_ids_have_their_rules(name, options):
    rules = kb.env(**options).rules
    assert gymnasium.make(name).unwrapped.rules == gymnasium.make_vec(name, 2).rules == rules


@pytest.mark.parametrize("extra", [*COMBINATIONS, {"max_episode_steps": 11, "illegal": "raise"}])
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_vector_and_single_envs_agree(extra, mode):
    options, rng = {"opponent": "greedy", **extra}, np.random.default_rng(0)
    native = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **options)
    looped = SyncVectorEnv([lambda: gymnasium.make(ID, **options)] * 5, autoreset_mode=mode)
    assert native.metadata["autoreset_mode"] is mode
    ours = native.reset(seed=7)
    np.testing.assert_equal(ours, looped.reset(seed=7))
    ends = 0
    for _ in range(90):
        np.testing.assert_array_equal(ours[-1]["action_mask"], native.action_masks())
        actions = random_legal(ours[-1]["action_mask"], rng)
        ours, theirs = native.step(actions), looped.step(actions)
        finals = [list(step[4].pop("final_obs", ())) for step in (ours, theirs)]
        np.testing.assert_equal(*finals)
        np.testing.assert_equal(ours, theirs)
        ends += (ours[2] | ours[3]).sum()
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            ours = native.reset(options={"reset_mask": ended})
            np.testing.assert_equal(ours[0], looped.reset(options={"reset_mask": ended})[0])
    assert ends >= 5


@every_combination
def test_the_learner_is_paid_its_own_result_and_always_has_a_move(rules):
    env, rng = gymnasium.make_vec(ID, 200, **rules), np.random.default_rng(0)
    key, info = "worth" if "betting" in rules else "score", env.reset(seed=0)[1]
    for _ in range(80):
        observations, rewards, ended, _, info = env.step(random_legal(info["action_mask"], rng))
        lead = info[key] - info[f"opponent_{key}"]
        np.testing.assert_array_equal(rewards, np.sign(lead) * ended)
        np.testing.assert_array_equal(info["action_mask"].any(axis=1), ~ended)
        assert env.observation_space.contains(observations)


def test_one_seed_fixes_the_opponent_too():
    def seen(seed):
        env = gymnasium.make(ID).unwrapped
        env.reset(seed=seed)
        return play(env, 60)

    assert seen(1) == seen(1) != seen(2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically(clone):
    env = gymnasium.make(ID, opponent="champion-net").unwrapped
    env.reset(seed=0)
    play(env, 4)
    assert play(clone(env), 40) == play(env, 40)


def test_a_game_that_the_opponent_ends_during_reset_is_paid_once():
    env = gymnasium.make(ID).unwrapped
    env.reset(options={"position": "-,-,-/123,123,12", "first": "player_1"})
    assert [env.step(0)[1:3] for _ in range(2)] == [(-1, True), (0, True)]


def test_a_users_opponent_that_plays_an_illegal_move_forfeits():
    env = gymnasium.make(ID, opponent=lambda observation: 0)
    env.reset(options={"position": "-,-,-/123,-,-"})
    _, reward, terminated, _, info = env.step(1)
    assert (reward, terminated, info["illegal"], info["opponent_illegal"]) == (1, True, 0, 1)


def test_arrays_are_never_reused():
    env = gymnasium.make_vec(ID, 4)
    observations, info = env.reset(seed=0)
    kept = copy.deepcopy((observations, info))
    env.step(np.zeros(4, int))
    np.testing.assert_equal((observations, info), kept)


@pytest.mark.parametrize(
    "actions", [[0, 0], [0, 0, 3], [0.0, 1.0, 2.0], [[0], [0], [0]], [0, [0, 1], 0]]
)
def test_bad_vector_actions_are_refused(actions):
    for env in (gymnasium.make_vec(ID, 3), kb.BatchEnv(3)):
        env.reset(seed=0)
        with pytest.raises(ValueError, match="action space"):
            env.step(actions)


@every_combination
def test_the_batch_is_the_aec_environment_many_times(rules):
    batch, aec, rng = kb.BatchEnv(3, **rules), kb.env(**rules), np.random.default_rng(0)
    step = batch.reset(seed=10)
    aec.reset(seed=12)
    for _ in range(150):
        assert aec.agent_selection == f"player_{step.players[2]}"
        np.testing.assert_equal(list(aec.last()[0].values()), [step.observations[2], step.masks[2]])
        actions = random_legal(step.masks, rng)
        step = batch.step(actions)
        aec.step(actions[2])
        assert step.rewards[2].tolist() == list(aec.rewards.values())
        assert step.terminated[2] == aec.terminations["player_0"]
        if step.terminated[2]:
            aec.reset()
