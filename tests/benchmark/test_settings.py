"""A learner's `key=value` settings, from the command line to the stored runs."""

import json
import shutil

import pytest

from benchmarking import FEW_GAMES
from knucklebones_env.benchmark import workers
from knucklebones_env.benchmark.code import digest
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.benchmark.harness import Harness
from knucklebones_env.benchmark.results import Results, summary_text
from knucklebones_env.cli import benchmark as command
from support import FIXTURES

pytestmark = pytest.mark.usefixtures("small_tables")
LEARNER = """
import json, os
from benchmarking import idle_learner

os.chdir(os.path.dirname(__file__))

def learn(task, lam=0.5, widths=(8,), name="a", decay=True, *, clip=None):
    (task.folder / "given").write_text(json.dumps([lam, widths, name, decay, clip]))
    yield from idle_learner(task)

def needs(task, lam):
    yield from idle_learner(task)

def unlucky(task):
    (task.folder / "agent").write_text("weights")
    yield from idle_learner(task) if task.seed != 1 else [1 / 0]

def cheats(task):
    yield from ("perfect" for _ in idle_learner(task))

learn.track, learn.flat = "model-free", True
"""


def in_this_process(jobs, moved, parallel):
    for job in jobs:
        job.prepare()
        place = {"folder": job.folder, "protocol": FEW_GAMES}
        yield job, Harness(job.task, job.seed, job.budget, job.track, **place).run(job.load())


@pytest.fixture
def benchmark(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "run_locally", in_this_process)
    monkeypatch.setattr(command, "find_spec", lambda _: None)  # so that no report is drawn
    (file := tmp_path / "code" / f"{tmp_path.name}.py").parent.mkdir()
    file.write_text(LEARNER)

    def run(*arguments, function="learn"):
        monkeypatch.chdir(tmp_path)
        options = "--tasks", "classic-3", "--budget", 640, "--seeds", 1, "--out", "b", "--json"
        return cli("benchmark", f"{file}:{function}", *options, *arguments)

    run.file = file
    return run


def test_settings_reach_the_learner_and_are_stored_with_each_run(benchmark, tmp_path):
    typed = "lam=1", "widths=[4, 4]", "name=7", "decay=no", "clip=3e-4"
    result = json.loads(benchmark(*typed, "--first-seed", 100).out)
    given = (tmp_path / "b/classic-3/seed-100/given").read_text()
    assert given == '[1.0, [4, 4], "7", false, 0.0003]'
    settings = {"lam": 1, "widths": [4, 4], "name": 7, "decay": False, "clip": 3e-4}
    assert result["settings"] == Folder.open(tmp_path / "b").runs()[0]["settings"] == settings
    assert result["method"].endswith(" ".join(typed)) and result["flat"]
    assert any("Seeds from 100 are for tuning" in note for note in result["notes"])


def test_a_folder_goes_on_only_with_its_own_settings(benchmark):
    benchmark("lam=0.8", "name=b")
    for other in (["lam=0.9", "name=b"], ["lam=0.8"], []):
        refused = benchmark(*other, "--name", "mine")
        assert refused.code == 2 and "settings are lam=0.8 name=b, not" in refused.err
    again = benchmark("name=b", "lam=8e-1", "--seeds", 2)
    assert len(json.loads(again.out)["runs"]) == 2


@pytest.mark.parametrize("more", [[], ["--seeds", 2], ["--first-seed", 1]])
def test_edited_code_gets_none_of_the_old_scores(benchmark, more):
    benchmark()
    benchmark.file.write_text(LEARNER.replace("0.5", "0.25"))
    refused = benchmark(*more)
    assert (refused.code, refused.out) == (2, "") and "learner has changed" in refused.err


