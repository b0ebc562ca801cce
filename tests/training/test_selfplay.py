"""The networks that know no rule, and the kernels that train them."""

import copy

import numpy as np
import pytest
import torch

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import checkpoints
from knucklebones_env.web.api import Api
from knucklebones_env.web.roster import Roster
from knucklebones_training import hardware
from knucklebones_training.learners.base import make_learner
from knucklebones_training.learners.ppo.autograd import Autograd
from knucklebones_training.learners.ppo.compiled import Compiled
from knucklebones_training.learners.ppo.rollout import Samples
from knucklebones_training.loading import load_config
from knucklebones_training.networks.compiled.soap import CompiledSoap
from knucklebones_training.networks.soap import Soap
from support import every_combination

pytestmark = pytest.mark.slow  # the trainer's kernels take long to compile
both_configs = pytest.mark.parametrize("name", ["selfplay", "selfplay-flat"])
# Widths that end within a vector, and as many layers as the configs, whose kernels then serve.
SMALL = {"policy.hidden": [83, 20, 9], "ppo.n_envs": 64, "ppo.n_steps": 10, "threads": 1}
QUIET = {"evaluation.games": 2, "evaluation.gap_games": 2}


def learner_of(name, rules=(), **overrides):
    options = {f"rules.{option}": value for option, value in dict(rules).items()}
    return make_learner(load_config(name, SMALL | options | overrides))


@both_configs
@every_combination
def test_the_kernels_find_what_autograd_does(name, rules):
    settings = {"max_grad_norm": 1e9 if len(rules) % 2 else 0.5, "hindsight": len(rules) != 2}
    learner = learner_of(name, rules, **{f"ppo.{key}": value for key, value in settings.items()})
    network, ppo, generator = learner.network, learner.config.ppo, torch.Generator().manual_seed(0)
    for _ in range(3):
        learner.play_round()
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.05 * torch.randn(weight.shape, generator=generator)
    samples = Samples._make(a.reshape(640, *a.shape[2:]) for a in learner._samples)
    samples.log_chances[::3] += np.tile([0.4, -0.4], 107)  # so that some ratios are clipped
    found = []
    for kind in (Compiled, lambda *given: Autograd(*given, whole=True)):
        engine = kind(network, ppo, learner.spread)
        engine.prepare()
        masks = samples.masks[-64:]
        view = engine.look(0, samples.observations[-64:], masks)
        still, batch = torch.optim.SGD(network.parameters(), lr=0), np.arange(639, 40, -1)
        statistics = engine.learn(still, ppo, samples, batch, (0.1, 0.7))
        gradients = [weight.grad.numpy().copy() for weight in network.parameters()]
        found.append([view.log_chances * masks.T, view.rewards * masks.T, view.expected])
        found[-1] += [statistics, *gradients]
        if samples.dice.size:
            found[-1].append(view.forecasts[masks == 1])
    assert 0 < statistics[-1] < 1
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4 * np.abs(theirs).max())


def test_compiled_soap_takes_soaps_steps():
    generator = torch.Generator().manual_seed(0)
    start = [torch.randn(shape, generator=generator) for shape in ((19, 19), (5, 5), (7,))]
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    compiled = CompiledSoap(ours, 0.01, lambda work, pieces: list(map(work, pieces)))
    plain = Soap(theirs, 0.01)
    for one, other in zip(ours, theirs, strict=True):
        one.grad = other.grad = torch.zeros_like(one)
    for _ in range(45):
        for weight in ours:
            weight.grad.normal_(generator=generator)
        compiled.update()
        plain.step()
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)
    assert (ours[0] - start[0]).abs().mean() > 0.02


@both_configs
def test_the_weights_do_not_depend_on_the_threads(name):
    found = []
    for threads in (1, 3):
        sizes = {"ppo.n_envs": 1600, "ppo.n_steps": 2, "ppo.batch_size": 1600, "threads": threads}
        learner = learner_of(name, **sizes, **{"opponents.snapshots": 1})
        found.append(([learner.play_round() for _ in range(2)], learner.export().to_bytes()))
    assert found[0] == found[1]


@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_a_resumed_run_ends_with_the_unbroken_runs_weights(tmp_path, optimizer):
    settings = SMALL | QUIET | {"total_steps": 2560, "checkpoint_every": 640}
    settings |= {"ppo.batch_size": 64, "optimizer.name": optimizer}
    whole = Export.load(training.train("selfplay", tmp_path, settings)).to_bytes()
    checkpoints(tmp_path)[2560].unlink()
    (tmp_path / "policy.safetensors").unlink()
    training.train("selfplay", tmp_path, settings, resume=True)
    assert Export.load(tmp_path).to_bytes() == whole


@pytest.mark.parametrize(
    ("name", "rules", "rival"),
    [
        ("selfplay", {}, "greedy"),
        ("selfplay", {"open_hand": True}, "random"),
        ("selfplay-flat", {"faces": 2}, "random"),
    ],
)
def test_it_learns_from_rewards_alone(name, rules, rival):
    sizes = {"policy.hidden": [64, 32, 16], "ppo.n_envs": 256, "ppo.batch_size": 512}
    rate = {"optimizer.learning_rate": 5e-3}  # what suits a network this narrow
    learner = learner_of(name, rules, total_steps=200_000, **sizes, **rate)
    while learner.steps < learner.config.total_steps:
        learner.play_round()
    (result,) = kb.evaluate(learner.agent(), rival, games=3000, adjust=False)["results"]
    assert result["low"] > (0.55 if rival == "greedy" else 0.6)
    assert (learner.config.track, learner.searched) == ("model-free", 0)


def test_an_open_hand_agent_takes_a_seat_in_the_browser_game(tmp_path):
    settings = SMALL | QUIET | {"total_steps": 640, "rules.open_hand": True}
    api = Api(Roster([str(training.train("selfplay", tmp_path / "mine", settings))], Rules()))
    game, moves = api.new_game({"seed": 1}), []
    assert (game["title"], game["agents"]) == ("open_hand=true", (None, "mine"))
    while not game["over"]:
        action = game["choices"][0]["action"] if game["choices"] else None
        answer = api.move({"action": action}, game["id"])
        game, moves = answer["game"], [*moves, answer["move"]["text"]]
    assert sum(move.startswith("mine puts a") for move in moves) >= 5


@pytest.mark.parametrize("rules", [{}, {"open_hand": True}], ids=["classic", "open_hand"])
@pytest.mark.parametrize("name", ["mlp", "quick"])
def test_a_network_trains_in_bfloat16(monkeypatch, name, rules):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: True)
    found = []
    for precision in ("float32", "bfloat16"):
        learner = learner_of(name, rules, precision=precision, **{"policy.hidden": 16})
        found.append(learner.play_round()["value_loss"])
    assert 0 < abs(found[1] / found[0] - 1) < 0.2
