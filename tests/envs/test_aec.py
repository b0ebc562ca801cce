import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

import knucklebones_env as kb
from knucklebones_env.envs.registry import IDS
from support import every_combination, play_aec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the checkers' advice on dicts


def rng(seed=0):
    return np.random.default_rng(seed)


@every_combination
def test_pettingzoo_checkers_pass(rules):
    api_test(kb.env(**rules), num_cycles=200)
    seed_test(lambda: kb.env(**rules))


@pytest.mark.skipif(not hasattr(pettingzoo, "register"), reason="no registry before 1.27")
@pytest.mark.parametrize(("name", "options"), [entry[1:] for entry in IDS])
def test_registered_ids_have_their_rules(name, options):
    assert pettingzoo.make("aec", name).unwrapped.rules == kb.env(**options).rules


@every_combination
def test_each_player_is_paid_its_own_result_once(rules):
    env, key = kb.env(**rules), "worth" if "betting" in rules else "score"
    for seed in range(20):
        env.reset(seed=seed)
        seen = play_aec(env, rng(seed))
        assert len({tuple(entry[4]) for entry in seen}) == 1  # the same info keys throughout
        for agent in env.possible_agents:
            *earlier, (_, _, reward, terminated, info) = [e for e in seen if e[0] == agent]
            assert not any(entry[2] or entry[3] for entry in earlier)
            assert terminated
            assert reward == np.sign(info[key] - info[f"opponent_{key}"])


def test_a_masked_action_forfeits():
    env = kb.env()
    env.reset(options={"position": "-,-,-/123,-,-", "first": "player_1"})
    env.step(0)
    assert env.rewards == {"player_0": 1, "player_1": -1}
    assert [info["illegal"] for info in env.infos.values()] == [0, 1]
    assert env.position == "-,-,-/123,-,-"
    assert not any(env.observe(agent)["action_mask"].any() for agent in env.agents)


@pytest.mark.parametrize(
    ("make", "action"),
    [(kb.raw_env, 0), (lambda: kb.env(illegal="raise"), 0)]
    + [(kb.env, action) for action in (3, -1, 1.5, None, "1", [1, 2], 2**70)],
)
def test_a_refused_action_changes_nothing(make, action):
    env, fresh = make(), make()
    for each in (env, fresh):
        each.reset(seed=3, options={"position": "123,-,-/-,-,-"})
    with pytest.raises(ValueError, match=r"illegal|action space"):
        env.step(action)
    assert play_aec(env, rng()) == play_aec(fresh, rng())


@pytest.mark.parametrize("closing_steps", [0, 1, 2])
def test_after_any_reset_a_seeded_game_equals_a_fresh_envs(closing_steps):
    env, fresh = kb.env(), kb.env()
    env.reset(options={"position": "123,-,-/-,-,-", "dice": [1] * 50})
    env.step(0)
    for _ in range(closing_steps):
        env.step(None)
    env.reset(seed=5)
    fresh.reset(seed=5)
    assert play_aec(env, rng()) == play_aec(fresh, rng())


@every_combination
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_identically_and_independently(rules, clone):
    env = kb.env(render_mode="ansi", **rules)
    env.reset(seed=2, options={"dice": list(range(1, 7)) * 2})
    play_aec(env, rng(), moves=7)
    twin, position = clone(env), env.position
    seen = play_aec(twin, rng())
    assert env.position == position
    assert play_aec(env, rng()) == seen


def test_one_seed_fixes_all_later_episodes():
    def episodes(seed):
        env = kb.env()
        env.reset(seed=seed)
        return [(play_aec(env, rng()), env.reset()) for _ in range(4)]

    first = episodes(1)
    assert first == episodes(1) != episodes(2)
    assert first[0] != first[1]


def test_state_and_text():
    env = kb.env(render_mode="ansi")
    with pytest.raises(RuntimeError, match="reset"):
        env.last()
    env.reset(options={"position": "455,-,12/-,66,3", "dice": [5]})
    assert env.state_space.contains(env.state())
    assert "4 5 5" in env.render()
    assert env.infos["player_1"] == {"score": 27, "opponent_score": 27, "illegal": 0}
