"""Runs jobs in processes apart from the command, so that a crash or a hang costs one run alone.

A process pool such as loky or pebble would still need most of this: a timeout on a job's progress
and not on its whole time, and an end to a learner and its children when the command is killed.
"""

from __future__ import annotations

import json
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ..machine import cores
from . import worker
from .folder import FINISHED, Run
from .job import Job, Moved, Results

_POLL = 0.1  # seconds
_TO_EXIT = 5  # seconds for a worker's files to close, or its main thread to see that another ended
# Runs fill the cores, and libraries read these as they load.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_REPEATABLE = {"PYTHONHASHSEED": "0"}  # or a set of names has another order in each run


def on_this_machine(jobs: Sequence[Job], moved: Moved, parallel: int | None = None) -> Results:
    """Closing the generator stops the runs that are under way."""
    stop, own = threading.Event(), threading.local()

    def carry_out(job: Job) -> Run:
        job.prepare()
        if not hasattr(own, "worker") or own.worker.closed:
            own.worker = workers.enter_context(closing(_Worker(job.log)))
        run: Run = own.worker.run(job, moved, stop.is_set)
        return run

    with ExitStack() as workers:
        pool = ThreadPoolExecutor(parallel or cores())
        try:
            futures = {pool.submit(carry_out, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def run_job(job: Job) -> Run:
    ((_, run),) = on_this_machine([job], lambda *_: None, 1)
    return run


class _Worker:
    """A user's code gets a new process for each run. A config's runs share one, and its imports."""

    def __init__(self, log: Path) -> None:
        settings = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8:backslashreplace"}
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with log.open("ab") as printed:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=printed,
                env=_ONE_THREAD | _REPEATABLE | dict(os.environ) | settings,
                # Apart from the terminal, so that Ctrl-C reaches the command alone.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self._process.stdin
        self._jobs, self.closed = self._process.stdin, False
        self._reports = queue.SimpleQueue[worker.Report]()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # a crash may cut a line short
                    if report := json.loads(line):
                        self._reports.put(report)

    def run(self, job: Job, moved: Moved, stopping: Callable[[], bool]) -> Run:
        with suppress(OSError):  # if it has died, its exit code tells more
            self._jobs.write(pickle.dumps(job))
            self._jobs.flush()
        run, ended = self._follow(job, moved, stopping)
        if ended and job.code:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._jobs.close()
                self._process.wait(_TO_EXIT)
        if job.code or not ended or run["status"] != FINISHED:
            self.close()
        return run

    def _follow(self, job: Job, moved: Moved, stopping: Callable[[], bool]) -> tuple[Run, bool]:
        """The run, and whether its learner came to an end."""
        known: Run | None = None
        activity, active_at, patience = None, time.monotonic(), job.patience
        while not stopping():
            if (code := self._process.poll()) is not None:
                self.close()
                self._listener.join(_TO_EXIT)  # for its last reports
            while not self._reports.empty():
                report = self._reports.get()
                known = report["run"] or known
                if known and report["ended"]:
                    return known, True
                moved(job, report["activity"][0])
                if report["activity"] != activity:
                    activity, active_at = report["activity"], time.monotonic()
                patience = min(job.patience, _TO_EXIT) if report["stranded"] else job.patience
            if code is not None:
                crash = f"signal {-code}, as after a crash or out of memory"
                cause = f"The learner's process ended with {crash if code < 0 else f'code {code}'}."
                return known or job.failed(cause), False
            if time.monotonic() - active_at > patience:
                return known or job.failed(
                    f"The learner made no move for {job.patience:g} seconds. If it is meant to "
                    "pause that long, raise --patience."
                ), False
            time.sleep(_POLL)
        return job.failed("It was stopped."), False

    def close(self) -> None:
        if not self.closed:
            self.closed, process = True, self._process
            if process.poll() is None:
                worker.kill_descendants(process.pid)
                process.kill()
            worker.kill_group(process.pid)
            process.wait()
            with suppress(OSError):
                self._jobs.close()
