"""The networks that know no rule, and the kernels that train them."""

import copy
import functools
import threading

import numpy as np
import pytest
import torch

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import checkpoints
from knucklebones_env.web import bodies
from knucklebones_env.web.api import Api
from knucklebones_env.web.roster import Roster
from knucklebones_training import hardware
from knucklebones_training.learners.base import make_learner
from knucklebones_training.learners.ppo.compiled import CompiledPolicy
from knucklebones_training.learners.ppo.policy import TorchPolicy
from knucklebones_training.learners.ppo.rollout import Rollout, collect
from knucklebones_training.learners.ppo.update import make_batch, update
from knucklebones_training.loading import load_config
from knucklebones_training.networks.compiled import tasks
from knucklebones_training.networks.soap import Soap
from support import every_combination

pytestmark = pytest.mark.slow  # the trainer's kernels take long to compile
every_kind = pytest.mark.parametrize("kind", ["gated", "equivariant", "flat"])
# Widths that end within a vector.
SMALL = {"policy.hidden": [83, 20, 9], "ppo.n_envs": 64, "ppo.n_steps": 10, "threads": 1}
QUIET = {"evaluation.games": 2, "evaluation.gap_games": 2}


def learner_of(name, rules=(), **overrides):
    options = {f"rules.{option}": value for option, value in dict(rules).items()}
    return make_learner(load_config(name, SMALL | options | overrides))


def of_kind(kind, rules=(), **overrides):
    consistency = {"ppo.consistency": 30} if kind == "gated" else {}
    return learner_of("selfplay", rules, **{"policy.kind": kind}, **consistency | overrides)


@every_kind
@every_combination
def test_the_kernels_find_what_torch_does(kind, rules):
    settings = {"ppo.max_grad_norm": 1e9 if len(rules) % 2 else 0.5}
    settings["ppo.hindsight"] = len(rules) != 2 and not rules.get("open_hand")
    settings["policy.hidden"] = [83, 20, 9][: 3 - len(rules) % 3]
    learner = of_kind(kind, rules, **settings)
    network, ppo, generator = learner.network, learner.config.ppo, torch.Generator().manual_seed(0)
    for _ in range(3):
        learner.play_round()
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.05 * torch.randn(weight.shape, generator=generator)
    batch = make_batch(learner._rollout, ppo)
    batch.old_log_probs[::3] += np.tile([0.4, -0.4], 107)  # so that some ratios are clipped
    results = []
    for compiled in (True, False):
        arguments = network, ppo, learner.spread
        policy = CompiledPolicy(*arguments) if compiled else TorchPolicy(*arguments, one_shard=True)
        policy.prepare()
        masks = batch.masks[-100:]
        prediction = policy.predict(batch.observations[-100:], masks)
        step = policy.update if compiled else functools.partial(update, policy)
        frozen = torch.optim.SGD(network.parameters(), lr=0)
        (statistics,) = step(frozen, ppo, batch, [np.arange(639, 40, -1)])
        gradients = [weight.grad.numpy().copy() for weight in network.parameters()]
        results.append(
            [prediction.log_probs * masks.T, prediction.q_values * masks.T, prediction.values]
        )
        results[-1] += [statistics, *gradients]
        if batch.dice.size:
            results[-1].append(prediction.forecasts[masks == 1])
    assert 0 < statistics[-1] < 1
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4 * np.abs(theirs).max())


