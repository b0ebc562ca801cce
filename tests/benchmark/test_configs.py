"""Configs as the benchmark's learners."""

import json
import shutil

import pytest

import knucklebones_env as kb
from benchmarking import BUDGET, FEW_GAMES, run
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.benchmark.task import Task
from knucklebones_env.cli._learners import find_learner
from knucklebones_env.errors import InputError
from support import FIXTURES, ROOT

pytest.importorskip("sb3_contrib")
from knucklebones_training.benchmark import config_learner, task_config
from knucklebones_training.loading import find_config, load_config

pytestmark = pytest.mark.usefixtures("small_tables")
SMALL = ["ppo.n_envs=16", "ppo.n_steps=4", "ppo.batch_size=64", "policy.hidden=[8]"]


def against(opponent):
    return [f"opponents.fixed={opponent}", "opponents.latest=0", "opponents.snapshots=0"]


def started(name, changes, task="classic-3", seed=0):
    """The task, the config's generator at its first agent, and the learner inside that."""
    config = task_config(find_config(name), changes, task, BUDGET)
    task = Task(task, seed, BUDGET)
    agents = config_learner(config.model_dump_json())(task)
    next(agents)
    return task, agents, agents.gi_frame.f_locals["learner"]


def test_a_configs_moves_are_those_that_its_games_make():
    (task, agents, learner), made = started("lines", SMALL, seed=4), []
    config = learner.config
    assert (config.rules.build(), config.total_steps) == (kb.Rules(faces=3), BUDGET)
    learner.games.on_moves, before = made.append, learner.moves
    for _ in range(3):
        next(agents)
    assert config.seed == 4 and task.steps == before + sum(made) >= 3 * 64


def test_a_schedule_spans_the_moves_of_both_players():
    task, agents, learner = started("mlp", [*SMALL, *against("random")])
    while task.steps < BUDGET:
        assert learner.fraction_done == task.steps / BUDGET
        next(agents)
    assert learner.steps < 0.7 * BUDGET and learner.fraction_done == 1


@pytest.mark.slow
def test_the_rolls_of_open_hand_are_no_moves():
    changes = ["judge.n_envs=8", "judge.batch_size=64", "policy.hidden=[16,8,8,8]"]
    task, agents, learner = started("piece-td", changes, "open_hand-2")
    for _ in range(3):
        next(agents)
    assert 0 < task.steps == learner.steps - learner.rolls < learner.steps


@pytest.mark.parametrize(
    ("changes", "track"),
    [([], "model-free"), (against("random"), "model-free")]
    + [(against(name), "planning") for name in ("greedy", "mixed:0.5:expectimax:2")],
)
@pytest.mark.parametrize("name", ["mlp", "sb3"])
def test_a_configs_track_follows_from_what_its_opponents_are(name, changes, track):
    assert find_learner(name, changes, ["classic-3"], BUDGET, None)[1] == track


def test_outside_the_benchmark_too_a_track_goes_by_no_name(tmp_path):
    def track(changes):
        return load_config("mlp", changes).track

    earlier = str(shutil.copytree(ROOT / "checkpoints/mlp", tmp_path / "imperfect"))
    fitted = str(shutil.copytree(ROOT / "checkpoints/champion-net", tmp_path / "harmless"))
    assert track(against(earlier)) == track({"start_from": earlier}) == "planning"
    assert track(against(fitted)) is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (against("td"), "td was trained outside the budget"),
        (against("[random, sample:champion]"), "answer key"),
        (against("runs/imperfect"), "imperfect was trained outside the budget"),
        (["start_from=mlp"], "outside the budget"),
    ],
)
def test_a_config_may_not_train_on_what_came_before(tmp_path, monkeypatch, changes, cause):
    shutil.copytree(ROOT / "checkpoints/mlp", tmp_path / "runs/imperfect")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        find_learner("mlp", changes, ["classic-6"], BUDGET, None)


def test_a_config_takes_the_cpu_unless_it_is_asked_for_another_device():
    def device(*changes):
        return task_config(find_config("mlp"), changes, "classic-3", BUDGET).device

    assert (device(), device("device=cuda")) == ("cpu", "cuda")


