"""A user's own network and learner, and training from an export."""

import json
import os
import shutil
import sys
from typing import ClassVar

import numpy as np
import pytest
import torch
from torch import nn

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.agents.external.probe import probe_games
from knucklebones_env.errors import InputError
from knucklebones_env.files import shipped
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import read_metrics
from knucklebones_training import learners
from knucklebones_training.learners.base import make_learner
from knucklebones_training.learners.saved import LearnerState
from knucklebones_training.loading import load_config
from knucklebones_training.networks.onnx_export import write_onnx
from knucklebones_training.networks.own import OwnNetwork
from knucklebones_training.runs.loop import run as run_training
from knucklebones_training.sweep.plan import Plan
from support import FIXTURES, ROOT, python

NET = f"{ROOT / 'examples' / 'own_network.py'}:Net"
LEARNER = f"{ROOT / 'examples' / 'own_learner.py'}:ActorCritic"
BRIEF = ["total_steps=4096", "checkpoint_every=1024", "evaluation={games: 2, gap_games: 2}"]


def some_positions(rules):
    return probe_games(rules).observe()[0][::25].copy()


@pytest.fixture(autouse=True)
def nothing_left_on_the_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def own(tiny):
    return [each for each in tiny if not each.startswith("policy")]


def broken_off(config, out):
    def stop(row):
        if row["steps"] == 2048:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_training(config, out, on_checkpoint=stop)


def policy(run):
    return (run / "policy.safetensors").read_bytes()


def outputs(export):
    observations = some_positions(export.rules)
    return export.logits(observations)


class Stateful(nn.Module):
    """With all that makes a resume or an export hard: noise, running means and a spare weight."""

    def __init__(self, size, actions):
        super().__init__()
        layers = (
            nn.Linear(size, 16),
            nn.BatchNorm1d(16),
            nn.Dropout(0.2),
            nn.Linear(16, actions + 1),
        )
        self.layers, self.spare = nn.Sequential(*layers), nn.Linear(2, 2)
        self.scale = nn.Parameter(torch.tensor(2.0))

    def forward(self, observations):
        observations /= 3
        out = self.scale * self.layers(observations)
        return out[:, 1:], out[:, 0]


@pytest.mark.slow
def test_an_own_network_resumes_exactly_and_plays_everywhere(cli, tmp_path, own):
    run, overrides = tmp_path / "run", [*own, "rules.faces=3"]
    broken_off(load_config("quick", overrides, network=Stateful), run)
    training.train("quick", run, overrides, network=Stateful, resume=True)
    whole = training.train("quick", tmp_path / "whole", overrides, network=Stateful)
    assert policy(run) == policy(whole)

    export, module = Export.load(run), Stateful(43, 3).eval()
    weights = {n[7:]: torch.tensor(w) for n, w in export.weights.items() if n != "graph"}
    module.load_state_dict(weights)
    logits = module(torch.tensor(some_positions(export.rules)))[0].detach()
    np.testing.assert_allclose(outputs(export), logits, atol=1e-4)

    assert cli("export", run, tmp_path / "mine.onnx").code == 0
    arguments = "--against", "greedy", "--games", 50, "--json"
    cards = [json.loads(cli("evaluate", a, *arguments).out) for a in (run, tmp_path / "mine.onnx")]
    assert cards[0]["results"] == cards[1]["results"]
    assert len(json.loads(cli("tournament", run, "--games", 4, "--json").out)["agents"]) == 5

    config = load_config("quick", {"start_from": tmp_path / "mine.onnx"}, network=Stateful)
    assert torch.equal(make_learner(config).network.module.scale, module.scale)


def test_a_stored_own_network_plays_without_torch():
    code = """
import knucklebones_env as kb
agent, step = kb.load_opponent("module-v2.safetensors"), kb.BatchEnv(8).reset(seed=0)
print(agent.values(step.observations, step.masks).round(2).tolist())
"""
    done = python(code, without=["torch"], cwd=FIXTURES)
    stored = json.loads((FIXTURES / "export-values.json").read_text())
    assert json.loads(done.stdout) == pytest.approx(stored["module-v2.safetensors"], abs=0.011)
    step = kb.BatchEnv(8).reset(seed=0)
    values = Export.load(FIXTURES / "rows-v2.safetensors").values(step.observations, step.masks)
    assert values == pytest.approx(stored["rows-v2.safetensors"], abs=1e-4)


