import runpy

import numpy as np
import pytest

import knucklebones_env as kb
from support import ROOT, random_legal

pytest.importorskip("torch")
pytest.importorskip("matplotlib")


def test_the_examples_moments_are_those_of_played_games():
    example, gae_lambda = runpy.run_path(str(ROOT / "examples" / "gae_bias.py")), 0.9
    observations, masks, reward, leads_to = example["whole_game"]()
    assert len(masks) == 94_920
    random = np.random.default_rng(0)
    weights = random.normal(size=observations.shape[1]) / 10
    policy = masks / masks.sum(axis=1, keepdims=True)
    moments = example["return_moments"](
        gae_lambda, policy, observations @ weights, reward, leads_to
    )
    mean, variance = (moment[0, 0] for moment in moments)  # a 1 in the first row, to open

    env = kb.BatchEnv(20_000, faces=2)
    env.reset(seed=0, options={"first": "player_0", "dice": [1]})
    step, returns, share = env.step(np.zeros(20_000, int)), np.zeros(20_000), np.ones(20_000)
    for _ in range(120):
        side = 1 - 2 * step.players
        returns += share * (1 - gae_lambda) * side * (step.observations @ weights)
        step = env.step(random_legal(step.masks, random))
        returns += share * gae_lambda * step.rewards[:, 0] / 2
        share *= gae_lambda * ~step.terminated
    assert returns.mean() == pytest.approx(mean, abs=4 * (variance / 20_000) ** 0.5)
    assert returns.var() == pytest.approx(variance, rel=0.1)
