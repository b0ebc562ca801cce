"""Runs jobs in processes apart from the command, so that a crash or a hang costs one run alone."""

from __future__ import annotations

import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ..files import write_bytes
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
        if not hasattr(own, "worker"):
            own.worker = workers.enter_context(closing(_Worker()))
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
    with closing(_Worker()) as alone:
        return alone.run(job, lambda *_: None, lambda: False)


class _Worker:
    """A user's code gets a new process for each run. A config's runs share one, and its imports.

    Jobs and reports pass through files, which outlast a crash and behave alike on every system.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._held = ExitStack()

    def run(self, job: Job, moved: Moved, stopping: Callable[[], bool]) -> Run:
        job.prepare()
        process = self._process = self._process or self._start(job.log)
        write_bytes(self._scratch / worker.JOB, pickle.dumps(job))
        run, ended = self._follow(process, job, moved, stopping)
        if ended and job.code:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TO_EXIT)
        if job.code or not ended or run["status"] != FINISHED:
            self.close()
        return run

    def _start(self, log: Path) -> subprocess.Popen[bytes]:
        scratch = tempfile.TemporaryDirectory(prefix="knucklebones-", ignore_cleanup_errors=True)
        self._scratch = Path(self._held.enter_context(scratch))
        self._reports = self._held.enter_context((self._scratch / worker.REPORTS).open("w+b"))
        settings = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8:backslashreplace"}
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with log.open("ab") as printed:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__, self._scratch, str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                env=_ONE_THREAD | _REPEATABLE | dict(os.environ) | settings,
                # Apart from the terminal, so that Ctrl-C reaches the command alone.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )

    def _follow(
        self, process: subprocess.Popen[bytes], job: Job, moved: Moved, stopping: Callable[[], bool]
    ) -> tuple[Run, bool]:
        """The run, and whether its learner came to an end."""
        known: Run | None = None
        activity, active_at, patience, unread = None, time.monotonic(), job.patience, b""
        while not stopping():
            code = process.poll()
            *lines, unread = (unread + self._reports.read()).split(b"\n")
            for report in map(json.loads, lines):
                known = report.get("run", known)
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
        if process := self._process:
            if process.poll() is None:
                worker.end_descendants(process.pid)
                process.kill()
            worker.end_group(process.pid)
            process.wait()
        self._process = None
        self._held.close()