@pytest.mark.parametrize("config", ["selfplay", "selfplay-short", "selfplay-flat", "lines"])
def test_an_own_network_takes_the_place_of_any_ppo_configs(config):
    resolved = load_config(config, network=NET)
    assert (resolved.policy.kind, resolved.policy.module) == ("module", "Net")
    assert (resolved.ppo.hindsight, resolved.precision) == (False, "float32")


def test_own_code_is_known_only_to_the_call_that_it_was_passed_to():
    assert load_config("mlp", learner=LEARNER, network=NET).own_network().__name__ == "Net"
    with pytest.raises(InputError, match="no algorithm 'actorcritic'"):
        load_config("mlp", ["algorithm=actorcritic"])
    with pytest.raises(InputError, match="--network"):
        load_config("dqn", ["policy.module=Net"]).own_network()
    with pytest.raises(InputError, match="Drop one"):
        load_config("mlp", ["algorithm=ppo"], learner=LEARNER)


def test_a_config_never_imports_code(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    for text, fix in (
        ("algorithm: trap:L", "--learner"),
        ("policy: {module: 'trap:N'}", "--network"),
    ):
        (tmp_path / "c.yaml").write_text(text)
        outcome = cli("train", "c.yaml", "--out", "run")
        assert outcome.code == 2
        assert fix in outcome.err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["c.yaml", "trap.py"]


class Gives(nn.Linear):
    def __init__(self, answer):
        super().__init__(43, 4)
        self.answer = answer

    def forward(self, observations):
        return self.answer(super().forward(observations))


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ("no_such_module:Net", "did not load"),
        ("Net", "module:Class"),
        (3, "not a network"),
        (lambda size: None, "TypeError.*observation_size, actions"),
        (nn.Linear(5, 3), "RuntimeError"),
        (nn.Linear(43, 3), "needs a critic"),
        (Gives(lambda x: (x, x[:, 0])), r"gave \[164, 4\], \[164\]"),
        (Gives(lambda x: (x[:, 1:], x[:, 0]) if x.sum() > 0 else (x[:, :3], x[:, 3])), "ONNX"),
    ],
    ids=range(8),
)
@pytest.mark.slow
def test_a_network_that_will_not_do_is_refused_before_the_folder(tmp_path, own, network, cause):
    with pytest.raises(InputError, match=cause):
        training.train("quick", tmp_path / "run", own, network=network)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_an_export_that_would_differ_from_its_module_is_refused():
    module = Gives(lambda x: (x[:, 1:], x[:, 0]))
    network = OwnNetwork(module, kb.Rules())
    network.export()
    module.answer = lambda x: (-x[:, 1:], x[:, 0])
    with pytest.raises(InputError, match="different answers"):
        network.export()


@pytest.mark.slow
def test_an_own_learner_gets_its_section_and_resumes_exactly(cli, tmp_path):
    overrides = [*BRIEF, "actor_critic.n_envs=256", "policy.hidden=16"]
    broken_off(load_config("mlp", overrides, learner=LEARNER), tmp_path / "run")
    arguments = "train", tmp_path / "run" / "config.yaml", "--learner", LEARNER, "--out"
    assert cli(*arguments, tmp_path / "run", "--resume").code == 0
    assert cli(*arguments, tmp_path / "whole").code == 0
    assert policy(tmp_path / "run") == policy(tmp_path / "whole")
    assert "value_loss" in read_metrics(tmp_path / "run")[-1]
    assert "Did you mean 'n_envs'" in cli(*arguments, "unused", "actor_critic.n_env=1").err
    assert "section is for algorithm ppo" in cli(*arguments, "unused", "ppo.epochs=1").err


class Attention(nn.Module):
    def __init__(self, size, actions):
        super().__init__()
        self.embed, self.head = nn.Linear(6, 8), nn.Linear(7 * 8, actions + 1)
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 1)

    def forward(self, x):
        tokens = self.encoder(self.embed(x[:, :42].reshape(len(x), 7, 6)))
        out = self.head(tokens.reshape(len(x), -1))
        return out[:, 1:], out[:, 0]


