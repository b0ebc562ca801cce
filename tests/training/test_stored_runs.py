"""Run folders that version 0.2 left part-way, one for each learner, and how they go on today."""

import json
import tarfile

import numpy as np
import pytest

import knucklebones_training as training
from knucklebones_env.errors import InputError
from knucklebones_env.files import shipped
from knucklebones_env.judges.classic import NetValues
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import read_metrics
from knucklebones_training.learners import value
from knucklebones_training.loading import load_config, stored_config
from support import FIXTURES

RUNS = ["ppo", "ppo-rows", "td", "fit", "dqn", "q-lambda", "sb3", "alphazero", "piece-td"]
RELEASED = json.loads((FIXTURES / "configs-0.2.json").read_text())


@pytest.fixture
def stored(tmp_path):
    """Each run's folder, beside NAME-finished.safetensors: the policy that 0.2 ended it with."""
    with tarfile.open(FIXTURES / "runs-0.2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def weights(path):
    return np.concatenate([w.ravel() for _, w in sorted(Export.load(path).weights.items())])


@pytest.mark.parametrize("name", [*RUNS, pytest.param("round-td", marks=pytest.mark.slow)])
def test_it_exports_and_resumes_to_the_same_result(cli, stored, name, monkeypatch):
    run, stopped = stored / name, weights(stored / name)
    assert cli("export", run, stored / "export.safetensors").code == 0
    np.testing.assert_array_equal(weights(stored / "export.safetensors"), stopped)

    class Table:  # the champion's net stood in for the six-face table
        open = staticmethod(lambda: NetValues(Export.load(shipped("checkpoints") / "champion-net")))

    monkeypatch.setattr(value, "Table", Table)
    before = read_metrics(run)
    training.train(run / "config.yaml", run, resume=True)
    assert read_metrics(run)[:-1] == before
    # Another processor rounds otherwise, so the error is held against how far the weights moved.
    finished = weights(stored / f"{name}-finished.safetensors")
    assert np.linalg.norm(weights(run) - finished) < 0.05 * np.linalg.norm(stopped - finished)


@pytest.mark.slow
def test_they_make_a_report(cli, stored):
    runs = [stored / name for name in RUNS if name != "fit"]  # the one with other rules
    assert cli("report", *runs, "--out", stored / "report.html").code == 0
    assert "piece-td" in (stored / "report.html").read_text()


def test_a_file_that_leaned_on_the_old_defaults_resumes_its_run(stored):
    (file := stored / "mine.yaml").write_text(
        "total_steps: 256\nrules: {faces: 5}\npolicy: {hidden: 4}\n"
        "opponents: {fixed: random, fixed_weight: 1}\n"
    )
    run = stored / "ppo-rows"
    assert load_config(file).policy.kind != "rows"
    assert load_config(file, resuming=run) == load_config(run)
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        training.train(file, run, {"seed": 1}, resume=True)


@pytest.mark.parametrize(("name", "section"), [("quick", "value"), ("td", "ppo")])
def test_a_copy_of_an_old_runs_config_trains_unless_a_spare_section_was_edited(
    tmp_path, name, section
):
    (file := tmp_path / "mine.yaml").write_text(json.dumps(RELEASED[name]))
    assert load_config(file) == load_config(name)
    file.write_text(json.dumps(RELEASED[name] | {section: {"n_envs": 3}}))
    with pytest.raises(InputError, match=f"would not read {section}.n_envs"):
        load_config(file)


def test_old_names_are_read_from_a_stored_config_alone():
    old = RELEASED["fast"] | {"algorithm": "judge"}
    old["evaluation"] = {"against": ["champion-2", "sample:champion-2", "runs/champion-2"]}
    config = stored_config(old)
    assert (config.algorithm, config.evaluation.gap_games) == ("piece-td", 400)
    assert config.evaluation.against == ["champion", "sample:champion", "runs/champion-2"]
    with pytest.raises(InputError, match="no algorithm 'judge'"):
        load_config("fast", ["algorithm=judge"])


def test_an_unread_key_that_is_added_to_todays_run_is_still_refused(tiny_run, tmp_path):
    (tmp_path / "run.json").write_bytes((tiny_run / "run.json").read_bytes())
    text = (tiny_run / "config.yaml").read_text()
    (tmp_path / "config.yaml").write_text(text + "value: {explore: 0.3}\n")
    with pytest.raises(InputError, match=r"value\.explore"):
        load_config(tmp_path)
