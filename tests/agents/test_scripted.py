import numpy as np
import pytest

import knucklebones_env as kb
from oracle import Oracle, expectimax, lead
from support import every_combination, random_legal


def test_greedy_scores_its_known_figure_against_random():
    result = kb.evaluate("greedy", "random", games=400_000, adjust=False)["results"][0]
    assert result["score"] == pytest.approx(0.781, abs=0.003)


@every_combination
@pytest.mark.parametrize("spec", ["greedy", "expectimax:1", "expectimax:2", "expectimax:3"])
def test_search_takes_a_move_that_a_naive_search_likes_best(rules, spec):
    rules = (
        rules | {"faces": 4} | ({"purse": [1, 2, 5] * 3, "games": 2} if "betting" in rules else {})
    )
    rng, opponent = np.random.default_rng(1), kb.load_opponent(spec, seed=0, **rules)
    dice = rng.integers(1, 5, 1000).tolist()
    oracle, env = Oracle(iter(dice), 0, **rules), kb.env(**rules)
    env.reset(options={"first": "player_0", "dice": dice})
    while not oracle.rewards:
        me = oracle.mover
        values = {
            action: lead(oracle.after(action), me)
            if spec == "greedy"
            else expectimax(oracle, action, int(spec[-1]), me)
            for action in oracle.legal()
        }
        assert values[opponent.act(env.last()[0])] == pytest.approx(max(values.values()), abs=1e-6)
        action = rng.choice(oracle.legal())
        oracle.step(action)
        env.step(action)


@pytest.mark.parametrize("spec", ["random", "greedy"])
def test_ties_break_evenly_and_a_seed_repeats_them(spec):
    step = kb.BatchEnv(9000).reset(seed=0)
    moves = [kb.load_opponent(spec, seed).act_batch(*step[:2]) for seed in (1, 1, 2)]
    assert moves[0].dtype == np.int64
    assert (moves[0] == moves[1]).all()
    assert (moves[0] != moves[2]).any()
    np.testing.assert_allclose(np.bincount(moves[0]), 3000, atol=180)


@every_combination
@pytest.mark.parametrize("spec", ["random", "greedy", "expectimax:2"])
def test_no_move_is_illegal(rules, spec):
    env, rng = kb.BatchEnv(100, **rules), np.random.default_rng(0)
    opponent, step = kb.load_opponent(spec, **rules), env.reset(seed=0)
    for _ in range(40):
        assert step.masks[np.arange(100), opponent.act_batch(*step[:2])].all()
        step = env.step(random_legal(step.masks, rng))


def test_an_observation_may_be_flat_and_must_fit_and_allow_a_move():
    greedy, state = kb.load_opponent("greedy"), kb.State.start("-,5,-/-,-,-").roll(5)
    assert greedy.act(state.observation()["observation"]) == 1
    with pytest.raises(ValueError, match="no legal move"):
        greedy.act(state.observation(1))
    with pytest.raises(ValueError, match="same rule options"):
        greedy.act(kb.State.start(lines=True).roll(5).observation())
    with pytest.raises(ValueError, match="faces=4"):
        kb.load_opponent("greedy", faces=4).act(state.observation())


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("expectimax", "number of moves"),
        ("expectimax:0", "number of moves"),
        ("expectimax:two", "number of moves"),
        ("expectimax:40", "too deep"),
        ("no/such.safetensors", "neither"),
        ("os:getcwd", "neither"),
        ("", "neither"),
        ("perfect", "knucklebones solve"),
    ],
)
def test_a_bad_name_gets_its_cause(spec, cause):
    with pytest.raises(ValueError, match=cause):
        kb.load_opponent(spec)


def test_a_classic_policy_under_other_rules_names_both():
    with pytest.raises(ValueError, match=r"classic.*lines=true"):
        kb.load_opponent("champion-net", lines=True)
