"""Run folders: what they hold, and that no accident loses or changes a run."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time

import filelock
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import knucklebones_env as kb
import knucklebones_training as training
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
    outcome = cli("train", "quick", *tiny, "total_steps=100", "--out", run_copy, "--resume")
    assert "total_steps was 4096 and is now 100" in outcome.err
    assert "never overwritten" in cli("export", "beginner", run_copy / "policy.safetensors").err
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
        ("mlp", ["opponents.fixed=random", "rules.open_hand=true", "rules.betting=true"]),
    ],
)
def test_every_learner_resumes_bit_for_bit(tmp_path, tiny, name, overrides):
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
@pytest.mark.parametrize("count", [1, 2])
def test_damaged_checkpoints_lose_nothing(run_copy, tiny_run, tiny, caplog, damage, count):
    for file in list(checkpoints(run_copy).values())[-count:]:
        file.write_bytes(damage(file.read_bytes()))
    (run_copy / "policy.safetensors").unlink()
    training.train("quick", run_copy, tiny, resume=True)
    assert caplog.text.count("is damaged. It is set aside") == count
    assert policy(run_copy) == policy(tiny_run)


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
    overrides = [*tiny, "opponents.snapshots=0", "opponents.fixed=beginner", "evaluation.every=512"]
    rows = read_metrics(training.train("best_response", tmp_path, overrides))
    best = max(reversed(rows), key=lambda row: row["score/beginner"])
    assert Export.load(tmp_path / "best.safetensors").origin["steps"] == best["steps"]