@pytest.mark.slow
def test_a_transformer_trains_and_its_export_plays_any_batch(own):
    learner = make_learner(load_config("quick", own, network=Attention))
    before = outputs(learner.export())
    learner.play_round()
    export, positions = learner.export(), some_positions(learner.rules)
    expected = learner.network.eval()(torch.tensor(positions))[0].detach()
    np.testing.assert_allclose(export.logits(positions[:3]), expected[:3], atol=1e-4)
    assert not np.allclose(outputs(export), before)
    assert torch.backends.mha.get_fastpath_enabled()


class Restless(training.Learner):
    """It changes all that it can in what it was given: rates, types, and what is frozen."""

    networks: ClassVar = {"mlp": [4]}

    def __init__(self, config):
        super().__init__(config)
        self.network = self.make_network()
        self.optimizer = torch.optim.Adam(self.network.parameters(), lr=0.1)
        self.counts, self.totals = np.ones(2, int), torch.ones(2, dtype=torch.int64)

    def advance(self):
        group = self.optimizer.param_groups[0]
        group["lr"], group["betas"] = 0.7 * group["lr"], (0.9 * group["betas"][0], 0.99)
        self.counts, self.totals = 0.9 * self.counts, 1.1 * self.totals
        logits, _ = self.network(torch.rand(8, 43))
        self.optimizer.zero_grad()
        (logits - self.counts.sum() * self.totals.sum()).square().mean().backward()
        self.optimizer.step()
        next(self.network.parameters()).requires_grad_(False)
        self.steps += 1


def test_a_learner_that_changes_its_rate_and_its_types_resumes_exactly():
    config = load_config("dqn", learner=Restless)
    whole, resumed = make_learner(config), make_learner(config)
    state = LearnerState(whole)
    whole.play_round()
    LearnerState(resumed).restore(state.state())
    for learner in (whole, resumed, whole, resumed):
        learner.play_round()
    assert resumed.export().to_bytes() == whole.export().to_bytes()
    assert resumed.optimizer.param_groups[0]["betas"] == whole.optimizer.param_groups[0]["betas"]


def test_attributes_that_began_as_one_array_are_not_resumed_as_one():
    whole, resumed = (make_learner(load_config("dqn", learner=Restless)) for _ in range(2))
    whole.spare, resumed.spare = np.zeros(2, int), resumed.counts
    with pytest.raises(InputError, match="counts did not come back"):
        LearnerState(resumed).restore(LearnerState(whole).state())


def test_a_sweep_takes_own_code_and_varies_its_keys(tmp_path):
    (file := tmp_path / "sweep.yaml").write_text("config: mlp\ngrid: {actor_critic.n_envs: [8, 9]}")
    plan = Plan(file, learner=LEARNER, network=NET)
    configs = [plan.config(values) for values in plan.grid()]
    assert [(c.actor_critic.n_envs, c.policy.module) for c in configs] == [(8, "Net"), (9, "Net")]
    file.write_text("config: mlp\nset: {dqn.n_steps: 2}\ngrid: {algorithm: [ppo, dqn]}")
    ppo, dqn = map((plan := Plan(file)).config, plan.grid())
    assert (ppo.ppo.epochs, dqn.dqn.n_steps) == (2, 2)


def test_a_new_file_among_the_learners_is_found(tmp_path, monkeypatch):
    source = (ROOT / "examples" / "own_learner.py").read_text()
    (tmp_path / "new_one.py").write_text(source)
    monkeypatch.setattr(learners, "__path__", [*learners.__path__, str(tmp_path)])
    assert load_config("mlp", ["algorithm=actorcritic"]).actor_critic.n_envs == 1024


@pytest.mark.parametrize(
    ("begin", "each_iteration", "cause"),
    [
        ({"replay": []}, {"steps": 4096}, "replay is a list"),
        ({"last": None}, {"last": np.ones(2), "steps": 4096}, "last became a ndarray"),
        ({}, {"count": 1, "steps": 4096}, "count became"),
        ({"past": ()}, {"past": (1,), "steps": 4096}, r"past became a tuple of \(plain value"),
        ({}, {}, "made no step"),
    ],
)
def test_a_learner_that_could_not_resume_or_end_is_told_so(tmp_path, begin, each_iteration, cause):
    class Careless(training.Learner):
        networks: ClassVar = {"mlp": [4]}

        def __init__(self, config):
            super().__init__(config)
            vars(self).update(begin, network=self.make_network())

        def advance(self):
            vars(self).update(each_iteration)

    with pytest.raises(InputError, match=cause):
        training.train("mlp", tmp_path, [*BRIEF, "rules.faces=5"], learner=Careless)


