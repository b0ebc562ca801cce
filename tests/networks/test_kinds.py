"""Each kind of network is a class, and a new one needs no other edit."""

import copy
import shutil
from dataclasses import replace

import numpy as np
import pytest

from knucklebones_env.game.batch import Games
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import KINDS, Architecture
from knucklebones_env.networks.export import Export
from support import ROOT, every_combination, python

NEW_KIND = """
from ..architecture import Architecture


class Linear(Architecture, name="linear"):
    def with_critic(self, ops, rules, observations):
        x = ops.tanh(ops.linear(observations, "hidden", self.hidden[0]))
        return ops.linear(x, "logits", rules.actions), ops.linear(x, "critic", 1)
"""


def test_an_architecture_is_an_instance_of_its_kinds_class():
    rounds = Architecture("rounds", [8, 4])
    assert type(rounds) is KINDS["rounds"] and copy.deepcopy(rounds) == rounds
    assert replace(rounds, kind="judge") == Architecture("judge", (8, 4))
    with pytest.raises(ValueError, match="gated"):
        Architecture("gatd", (8,))


@every_combination
def test_the_gated_networks_answer_is_the_same_in_any_batch(rules):
    rules, network, rng = (
        Rules(**rules),
        Architecture("gated", (70, 9)),
        np.random.default_rng(0),
    )
    weights = {n: rng.normal(0, 0.3, s).astype("f4") for n, s in network.shapes(rules).items()}
    games = Games(rules, 13)
    games.seed(np.arange(13, dtype=np.uint64))
    games.reset()
    export, observations = Export(rules, network, weights), games.observe()[0]
    alone = np.concatenate([export.logits(observations[k : k + 1]) for k in range(13)])
    assert np.array_equal(export.logits(observations), alone) and alone.std() > 0


class Residual(Architecture):
    """A kind that reads `x` again after its ReLU. It has no name, so it stays out of `KINDS`."""

    def __new__(cls, *_):
        return object.__new__(cls)

    def normalised(self, x):
        return x / ((x * x).mean(-1)[:, None] + 1e-5) ** 0.5

    def with_critic(self, ops, rules, observations):
        x = ops.linear(observations, "hidden", self.hidden[0])
        x = self.normalised(x + ops.linear(ops.relu(x), "block", self.hidden[0]))
        return ops.linear(x, "logits", rules.actions), ops.linear(x, "critic", 1)


def test_a_residual_block_trains_and_plays_as_it_is_written():
    torch = pytest.importorskip("torch")
    from knucklebones_training.networks.network import Network

    network = Network(Residual("residual", (32,)), Rules(), seed=0, half=False)
    observations = np.random.default_rng(0).integers(2, size=(9, 43)).astype(np.float32)
    w = network.export().weights
    x = observations @ w["hidden.weight"]
    x = network.architecture.normalised(x + np.maximum(x, 0) @ w["block.weight"])
    trained = network(torch.tensor(observations))[0].detach()
    for logits in (trained, network.export().logits(observations)):
        np.testing.assert_allclose(logits, x @ w["logits.weight"], atol=1e-6)


@pytest.mark.parametrize(
    ("normalised", "cause"),
    [
        (lambda self, x: x / x.var(-1)[:, None] ** 0.5, "different outputs"),
        (lambda self, x: np.sqrt(x * x), "does not run in torch"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_kind_that_torch_and_numpy_read_differently_is_refused(normalised, cause):
    pytest.importorskip("torch")
    from knucklebones_training.networks.network import Network

    kind = type("Odd", (Residual,), {"normalised": normalised})
    with pytest.raises(ValueError, match=cause):
        Network(kind("odd", (128,)), Rules(), seed=0, half=False)


@pytest.mark.slow
def test_one_new_file_makes_a_kind_that_trains_and_plays(tmp_path):
    package = shutil.copytree(ROOT / "knucklebones_env", tmp_path / "knucklebones_env")
    for folder in ("configs", "checkpoints"):
        shutil.copytree(ROOT / folder, package / folder)
    (package / "networks/kinds/linear.py").write_text(NEW_KIND)
    code = """
import knucklebones_env as kb, knucklebones_training as training
small = ["policy.kind=linear", "total_steps=256", "evaluation.games=2", "evaluation.gap_games=2"]
agent = kb.load_opponent(training.train("selfplay", "run", small))
print(type(agent.export.architecture).__name__, agent.export.origin["steps"])
"""
    done = python(code, cwd=tmp_path)
    assert done.stdout.split() == ["Linear", "256"], done.stderr
