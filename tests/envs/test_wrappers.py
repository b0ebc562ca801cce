"""The wrappers that docs/environments.md lists play the same game as the bare environment."""

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import parallel_api_test
from pettingzoo.utils import turn_based_aec_to_parallel

import knucklebones_env as kb
from support import every_combination, play_aec, random_legal


@pytest.fixture
def supersuit():
    return pytest.importorskip("supersuit")


def played(env, seed=3):
    env.reset(seed=seed)
    return play_aec(env, np.random.default_rng(0))


@every_combination
@pytest.mark.filterwarnings("ignore:.*no reset option")
def test_the_parallel_wrapper_plays_the_same_game_and_ignores_the_waiting_player(rules):
    parallel_api_test(turn_based_aec_to_parallel(kb.env(**rules)), num_cycles=100)
    env, rng, seen = (
        turn_based_aec_to_parallel(kb.raw_env(**rules)),
        np.random.default_rng(0),
        [],
    )
    observations, _ = env.reset(seed=3)
    while env.agents:
        (mover,) = (agent for agent in env.agents if observations[agent]["action_mask"].any())
        seen.append((mover, observations[mover]["observation"].tolist()))
        action = random_legal(observations[mover]["action_mask"], rng)
        observations, rewards, *_ = env.step(dict.fromkeys(env.agents, 0) | {mover: action})
    *moves, one, other = played(kb.env(**rules))
    assert seen == [move[:2] for move in moves]
    assert rewards == {one[0]: one[2], other[0]: other[2]}


def test_observation_lambda_rescales_and_keeps_the_mask(supersuit):
    def halved(observation, space):
        return observation | {"observation": observation["observation"] / 2}

    env = supersuit.observation_lambda_v0(kb.raw_env(), halved, lambda space: space)
    for ours, bare in zip(played(env), played(kb.env()), strict=True):
        assert (ours[0], [2 * entry for entry in ours[1]], *ours[2:]) == bare


def test_reward_wrappers_change_the_final_rewards_alone(supersuit):
    bare = [entry[2] for entry in played(kb.env())]
    assert sorted(bare[-2:]) == [-1, 1]
    scaled = supersuit.reward_lambda_v0(kb.raw_env(), lambda reward: 10 * reward)
    assert [entry[2] for entry in played(scaled)] == [10 * reward for reward in bare]
    clipped = supersuit.clip_reward_v0(kb.raw_env(), 0, 1)
    assert [entry[2] for entry in played(clipped)] == [max(0, reward) for reward in bare]


def test_action_lambda_renames_the_actions(supersuit):
    rows = spaces.Discrete(3, start=1)
    env = supersuit.action_lambda_v1(kb.raw_env(), lambda row, _: row - 1, lambda _: rows)
    env.reset(options={"first": "player_0", "dice": [4]})
    env.step(3)
    assert env.unwrapped.position == "-,-,4/-,-,-"


@pytest.mark.parametrize("seed", [None, 0])
def test_vector_wrappers_give_each_copy_its_own_dice_and_each_seat_its_result(supersuit, seed):
    one = supersuit.pettingzoo_env_to_vec_env_v1(turn_based_aec_to_parallel(kb.raw_env()))
    envs = supersuit.concat_vec_envs_v1(one, 2, base_class="gymnasium")
    observations, _ = envs.reset(seed=seed)
    paid = []
    for _ in range(400):
        assert observations["action_mask"].any(axis=1).reshape(2, 2).sum(axis=1).tolist() == [1, 1]
        observations, rewards, *_ = envs.step(observations["action_mask"].argmax(axis=1))
        paid.append(rewards.reshape(2, 2))
    paid = np.array(paid)  # [step, copy, player]
    assert paid.any() and not paid.sum(axis=2).any()
    assert (paid[:, 0] != paid[:, 1]).any()