@every_combination
def test_compiled_self_play_collects_what_the_plain_loop_does(rules):
    one, other = (of_kind("gated", rules, **{"ppo.n_steps": 90}) for _ in range(2))
    for learner in (one, other):
        learner._policy.prepare()
    everyone, plain = slice(0, 64), Rollout.empty(other.games, other.config.ppo)
    one._policy.self_play(one.games, everyone, np.random.default_rng(0), one._rollout)
    arguments = other._policy, other.games, other.pool, everyone, np.random.default_rng(0), plain
    collect(*arguments, average_rolls=False)
    assert set(np.unique(plain.signs)) >= {-1, 0} and plain.next_observations.any()
    for ours, theirs in zip(one._rollout, plain, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_compiled_soap_takes_soaps_steps():
    learner = of_kind("gated", **{"policy.hidden": [30, 15], "ppo.batch_size": 640})
    for _ in range(15):
        learner.play_round()
    ours = list(learner.network.parameters())
    start, theirs = ([weight.detach().clone() for weight in ours] for _ in range(2))
    plain = Soap(theirs, 0.01)
    plain.load_state_dict(copy.deepcopy(learner.optimizer.state_dict()))
    batch = make_batch(learner._rollout, learner.config.ppo)
    for _ in range(4):
        learner._policy.update(learner.optimizer, learner.config.ppo, batch, [np.arange(640)])
        for one, other in zip(ours, theirs, strict=True):
            other.grad = one.grad.clone()
        plain.step()
    for one, other, first in zip(ours, theirs, start, strict=True):
        assert (one - other).abs().mean() < 0.05 * (one - first).abs().mean()
    for one, other in zip(ours, theirs, strict=True):
        for name in set(plain.state[other]) - {"square"}:
            torch.testing.assert_close(learner.optimizer.state[one][name], plain.state[other][name])


def test_a_failed_task_stops_every_thread():
    def take(queue, claimed):
        return (0, True) if threading.current_thread() is threading.main_thread() else (1, False)

    work = tasks.worker(tasks.schedule([[(-1,)], [(-1,)]]), take, lambda *task: 1 / 0)
    waiter = threading.Thread(target=work, args=(0,), daemon=True)
    waiter.start()
    with pytest.raises(ZeroDivisionError):
        work(0)
    waiter.join(10)
    assert not waiter.is_alive()


@every_kind
@pytest.mark.parametrize("snapshots", [0, 1])
def test_the_weights_do_not_depend_on_the_threads(kind, snapshots):
    results = []
    for threads in (1, 3, 16):
        sizes = {"ppo.n_envs": 1600, "ppo.n_steps": 6, "ppo.batch_size": 1100, "threads": threads}
        learner = of_kind(kind, **sizes, **{"opponents.snapshots": snapshots})
        results.append(([learner.play_round() for _ in range(3)], learner.export().to_bytes()))
    assert results[0] == results[1] == results[2]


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
    ("name", "rules", "opponent"),
    [
        ("selfplay", {}, "greedy"),
        ("selfplay", {"open_hand": True}, "random"),
        ("selfplay-flat", {"faces": 2}, "random"),
    ],
)
def test_it_learns_from_rewards_alone(name, rules, opponent):
    sizes = {"policy.hidden": [64, 32, 16], "ppo.n_envs": 256, "ppo.batch_size": 512}
    rate = {"optimizer.learning_rate": 5e-3}  # what suits a network this narrow
    learner = learner_of(name, rules, total_steps=200_000, **sizes, **rate)
    while learner.steps < learner.config.total_steps:
        learner.play_round()
    (result,) = kb.evaluate(learner.agent(), opponent, games=3000, adjust=False)["results"]
    assert result["low"] > (0.55 if opponent == "greedy" else 0.6)
    assert (learner.config.track, learner.searched) == ("model-free", 0)


def test_an_open_hand_agent_takes_a_seat_in_the_browser_game(tmp_path):
    settings = SMALL | QUIET | {"total_steps": 640, "rules.open_hand": True}
    api = Api(Roster([str(training.train("selfplay", tmp_path / "mine", settings))], Rules()))
    game, moves = api.new_game(bodies.NewGame(seed=1)), []
    assert (game["title"], game["agents"]) == ("open_hand=true", (None, "mine"))
    while not game["over"]:
        action = game["choices"][0]["action"] if game["choices"] else None
        answer = api.move(bodies.MakeMove(action=action), game["id"])
        game, moves = answer["game"], [*moves, answer["move"]["text"]]
    assert sum(move.startswith("mine puts a") for move in moves) >= 5


@pytest.mark.parametrize("rules", [{}, {"open_hand": True}], ids=["classic", "open_hand"])
@pytest.mark.parametrize("name", ["mlp", "quick"])
def test_a_network_trains_in_bfloat16(monkeypatch, name, rules):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda device: True)
    results = []
    for precision in ("float32", "bfloat16"):
        learner = learner_of(name, rules, precision=precision, **{"policy.hidden": 16})
        results.append(learner.play_round()["value_loss"])
    assert 0 < abs(results[1] / results[0] - 1) < 0.2
