"""The learners that stand beside our PPO: DQN, Q(λ), SB3's PPO and AlphaZero-style self-play."""

import numpy as np
import pytest
import torch

import knucklebones_env as kb
from knucklebones_env.errors import InputError
from knucklebones_training.learners.base import make_learner
from knucklebones_training.learners.saved import LearnerState
from knucklebones_training.loading import load_config

SMALL = {
    "dqn": {"dqn": {"n_envs": 16, "batch_size": 32, "memory": 160, "target_every": 6}},
    "alphazero": {"alphazero": {"n_envs": 16, "batch_size": 32, "window": 2, "updates": 2}},
    "q-lambda": {"q": {"n_envs": 16, "batch_size": 32}},
    "sb3": {
        "sb3": {"n_envs": 16, "n_steps": 16, "batch_size": 128},
        "opponents": {"snapshot_every": 512, "max_snapshots": 2},
    },
}
EVERYTHING = {"lines": True, "open_hand": True, "betting": True, "faces": 3}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "width"),
    [("dqn", 60_000, 64), ("alphazero", 20_000, 24), ("q-lambda", 200_000, 64)],
)
def test_it_learns_a_small_game(name, steps, width):
    overrides = {"total_steps": steps, "rules.faces": 2, "policy.hidden": width, "threads": 1}
    learner = make_learner(load_config(name, overrides | {"optimizer.learning_rate": 1e-2}))
    while learner.steps < steps:
        learner.play_round()
    card = kb.evaluate(learner.agent(), "random", games=1000, adjust=False)
    print(card["results"][0])
    assert card["results"][0]["low"] > 0.68  # which is greedy's score


@pytest.mark.parametrize("rules", [{}, EVERYTHING], ids=["classic", "everything"])
@pytest.mark.parametrize("name", SMALL)
def test_it_resumes_exactly_under_any_rules(name, rules):
    config = load_config(name, SMALL[name] | {"rules": rules, "policy.hidden": 8})
    whole, resumed = make_learner(config), make_learner(config)
    for _ in range(3):
        whole.play_round()
    LearnerState(resumed).restore(LearnerState(whole).state())
    for _ in range(3):
        assert resumed.play_round() == whole.play_round()
    assert resumed.export().to_bytes() == whole.export().to_bytes()
    assert (whole.searched > 0) == (config.track == "planning")
    assert (whole.moves == whole.steps) == (name != "sb3")


@pytest.mark.parametrize("kind", ["flat", "equivariant"])
def test_q_lambda_exports_the_policy_that_takes_its_best_value(kind):
    changes = {"policy.kind": kind, "policy.hidden": 8, "rules.open_hand": True, "total_steps": 512}
    learner = make_learner(load_config("q-lambda", SMALL["q-lambda"] | changes))
    learner.play_round()
    observations, masks = learner.games.observe()
    values = learner.network(torch.tensor(observations))[1].detach().numpy()
    best = np.where(masks, values, -1).max(axis=1)
    np.testing.assert_allclose(
        2 * learner.export().values(observations, masks) - 1, best, atol=2e-3
    )


def test_sb3_exports_its_own_policy_and_leaves_numpys_generator_alone():
    learner = make_learner(load_config("sb3", SMALL["sb3"] | {"policy.activation": "tanh"}))
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    learner.play_round()
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    observations, masks = learner.games.observe()
    logits, scores = learner.export().logits_and_values(observations, masks)
    with torch.no_grad():
        probs = learner.network.get_distribution(torch.tensor(observations)).distribution.probs
        values = learner.network.predict_values(torch.tensor(observations))[:, 0]
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), probs, atol=1e-5)
    np.testing.assert_allclose(2 * scores - 1, values.clamp(-1, 1), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"), [("opponents.latest=1", "one seat"), ("sb3.batch_size=8191", "of one")]
)
def test_sb3_refuses_what_it_cannot_train(change, cause):
    with pytest.raises(InputError, match=cause):
        load_config("sb3", [change])


def test_a_schedule_follows_the_moves_of_both_seats_under_a_budget():
    learner = make_learner(load_config("sb3", SMALL["sb3"] | {"total_steps": 1024}))
    learner.play_round()
    assert learner.fraction_done == 0.25
    learner.move_budget = learner.moves
    assert (learner.fraction_done, learner.learning_rate(256)) == (1, 0)


def test_dqn_credits_each_move_to_its_own_player():
    """With open hand a player may move twice running."""
    settings = {"n_envs": 8, "memory": 8000, "n_steps": 100, "target_every": 100}
    config = load_config("dqn", {"dqn": settings, "rules.open_hand": True, "policy.hidden": 4})
    learner, movers, results = make_learner(config), [], []
    step = learner.games.step_and_restart

    def watched(actions):
        movers.append(learner.games.states["turn"].copy())
        results.append(step(actions))
        return results[-1]

    learner.games.step_and_restart = watched
    learner.play_round()
    assert (learner.signs[:100] == 1).any()
    returns, ahead = np.zeros(8), np.zeros((8, 2))
    for row in reversed(range(100)):
        rewards, ended = results[row]
        ahead[ended] = rewards[ended]
        returns = learner.rewards[row] + learner.signs[row] * returns
        np.testing.assert_array_equal(returns, ahead[range(8), movers[row]])
    assert returns.any()