@pytest.mark.slow
@pytest.mark.parametrize("games", [16, 15])  # the last round lands on the budget, or would pass it
def test_the_saved_agent_is_the_one_that_was_scored(tmp_path, games):
    changes = [*SMALL, f"ppo.n_envs={games}", f"ppo.batch_size={4 * games}"]
    changes += ["policy.hidden=[8,8,8]"]  # kernels are compiled for each depth
    config = task_config(find_config("selfplay-flat"), changes, "classic-3", BUDGET)
    result = run(config_learner(config.model_dump_json()), seed=1, folder=tmp_path)
    again = kb.gap(tmp_path, games=FEW_GAMES.final_games, seed=FEW_GAMES.measuring_seed(1))
    assert again["points"] == result["marks"][-1]["gap"] and result["device"] == "cpu"
    assert not result["notes"]


@pytest.mark.slow
def test_a_folder_of_version_0_2_goes_on_to_the_result_that_it_would_have_had(cli, tmp_path):
    old = shutil.copytree(FIXTURES / "benchmark-0.2-part", tmp_path / "old")
    method = Folder.open(old).method.split()
    options = "--tasks", "classic-2", "--seeds", 2, "--budget", 2048, "--out", old, "--json"
    assert cli("benchmark", *method[:-1], *options).code == 2
    result = json.loads(cli("benchmark", *method, *options).out)
    assert result["runs"][1]["gap"] == pytest.approx(43.2096, abs=0.1) and not result["unscored"]
    assert (old / "report/report.html").exists()
    assert kb.load_opponent(old / "classic-2/seed-0", faces=2).rules.faces == 2


@pytest.mark.parametrize("version", ["0.2.0", kb.__version__])
def test_a_users_config_may_not_be_edited_between_its_runs(tmp_path, version):
    (stored,) = Folder.open(FIXTURES / "benchmark-0.2-part").runs()
    # Version 0.2 gave the file this hash.
    stored |= {
        "version": version,
        "code": {"the config mine.yaml": "084184669e2995f5"},
        "task": "classic-3",
    }

    def entry(text):
        (file := tmp_path / "mine.yaml").write_text(text)
        return find_learner(str(file), [], ["classic-2"], 2048, None, {}, [stored])[0]["classic-2"]

    same = entry("total_steps: 3e5  # a comment\noptimizer: {learning_rate: 1e-3}")
    assert not list(same.edited_since(stored))
    assert (same.about["config"]["policy"]["kind"] == "mlp") == (version == "0.2.0")
    assert list(entry("total_steps: 3e5").edited_since(stored)) == ["the config mine.yaml"]


OWN = """
from torch import nn
from knucklebones_training import Learner

class Net(nn.Module):
    def __init__(self, observation_size, actions):
        super().__init__()
        self.heads = nn.Linear(observation_size, actions + 1)

    def forward(self, observations):
        out = self.heads(observations)
        return out[:, :-1], out[:, -1:]

class Idle(Learner):
    def __init__(self, config):
        super().__init__(config)
        self.network = self.make_network()

    def advance(self):
        self.steps += 640
"""


@pytest.mark.slow
def test_a_users_network_and_learner_run_and_their_agent_can_be_measured(cli, tmp_path):
    (tmp_path / "own_parts.py").write_text(OWN)
    own = "--network", f"{tmp_path}/own_parts.py:Net", "--learner", f"{tmp_path}/own_parts.py:Idle"
    options = "--tasks", "classic-2", "--seeds", 1, "--budget", BUDGET, "--out", tmp_path / "b"
    result = json.loads(cli("benchmark", "mlp", *own, *options, "--flat", "--json").out)
    assert result["method"] == "mlp own_parts.py:Idle own_parts.py:Net" and not result["failed"]
    assert (result["track"], result["flat"]) == ("planning", True)
    stored = json.loads((tmp_path / "b/classic-2/seed-0.json").read_text())
    assert "own_parts" in stored["code"] and stored["config"]["algorithm"] == "idle"
    saved = tmp_path / "b/classic-2/seed-0"
    assert kb.best_response(saved).exploitability >= result["runs"][0]["low"]
    assert cli("tournament", saved, "random", "--games", 20).code == 0
