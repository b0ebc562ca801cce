"""The processes in which learners run."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from benchmarking import BUDGET, FEW_GAMES
from knucklebones_env.benchmark.driver import run_benchmark
from knucklebones_env.benchmark.folder import Folder
from knucklebones_env.benchmark.job import Job
from knucklebones_env.benchmark.results import Results
from knucklebones_env.benchmark.workers import run_job, run_locally
from knucklebones_env.cli._learners import find_learner
from knucklebones_env.errors import InputError
from support import command_line

pytestmark = [pytest.mark.usefixtures("small_tables"), pytest.mark.slow]
TROUBLE = """
import pathlib, queue, subprocess, sys, threading
from benchmarking import FixedRowAgent, batch_steps

def learn(task):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    (task.folder / "child").write_text(str(child.pid))
    print("before the wait: \\N{GREEK SMALL LETTER LAMDA}")
    steps = queue.Queue(1)
    yield FixedRowAgent()
    threading.Thread(target=lambda: [steps.put(now) for now in batch_steps(task, 30)]).start()
    while True:
        steps.get()
        yield FixedRowAgent()
"""


def learner(folder, source):
    (file := folder / f"{folder.name}.py").write_text(source)
    return find_learner(f"{file}:learn", [], ["classic-3"], BUDGET, "model-free")[0]


def has_ended(pid):
    for _ in range(600):
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
                continue
        return True
    return False


def test_a_learner_that_hangs_fails(tmp_path):
    job = Job(partial(time.sleep, 600), "classic-3", 0, 32, "planning", 1, tmp_path / "a.log")
    assert "no move for 1 seconds" in run_job(job)["error"]


def test_a_stranded_learner_keeps_its_result_and_log_and_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    entry, log = learner(tmp_path, TROUBLE)["classic-3"], tmp_path / "seed-0.log"
    result = run_job(
        Job(entry.load, "classic-3", 0, BUDGET, "planning", 600, log, entry.code, FEW_GAMES)
    )
    assert (result["status"], result["marks"][-1]["steps"]) == ("finished", 630)
    assert log.read_text("utf-8").endswith("before the wait: λ\n")
    assert has_ended(int((tmp_path / "seed-0/child").read_text()))


def test_a_module_that_is_saved_while_the_seeds_run_leaves_no_score(tmp_path):
    (helper := tmp_path / "settings_of_mine.py").write_text("RATE = 0.5")
    entries = learner(
        tmp_path, "import settings_of_mine\nfrom benchmarking import idle_learner as learn"
    )

    def executor(jobs, moved):
        for job in jobs:
            yield from run_locally([job], moved)
            helper.write_text("RATE = 0.25")

    folder = Folder(tmp_path / "b", "mine", "model-free", BUDGET, "mine:learn", protocol=FEW_GAMES)
    folder.begin()
    run_benchmark(
        folder, entries, range(2), patience=600, executor=executor, report=lambda *_: None
    )
    assert "changed between runs (settings_of_mine)" in Results(folder).unscored


LAZY = """
from benchmarking import idle_learner

def learn(task):
    import torch, lazily_imported
    print(torch.initial_seed())
    yield from idle_learner(task)
"""


def test_what_a_learner_imports_as_it_runs_is_seeded_and_watched(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    (helper := tmp_path / "elsewhere/lazily_imported.py").parent.mkdir()
    helper.write_text("RATE = 0.5")
    monkeypatch.syspath_prepend(helper.parent)
    (tmp_path / "lazy").mkdir()
    entries = learner(tmp_path / "lazy", LAZY)
    folder = Folder(tmp_path / "b", "mine", "model-free", BUDGET, "mine:learn", protocol=FEW_GAMES)
    folder.begin()
    options = {"patience": 600, "executor": run_locally, "report": lambda *_: None}
    assert run_benchmark(folder, entries, [7], **options) == run_benchmark(
        folder, entries, [7], **options
    )
    assert (folder.path / "classic-3/seed-7.log").read_text().split()[-1] == "7"
    helper.write_text("RATE = 0.25")
    with pytest.raises(InputError, match=r"has changed \(lazily_imported\)"):
        run_benchmark(folder, entries, [7], **options)


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_ctrl_c_as_a_worker_starts_gives_no_traceback(tmp_path):
    (tmp_path / "mine.py").write_text("def learn(task):\n    __import__('time').sleep(600)")
    line = command_line("benchmark", "mine:learn", "--tasks", "classic-3", "--parallel", 1)
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*line, "--out", "b"], cwd=tmp_path, **options) as command:
        while not (tmp_path / "b/classic-3/seed-0.log").exists() or not (
            started := psutil.Process(command.pid).children()
        ):
            assert command.poll() is None
            time.sleep(0.01)
        os.killpg(command.pid, signal.SIGINT)
        printed = command.communicate(timeout=300)[1]
    assert command.returncode == 130 and "Traceback" not in printed and "goes on" in printed
    assert all(has_ended(process.pid) for process in started)
