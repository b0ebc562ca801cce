"""Finished work outlives a closed pipe, a hang-up, and an encoding that lacks a letter."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from knucklebones_env.files import shipped
from support import command_line

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX pipes and signals")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def wait_for(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def test_a_closed_pipe_loses_no_file(tmp_path, closed_pipe):
    command = command_line("tournament", "greedy", "random", "--games", 20, "--csv", tmp_path / "t")
    done = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert b"pipe" not in done.stderr.lower()
    assert "greedy" in (tmp_path / "t").read_text()


def test_a_closed_standard_error_puts_no_message_among_the_results():
    command = command_line("sheet", "--out", "no.txt")
    done = subprocess.run(command, stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (2, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_results_that_could_not_be_written_are_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(command_line("--version"), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"No space" in done.stderr


def test_a_letter_that_the_console_lacks_is_escaped(tmp_path):
    agent = shutil.copytree(shipped("checkpoints") / "mlp", tmp_path / "модель")
    command = command_line("evaluate", agent, "--against", "random", "--games", 20)
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0 and rb"\u043c" in done.stdout


@pytest.mark.slow
def test_training_is_saved_on_a_hang_up(tmp_path, closed_pipe):
    from knucklebones_env.runs import checkpoints

    command = command_line(
        "train", "quick", "total_steps=1e9", "checkpoint_every=1e9", "--out", tmp_path
    )
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=closed_pipe,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as training:
        try:
            wait_for(lambda: checkpoints(tmp_path), training)
            for _ in ("the terminal", "the shell"):
                training.send_signal(signal.SIGHUP)
                time.sleep(0.01)
            assert training.wait(600) == 130
        finally:
            training.kill()
    assert max(checkpoints(tmp_path)) > 0