@pytest.mark.parametrize(
    ("config", "source"),
    [("ppo", "ppo"), ("td", "td"), ("quick", "quick"), ("lines", "lines"), ("dqn", "beginner")],
)
def test_a_run_begins_as_the_checkpoint_that_it_starts_from(config, source):
    learner = make_learner(load_config(config, {"start_from": source, "rules.faces": 4}))
    begun, stored = learner.export(), Export.load(shipped("checkpoints") / source)
    observations = some_positions(begun.rules)
    np.testing.assert_allclose(begun.logits(observations), stored.logits(observations), atol=1e-3)


@pytest.mark.slow
def test_a_start_may_be_unscaled_and_onnx_and_is_not_needed_to_resume(tmp_path, own):
    old = Export.load(FIXTURES / "mlp-v1.safetensors")
    shape = type(old.architecture)("mlp", old.architecture.hidden, "tanh", scale_inputs=False)
    write_onnx(source := Export(old.rules, shape, old.weights), tmp_path / "start.onnx")
    (tmp_path / "c.yaml").write_text(f"start_from: {tmp_path / 'start.onnx'}")
    run = training.train(tmp_path / "c.yaml", tmp_path / "run", own)
    first = Export.load(run / "checkpoints" / "step-000000000000.safetensors")
    np.testing.assert_allclose(outputs(first), outputs(source), atol=1e-4)
    (tmp_path / "start.onnx").unlink()
    training.train(tmp_path / "c.yaml", run, [*own, "total_steps=5000"], resume=True)
    assert read_metrics(run)[-1]["steps"] == 5120


@pytest.mark.slow
def test_a_tuned_afterstate_run_resumes_exactly_and_keeps_its_strength(tmp_path, own):
    overrides = [*own, "start_from=ppo", "optimizer.learning_rate=1e-5"]
    broken_off(load_config("ppo", overrides), tmp_path / "run")
    run = training.train("ppo", tmp_path / "run", overrides, resume=True)
    assert policy(run) == policy(training.train("ppo", tmp_path / "whole", overrides))
    assert read_metrics(run)[-1]["regret"] < 1.2 * read_metrics(run)[0]["regret"] < 0.2


def test_a_run_from_the_answer_key_says_so_in_its_exports(tmp_path):
    small = {"total_steps": 32, "value": {"n_envs": 16, "updates": 2}, "rules.faces": 5}
    (file := tmp_path / "c.yaml").write_text("algorithm: td\nevaluation: {games: 2}")
    start = shutil.copy(shipped("checkpoints") / "champion-net" / "policy.safetensors", tmp_path)
    run = training.train(file, tmp_path / "run", small | {"start_from": start})
    os.remove(start)
    training.train(run, run, {"total_steps": 64}, resume=True)
    assert kb.load_opponent(run).origin.answer_key


@pytest.mark.parametrize(
    ("config", "source", "cause"),
    [
        ("quick", "mlp", r"policy.kind=mlp policy.hidden=\[128,128\], and the config has"),
        ("quick", "lines", "Keep the same variations"),
        ("dqn", "td", "cannot train policy.kind value.*td"),
        ("sb3", "beginner", "algorithm sb3 starts from no export"),
        ("quick", "quik", "Did you mean 'quick'"),
        ("piece-td", "ppo", "policy.kind=afterstate.*the config has policy.kind=judge"),
        ("piece-td", shipped("checkpoints") / "judge-lines", "Keep the same variations"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(config, source, cause):
    with pytest.raises(InputError, match=cause):
        make_learner(load_config(config, {"start_from": source}))


def test_a_start_with_no_hidden_layer_is_refused(tmp_path):
    rules, linear = Rules(), Architecture("mlp", ())
    weights = {name: np.zeros(shape, np.float32) for name, shape in linear.shapes(rules).items()}
    Export(rules, linear, weights).save(file := tmp_path / "linear.safetensors")
    with pytest.raises(InputError, match="a run needs a hidden layer"):
        make_learner(load_config("dqn", {"start_from": file}))
