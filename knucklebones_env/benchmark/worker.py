"""The child process in which a learner runs. workers.py is the parent's side.

Pickled `Job`s arrive on standard input, and `Heartbeat`s leave on standard output as lines of JSON.
Both pipes are moved to other descriptors first, so that what a learner prints goes to its log.
"""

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
from .harness import Harness, describe_error
from .job import Job
from .streams import seed_global_rngs

_HEARTBEAT_SECONDS = 0.25


class Heartbeat(TypedDict):
    """The state of the job under way. It is sent at intervals, and once more at the end."""

    activity: tuple[int, int]  # as `Harness.activity` gives it, or (0, -1) while loading
    stranded: bool  # the budget stopped one of the learner's threads, and another may wait for it
    run: Run | None  # as soon as it is known, in case the learner never ends
    ended: bool  # the learner has returned


def kill_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def kill_group(pid: int) -> None:
    """Kill the process group that a worker leads, which holds even orphaned descendants."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


class _Attempt:
    """One job: the main thread executes it, while another takes its heartbeats."""

    def __init__(self, job: Job) -> None:
        self._job, self._code = job, CodeWatch(job.code)
        self._harness: Harness | None = None

    def execute(self) -> Run:
        job = self._job
        try:
            with seed_global_rngs(job.seed):  # for what a module draws as it is imported
                learn = job.load()
            self._harness = Harness(
                job.task, job.seed, job.budget, job.track, folder=job.folder, protocol=job.protocol
            )
            return self._harness.run(learn)
        except Exception as error:
            return job.failed(describe_error(error, "Setting up the run"))

    def heartbeat(self, result: Run | None = None) -> Heartbeat:
        self._code.scan()
        harness = self._harness
        run = result or (harness.outcome if harness else None)
        return {
            "activity": harness.activity() if harness else (0, -1),
            "stranded": bool(harness and harness.stopped_a_thread),
            "run": self._code.with_hashes(run) if run else None,
            "ended": result is not None,
        }


def _redirect_output(path: Path | str) -> None:
    with open(path, "ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)


def main() -> None:
    jobs, heartbeats = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    send_lock = threading.Lock()
    attempt: _Attempt | None = None

    def send(result: Run | None = None) -> None:
        nonlocal attempt
        with send_lock:
            try:
                line = json.dumps(attempt and attempt.heartbeat(result))
                print(line, file=heartbeats, flush=True)
            except OSError:  # the command was killed, so nobody is left to take the result
                kill_descendants(os.getpid())
                kill_group(os.getpid())
                os._exit(1)
            if result:
                attempt = None

    def keep_sending() -> None:
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            send()

    atexit.register(kill_descendants, os.getpid())  # after the learner's own handlers
    threading.Thread(target=keep_sending, daemon=True).start()
    while jobs.peek(1):
        job: Job = pickle.load(jobs)
        _redirect_output(job.log)
        attempt = _Attempt(job)
        run = attempt.execute()
        if not job.code:
            _redirect_output(os.devnull)  # Windows cannot remove a log that is open
        send(run)


if __name__ == "__main__":
    main()
