"""The process in which a learner runs. Jobs come on standard input, and reports leave on output."""

from __future__ import annotations

import atexit
import json
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import psutil

from .code import CodeWatch
from .folder import Run
from .harness import Harness, cause_of
from .job import Job
from .streams import seeded

_HEARTBEAT = 0.25  # seconds between reports


class Report(TypedDict):
    activity: tuple[int, int]  # the moves so far, and a number that rises during a measurement
    stranded: bool  # the budget stopped one of the learner's threads, and another may wait for it
    run: Run | None  # as soon as it is known, in case the learner never ends
    ended: bool


def kill_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def kill_group(pid: int) -> None:
    """A worker leads a process group, which holds even the processes whose parents have gone."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


class _Attempt:
    def __init__(self, job: Job) -> None:
        self._job, self._code = job, CodeWatch(job.code)
        self._harness: Harness | None = None

    def carry_out(self) -> Run:
        job = self._job
        try:
            with seeded(job.seed):  # for what a module draws as it is imported
                learn = job.load()
            self._harness = Harness(
                job.task, job.seed, job.budget, job.track, folder=job.folder, protocol=job.protocol
            )
            return self._harness.run(learn)
        except Exception as error:
            return job.failed(cause_of(error, "Setting up the run"))

    def report(self, last: Run | None = None) -> Report:
        self._code.look()
        harness = self._harness
        run = last or (harness.outcome if harness else None)
        return {
            "activity": harness.activity() if harness else (0, -1),
            "stranded": bool(harness and harness.stopped_a_thread),
            "run": self._code.stamped(run) if run else None,
            "ended": last is not None,
        }


def _print_to(path: Path | str) -> None:
    with open(path, "ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)


def main() -> None:
    jobs, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sending = threading.Lock()
    attempt: _Attempt | None = None

    def send(last: Run | None = None) -> None:
        nonlocal attempt
        with sending:
            try:
                print(json.dumps(attempt and attempt.report(last)), file=reports, flush=True)
            except OSError:  # the command was killed, so nobody is left to take the result
                kill_descendants(os.getpid())
                kill_group(os.getpid())
                os._exit(1)
            if last:
                attempt = None

    def heartbeat() -> None:
        while True:
            time.sleep(_HEARTBEAT)
            send()

    atexit.register(kill_descendants, os.getpid())  # after the learner's own handlers
    threading.Thread(target=heartbeat, daemon=True).start()
    while jobs.peek(1):
        job: Job = pickle.load(jobs)
        _print_to(job.log)
        attempt = _Attempt(job)
        run = attempt.carry_out()
        if not job.code:
            _print_to(os.devnull)  # Windows cannot remove a log that is open
        send(run)


if __name__ == "__main__":
    main()