def test_a_failed_seed_leaves_no_headline_and_restarts_lose_nothing(benchmark, tmp_path):
    for seeds in (3, 3, 3, 1):  # the last leaves out the seed that fails
        ended = benchmark("--seeds", seeds, function="unlucky")
        result = json.loads(ended.out)
        assert ended.code == 1 and set(result["aggregate"].values()) == {None}
    saved = {file.parent.name for file in tmp_path.glob("b/classic-3/seed-1*/agent")}
    assert saved == {"seed-1", "seed-1.earlier", "seed-1.earlier-2"}
    assert "No score. 1 of the 2 runs failed" in summary_text(result)


def test_a_learner_that_yields_the_answer_key_gets_no_score(benchmark):
    ended = benchmark("--track", "model-free", function="cheats")
    result = json.loads(ended.out)
    assert (ended.code, result["runs"], result["aggregate"]["iqm"]) == (1, [], None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lamb=0.8"], "Did you mean 'lam'"),
        (["lam=0,8"], "lam must be a number"),
        (["decay=0"], "decay must be true or false"),
        (["lam"], "not of the form key=value"),
        (["lam=inf"], "lam must be a number"),
        (["lam=1e999"], "number"),
        (["--not-flat"], "is flat"),
        (["--network", "mine:Net"], "--network is for a config"),
        (["--first-seed", -1], "--first-seed must be"),
    ],
)
def test_a_bad_setting_is_refused_before_any_work(benchmark, tmp_path, arguments, cause):
    refused = benchmark(*arguments)
    assert refused.code == 2 and cause in refused.err and not (tmp_path / "b").exists()


def test_a_setting_with_no_default_must_be_given(benchmark):
    assert "missing a required argument: 'lam'" in benchmark(function="needs").err
    assert benchmark("lam=2", function="needs").code == 0


def test_the_results_are_printed_though_the_report_finds_the_disk_full(benchmark, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(command, "find_spec", lambda _: True)
    monkeypatch.setattr(command, "report_on_benchmark", full)
    ended = benchmark()
    assert ended.code == 0 and json.loads(ended.out)["runs"] and "No space left" in ended.err


def test_stored_folders_of_every_version_open(tmp_path):
    first, second = (Folder.open(FIXTURES / f"benchmark-v{version}") for version in (1, 2))
    assert (first.settings, first.flat, len(first.runs())) == ({}, None, 4)
    assert (second.settings, second.flat, len(second.runs())) == ({"lam": 0.8}, True, 2)

    old = shutil.copytree(first.path, tmp_path / "old") / "benchmark.json"
    old.write_text(json.dumps(json.loads(old.read_text()) | {"learner": "my mlp.yaml a.b=2 c=x"}))
    result = Folder.open(old.parent)
    assert (result.learner, result.settings) == ("my mlp.yaml", {"a.b": 2, "c": "x"})


def test_a_version_1_folder_goes_on_and_says_that_it_mixes_versions(benchmark, tmp_path):
    old = shutil.copytree(FIXTURES / "benchmark-v1", tmp_path / "b") / "benchmark.json"
    named = {"learner": f"{benchmark.file}:learn", "method": f"{benchmark.file.name}:learn"}
    old.write_text(json.dumps(json.loads(old.read_text()) | named))
    for file in old.parent.glob("*/seed-*.json"):
        source = {"source": digest(benchmark.file.read_bytes())}
        file.write_text(json.dumps(json.loads(file.read_text()) | source))
    kept = [run["marks"][-1]["gap"] for run in Folder.open(old.parent).runs()[:2]]
    result = json.loads(benchmark("--budget", 4096, "--seeds", 3).out)
    assert [run["gap"] for run in result["runs"]][:-1] == kept
    assert "different versions of knucklebones-env: 0.1.0, " in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"version": "9.0"}, "different versions of knucklebones-env"),
        ({"device": "cuda"}, "different devices: cpu, cuda"),
        ({"seed": 3}, "The seeds are 0, 3"),
    ],
)
def test_runs_that_do_not_belong_together_are_noted(change, note):
    folder = Folder.open(FIXTURES / "benchmark-v2")
    one, other = folder.runs()
    assert note not in " ".join(Results(folder).summary()["notes"])
    assert note in " ".join(Results(folder, [one, other | change]).summary()["notes"])
