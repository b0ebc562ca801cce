"""The shipped study is what its commands make, and was tuned as docs/baselines.md says."""

import json
import runpy
import shutil

import pytest

from knucklebones_env.benchmark import baselines
from knucklebones_env.benchmark.baselines import STUDY, baseline_config
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.benchmark.protocol import CURRENT
from knucklebones_env.benchmark.results import Results
from knucklebones_env.cli._learners import find_learner
from knucklebones_env.runs import flattened
from knucklebones_training.loading import load_config, stored_config
from support import ROOT

TUNING = runpy.run_path(str(ROOT / "tools/tune_baselines.py"))
SHIPPED = {f.method: f for f in baselines.shipped_baselines()}


def learned_by(config):
    """A config less the keys that have no part in a benchmark run's result."""
    aside = {"device", "evaluation", "checkpoint_every"}
    return stored_config(config).model_dump(exclude=aside)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_row_ships_whole_as_its_command_would_make_it(name):
    row, folder = STUDY[name], SHIPPED[name]
    runs = folder.runs()
    wanted = [(task, seed, "finished") for task in CURRENT.suite for seed in range(row.seeds)]
    assert [(run["task"], run["seed"], run["status"]) for run in runs] == wanted
    entries, track = find_learner(name, [], CURRENT.suite, row.budget, None)
    assert (folder.method, folder.learner, folder.settings) == (name, name, {})
    assert (folder.track, folder.budget) == (track, row.budget)
    assert {entry.flat for entry in entries.values()} == {folder.flat}
    made = {task: learned_by(entry.about["config"]) for task, entry in entries.items()}
    assert all(learned_by(run["config"]) == made[run["task"]] for run in runs)
    assert not any(run.get("notes") for run in runs) and not Results(folder).unscored


@pytest.mark.parametrize("name", SHIPPED)
def test_a_copy_of_a_rows_file_is_the_same_config(tmp_path, name):
    copy = shutil.copy(baseline_config(name), tmp_path / "mine.yaml")
    (ours, _), (theirs, _) = (
        find_learner(spec, [], CURRENT.small, CURRENT.budget, None) for spec in (name, str(copy))
    )
    assert all(ours[task].about["config"] == theirs[task].about["config"] for task in ours)


@pytest.mark.slow
def test_a_rows_name_runs_that_row(cli, tmp_path):
    trial = "--tasks", "classic-2", "--seeds", 1, "--budget", 1024, "--out", tmp_path, "--json"
    ended = cli("benchmark", "dqn-mlp", "dqn.n_envs=16", *trial)
    assert ended.code == 0 and str(baseline_config("dqn-mlp")) in ended.err
    folder = Folder.open(tmp_path)
    assert (folder.method, folder.settings) == ("dqn-mlp dqn.n_envs=16", {"dqn.n_envs": 16})
    assert folder.runs()[0]["config"]["optimizer"]["learning_rate"] == 0.005


def test_the_rows_of_version_1_keep_their_published_figures():
    published = {
        "alphazero-rows": 0.849,
        "dqn-mlp": 0.213,
        "ppo-mlp": 0.335,
        "piece-td-fast": 0.914,
    }
    result = {name: Results(SHIPPED[name]).summary()["aggregate"]["iqm"] for name in published}
    assert result == pytest.approx(published, abs=5e-4)


def test_the_study_holds_its_rows_and_no_other():
    assert {path.name for path in CURRENT.study.iterdir()} == {*STUDY, "tuning"}
    assert {file.stem for file in (ROOT / "configs/baselines").iterdir()} == set(STUDY)


@pytest.mark.parametrize("name", [name for name in TUNING["SEARCHES"] if name in SHIPPED])
def test_a_tuned_row_has_the_best_settings_of_its_search(name):
    stored = json.loads((CURRENT.study / "tuning" / f"{name}.json").read_bytes())
    trials, best = stored["trials"], stored["best"]
    assert stored["seed"] >= CURRENT.first_tuning_seed and len(trials) >= 12

    def score_of(settings):
        (trial,) = (trial for trial in trials if trial["settings"] == settings)
        assert tuple(trial["gaps"]) == CURRENT.tuning
        return trial["score"]

    assert TUNING["search"](TUNING["SEARCHES"][name], score_of) == best
    assert score_of(best) == max(trial["score"] for trial in trials)
    used = flattened(load_config(baseline_config(name)).model_dump())
    for key, value in best.items():
        tried = [trial["settings"][key] for trial in trials]
        assert min(tried) < value == used[key] < max(tried)


def test_the_search_climbs_each_ladder_and_refuses_to_end_on_an_edge():
    ladders = {"x": ([1, 2, 3, 4, 5], 2), "y": ([1, 2, 3, 4], 3)}
    result = TUNING["search"](ladders, lambda s: -abs(s["x"] - 4) - abs(s["y"] - 2))
    assert result == {"x": 4, "y": 2}
    with pytest.raises(SystemExit, match="best x, 5, ends its ladder"):
        TUNING["search"](ladders, lambda s: s["x"])
