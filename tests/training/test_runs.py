"""Run folders: what they hold, and that no accident loses or changes a run."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import filelock
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.errors import InputError
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import checkpoints, read_metrics
from knucklebones_training.learners.ppo.learner import Ppo
from knucklebones_training.loading import load_config
from knucklebones_training.runs.loop import run as run_training
from support import command_line


def policy(run):
    return (run / "policy.safetensors").read_bytes()


def contents(run):
    return {file: file.read_bytes() for file in run.rglob("*") if file.is_file()}


def emptied(file):
    file.write_bytes(b"")


@pytest.fixture
def run_copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "copy")


def started(arguments, out, checkpoint_count):
    process = subprocess.Popen(
        command_line("train", *arguments, "--out", out), stderr=subprocess.PIPE
    )
    while len(checkpoints(out)) < checkpoint_count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


def test_a_run_folder_holds_its_config_versions_metrics_and_best_policy(tiny_run, tiny):
    assert load_config(tiny_run / "config.yaml") == load_config("quick", tiny)
    assert "torch" in json.loads((tiny_run / "run.json").read_text())["versions"]
    rows = read_metrics(tiny_run)
    assert [row["steps"] for row in rows] == [0, 2048, 4096]
    best = min(rows, key=lambda row: row["regret"])
    assert Export.load(tiny_run / "best.safetensors").origin["steps"] == best["steps"]
    logged = EventAccumulator(str(tiny_run / "tensorboard")).Reload().Scalars("score/greedy")
    assert [e.value for e in logged] == pytest.approx([row["score/greedy"] for row in rows])
    resumable = [bool(Export.load(f, resume=True).resume) for f in checkpoints(tiny_run).values()]
    assert resumable == [False, False, False, True, True]


def test_an_existing_run_or_someones_folder_is_never_overwritten(cli, run_copy, tiny, tmp_path):
    before = contents(tmp_path)
    assert "never overwritten" in cli("train", "quick", *tiny, "--out", run_copy).err
    assert "not a run" in cli("train", "quick", *tiny, "--out", tmp_path, "--resume").err
    outcome = cli("train", "quick", *tiny, "ppo.epochs=3", "--out", run_copy, "--resume")
    assert "ppo.epochs was 1 and is now 3" in outcome.err
    assert (
        "algorithm was ppo and is now td" in cli("train", "td", "--out", run_copy, "--resume").err
    )
    outcome = cli("train", "quick", *tiny, "total_steps=100", "--out", run_copy, "--resume")
    assert "total_steps was 4096 and is now 100" in outcome.err
    assert cli("export", "beginner", run_copy / "policy.safetensors").code == 2
    with filelock.FileLock(run_copy / ".lock"):
        assert "Another process" in cli("train", "quick", *tiny, "--out", run_copy, "--resume").err
    assert {f: data for f, data in contents(tmp_path).items() if data} == {
        f: data for f, data in before.items() if data
    }


def test_a_run_can_be_made_longer(run_copy, tiny):
    training.train("quick", run_copy, [*tiny, "total_steps=6144"], resume=True)
    assert [row["steps"] for row in read_metrics(run_copy)] == [0, 2048, 4096, 6144]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("ppo", []),
        ("td", []),
        (
            "mlp",
            ["opponents={fixed: random, fixed_weight: 1}", "rules={open_hand: on, betting: on}"],
        ),
    ],
)
def test_every_learner_resumes_bit_for_bit(tmp_path, tiny_for, name, overrides):
    tiny = tiny_for(name)

    def stop(row):
        if row["steps"] == 2048:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_training(load_config(name, tiny + overrides), tmp_path / "broken", on_checkpoint=stop)
    broken = training.train(name, tmp_path / "broken", tiny + overrides, resume=True)
    assert policy(broken) == policy(training.train(name, tmp_path / "whole", tiny + overrides))


@pytest.mark.slow
def test_kill_and_ctrl_c_end_with_the_weights_of_an_unbroken_run(tmp_path, tiny):
    arguments, out = ["quick", *tiny, "total_steps=40960", "evaluation.every=20480"], tmp_path / "a"
    with started(arguments, out, 3) as process:
        process.kill()
    with started([*arguments, "--resume"], out, len(checkpoints(out)) + 3) as process:
        process.send_signal(signal.SIGINT)
        assert b"usable policy" in process.communicate()[1]
    assert process.returncode == 130
    assert 0 < kb.load_opponent(out).export.origin["steps"] < 40960
    training.train("quick", out, arguments[1:], resume=True)
    whole = training.train("quick", tmp_path / "b", arguments[1:])
    assert policy(out) == policy(whole)
    assert [r["regret"] for r in read_metrics(out)] == [r["regret"] for r in read_metrics(whole)]


@pytest.mark.parametrize("damage", [lambda d: d[:999], lambda d: d[:-50] + b"x" + d[-49:]])
def test_a_damaged_checkpoint_loses_nothing(run_copy, tiny_run, tiny, caplog, damage):
    newest, damaged = checkpoints(run_copy)[4096], []
    for _ in range(2):
        damaged.append(damage(newest.read_bytes()))
        newest.write_bytes(damaged[-1])
        training.train("quick", run_copy, tiny, resume=True)
        assert policy(run_copy) == policy(tiny_run)
    assert caplog.text.count("is damaged. It is set aside") == 2
    assert [file.read_bytes() for file in sorted(run_copy.rglob("*.damaged*"))] == damaged


@pytest.mark.parametrize(
    ("lose", "count"), [(Path.unlink, 2), (Path.unlink, 4), (Path.unlink, 5), (emptied, 2)]
)
def test_a_run_with_no_training_state_left_is_not_begun_again(cli, run_copy, tiny, lose, count):
    for file in list(checkpoints(run_copy).values())[-count:]:
        lose(file)
    before = contents(run_copy)
    outcome = cli("train", "quick", *tiny, "total_steps=9000", "--out", run_copy, "--resume")
    assert outcome.code == 2
    assert f"start_from={run_copy / 'policy.safetensors'}" in outcome.err
    assert contents(run_copy) == before


def test_a_resume_keeps_what_was_saved_after_its_checkpoint(run_copy, tiny_run, tiny):
    checkpoints(run_copy)[4096].unlink()
    training.train("quick", run_copy, [*tiny, "total_steps=5000"], resume=True)
    assert policy(run_copy) != policy(tiny_run) == policy(run_copy / "earlier")
    kept, first = (each / "metrics.csv" for each in (run_copy / "earlier", tiny_run))
    assert kept.read_bytes() == first.read_bytes()


@pytest.mark.parametrize(
    ("name", "small"),
    [("q-lambda", "q.n_envs=8"), ("dqn", "dqn={n_envs: 8, batch_size: 8, memory: 64}")],
)
def test_other_threads_are_refused_where_they_would_change_the_weights(tmp_path, name, small):
    overrides = [small, "policy.hidden=4", "rules.faces=5", "evaluation.games=2", "total_steps=64"]
    training.train(name, tmp_path, overrides)
    with pytest.raises(InputError, match="Set threads=1"):
        training.train(name, tmp_path, [*overrides, "threads=2", "total_steps=256"], resume=True)


def test_a_longer_run_keeps_what_was_chosen_for_it_and_no_more(tmp_path):
    (file := tmp_path / "c.yaml").write_text("rules: {faces: 5}\nevaluation: {games: 2}")
    given = {"policy.kind": "mlp", "total_steps": 200, "ppo.epochs": 2}
    run = training.train(file, tmp_path / "run", given)
    longer = load_config(file, given | {"total_steps": 1e6}, resuming=run)
    assert longer.model_dump() == load_config(run).model_dump() | {"total_steps": 10**6}
    assert longer.ppo.n_envs < load_config(file, given | {"total_steps": 1e6}).ppo.n_envs
    training.train(file, run, given | {"total_steps": 300}, resume=True)
    with pytest.raises(InputError, match=r"ppo\.epochs was 2 and is now 1"):
        training.train(file, run, {"policy.kind": "mlp", "total_steps": 400}, resume=True)


def test_train_says_what_it_will_do_and_measures_a_small_game_exactly(
    cli, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path / "home"))
    (file := tmp_path / "c.yaml").write_text("rules: {faces: 2}\ntotal_steps: 2000")
    small = "policy.hidden=8,8", "threads=1", "evaluation={games: 2, gap_games: 20}"
    outcome = cli("train", file, *small, "--out", tmp_path / "run")
    for said in ("ppo,", "[8, 8]", "model-free", "itself (100%)", "cpu, with 1 thread"):
        assert said in outcome.err
    assert "Solving" in caplog.text
    rows = read_metrics(tmp_path / "run")
    assert len(rows) == 11
    gap, low, high, exact = (rows[-1][key] for key in ("gap", "gap_low", "gap_high", "judge_exact"))
    assert exact and low < gap < high
    assert f": gap {gap:.2f} [{low:.2f}, {high:.2f}]" in outcome.out.splitlines()[-1]


@pytest.mark.slow
def test_a_run_can_measure_its_exploitability(tmp_path, tiny):
    measured = ["rules.faces=2", "evaluation.exploitability=true", "evaluation.every=4096"]
    run = training.train("quick", tmp_path, [*tiny, *measured])
    found = [row["exploitability"] for row in read_metrics(run)]
    assert found[-1] == pytest.approx(kb.best_response(run).exploitability, abs=0.02)
    logged = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("exploitability")
    assert [event.value for event in logged] == pytest.approx(found)


def test_a_full_disk_loses_nothing(cli, tmp_path, tiny, tiny_run, monkeypatch):
    def full_after_two_checkpoints(descriptor):
        if len(checkpoints(tmp_path)) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_after_two_checkpoints)
        outcome = cli("train", "quick", *tiny, "--out", tmp_path)
    assert outcome.code == 2
    assert "No space left on device. Make room" in outcome.err
    assert not list(tmp_path.rglob("*.tmp"))
    assert policy(training.train("quick", tmp_path, tiny, resume=True)) == policy(tiny_run)


def test_a_nan_stops_the_run_with_the_last_good_checkpoint_in_place(
    cli, tmp_path, tiny, monkeypatch
):
    advance = Ppo.advance

    def poisoned(learner):
        if learner.steps == 1536:
            learner.network.weights[0].data[0] = float("nan")
        return advance(learner)

    monkeypatch.setattr(Ppo, "advance", poisoned)
    outcome = cli("train", "quick", *tiny, "--out", tmp_path)
    assert outcome.code == 2
    assert "NaN" in outcome.err
    assert Export.load(tmp_path).origin["steps"] == max(checkpoints(tmp_path)) == 1024


def test_a_runs_checkpoints_make_a_tournament(cli, tiny_run):
    result = json.loads(cli("tournament", tiny_run, "--games", 10, "--json").out)
    assert result["agents"] == [str(file) for file in checkpoints(tiny_run).values()]


def test_a_best_response_is_judged_against_its_target(tiny, tmp_path):
    overrides = [each for each in tiny if not each.startswith("opponents")]
    overrides += ["opponents.fixed=beginner", "evaluation.every=512"]
    rows = read_metrics(training.train("best_response", tmp_path, overrides))
    best = max(reversed(rows), key=lambda row: row["score/beginner"])
    assert Export.load(tmp_path / "best.safetensors").origin["steps"] == best["steps"]
