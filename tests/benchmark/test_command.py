import json
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from knucklebones_env.benchmark.protocol import CURRENT
from support import ROOT, command_line

pytestmark = pytest.mark.usefixtures("small_tables")
TINY = "--tasks", "classic-3", "--budget", 32
LEARNER = """
import os, pathlib, time
print("imported")

def learn(task):
    here = pathlib.Path(__file__).parent
    with (here / "began").open("a") as began:
        print(task.seed, file=began)
    if (here / f"crash-{task.seed}").exists():
        os._exit(7)
    if (here / f"hang-{task.seed}").exists():
        (here / "hanging").write_text(str(os.getpid()))
        time.sleep(600)
    envs = task.batch_env(32)
    envs.step(envs.reset().masks.argmax(axis=1))
    print("stepped")
    yield "random"
"""


@pytest.fixture
def learner(tmp_path):
    file = tmp_path / f"{tmp_path.name}.py"
    file.write_text(LEARNER)
    return f"{file}:learn"


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.slow
def test_a_crash_costs_one_run_and_a_kill_loses_no_finished_one(cli, tmp_path, learner):
    arguments = "benchmark", learner, *TINY, "--seeds", 3, "--parallel", 1, "--out", tmp_path / "b"
    for flag in ("crash-0", "hang-2"):
        (tmp_path / flag).touch()
    first = subprocess.Popen(command_line(*arguments), stderr=subprocess.PIPE, text=True)
    try:
        wait_for(lambda: (tmp_path / "hanging").exists() and (tmp_path / "hanging").read_text())
        worker = psutil.Process(int((tmp_path / "hanging").read_text()))
        assert "Another benchmark is writing" in cli(*arguments).err
    finally:
        first.kill()

    def worker_ended():
        with suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(worker_ended)
    assert re.search("seed 0 failed.* process ended with code 7", first.communicate()[1])

    (tmp_path / "hang-2").unlink()
    again = cli(*arguments, "--json")
    result = json.loads(again.out)
    assert (tmp_path / "began").read_text().split() == ["0", "1", "2", "0", "2"]
    assert again.code == 1 and [run["seed"] for run in result["failed"]] == [0]
    keys = ("task", "seed", "steps", "gap", "exact")
    assert [[run[key] for key in keys] for run in result["runs"]] == [
        ["classic-3", seed, 32, pytest.approx(36.5, abs=2), True] for seed in (1, 2)
    ]
    figures = ("iqm", "low", "high", "mean", "mean_low", "mean_high")
    assert result["aggregate"] == dict.fromkeys(figures)
    assert "stepped" in (tmp_path / "b/classic-3/seed-1.log").read_text()
    assert "code 7" in (tmp_path / "b/report/report.html").read_text()
    assert "track is 'undeclared', not 'planning'" in cli(*arguments, "--track", "planning").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["quick", "--tasks", "clasic-3"], "Did you mean 'classic-3'"),
        (["quick", "--seeds", 0], "--seeds must be"),
        (["nowhere:learn"], "No module named 'nowhere'"),
        (["mine.py"], "mine.py:learn"),
        (["math:sqrt", "seed=1"], "is not one"),
        (["json:loads", "--track", "modelfree"], "Did you mean 'model-free'"),
        (["ppo", "--tasks", "classic-3", "--track", "model-free"], "in the planning track"),
        (["ppo", "--tasks", "lines-3"], "does not fit lines-3"),
        (["td", "--tasks", "small"], "does not fit lines-3"),
        (["quick", "--tasks", "quick"], "is not a task"),
        (["ppo", "seed=3"], "Use --seeds"),
        (["champion", "--tasks", "classic-6"], "answer key"),
        (["baselines", "seed=1"], "fixed"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, tmp_path, arguments, cause):
    refused = cli("benchmark", *arguments, "--out", tmp_path / "b")
    assert refused.code == 2 and cause in refused.err
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize("name", ["selfplay", "dqn-mlp", "baselines", "quick"])
@pytest.mark.parametrize("make", [Path.touch, Path.mkdir])
def test_a_name_that_is_also_a_path_is_refused(cli, tmp_path, monkeypatch, name, make):
    monkeypatch.chdir(tmp_path)
    make(Path(name))
    refused = cli("benchmark", name, *TINY, "--out", "b")
    assert refused.code == 2 and f"./{name}" in refused.err and f"shipped:{name}" in refused.err


def test_a_folder_with_other_files_is_left_alone(cli, tmp_path, learner):
    assert "holds other files" in cli("benchmark", learner, *TINY, "--out", tmp_path).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "budget"), [("benchmark_learner", 2**19), ("benchmark_sb3", 2**17)]
)
def test_the_example_learns_and_gets_a_report(cli, tmp_path, name, budget):
    file = ROOT / "examples" / f"{name}.py"
    assert len(file.read_text().splitlines()) < 100
    options = "--tasks", "classic-3", "--seeds", 1, "--budget", budget, "--out", tmp_path, "--json"
    result = json.loads(cli("benchmark", f"{file}:learn", *options).out)
    (run,) = result["runs"]
    assert result["track"] == "model-free" and 0.99 * budget < run["steps"] <= budget
    assert run["high"] < CURRENT.reference_gaps()["random"]["classic-3"]
    assert "expectimax:3" in (tmp_path / "report/report.html").read_text()
