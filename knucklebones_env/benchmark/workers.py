"""Runs jobs in child processes, so that a crash or a hang costs one run alone.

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
from .job import Job, JobResults, ProgressCallback

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 5  # for a worker's files to close, or its main thread to see that another ended
# Parallel runs fill the cores already. Libraries read these as they load, and the user's own win.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_REPEATABLE = {"PYTHONHASHSEED": "0"}  # or a set of names has another order in each run


def run_locally(
    jobs: Sequence[Job], on_progress: ProgressCallback, parallel: int | None = None
) -> JobResults:
    """Execute `parallel` jobs at a time, by default one a core, and yield each run as it ends.

    Closing the generator stops the runs that are under way.
    """
    stop, per_thread = threading.Event(), threading.local()

    def execute(job: Job) -> Run:
        job.prepare()
        if not hasattr(per_thread, "worker") or per_thread.worker.closed:
            per_thread.worker = workers.enter_context(closing(_Worker(job.log)))
        run: Run = per_thread.worker.run(job, on_progress, stop.is_set)
        return run

    with ExitStack() as workers:
        pool = ThreadPoolExecutor(parallel or cores())
        try:
            futures = {pool.submit(execute, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def run_job(job: Job) -> Run:
    """Execute one job in a child process, and wait for it."""
    ((_, run),) = run_locally([job], lambda *_: None, 1)
    return run


class _Worker:
    """The parent's handle on one child process.

    The process is closed after a job that failed or that ran a user's code, which may leave state
    behind. Otherwise it takes the next job, and saves importing torch again.
    """

    def __init__(self, log: Path) -> None:
        variables = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8:backslashreplace"}
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with log.open("ab") as log_stream:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_stream,
                env=_ONE_THREAD | _REPEATABLE | dict(os.environ) | variables,
                # Apart from the terminal, so that Ctrl-C reaches the command alone.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self._process.stdin
        self._jobs, self.closed = self._process.stdin, False
        self._heartbeats = queue.SimpleQueue[worker.Heartbeat]()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # a crash may cut a line short
                    if heartbeat := json.loads(line):
                        self._heartbeats.put(heartbeat)

    def run(self, job: Job, on_progress: ProgressCallback, should_stop: Callable[[], bool]) -> Run:
        with suppress(OSError):  # if it has died, its exit code tells more
            self._jobs.write(pickle.dumps(job))
            self._jobs.flush()
        run, ended = self._wait_for(job, on_progress, should_stop)
        if ended and job.code:
            with suppress(OSError, subprocess.TimeoutExpired):
                self._jobs.close()
                self._process.wait(_EXIT_SECONDS)
        if job.code or not ended or run["status"] != FINISHED:
            self.close()
        return run

    def _wait_for(
        self, job: Job, on_progress: ProgressCallback, should_stop: Callable[[], bool]
    ) -> tuple[Run, bool]:
        """Follow a job's heartbeats until it ends, crashes or hangs.

        Gives the run, and whether the learner returned. A run that was fully measured keeps its
        result, even if its learner then crashes or hangs.
        """
        outcome: Run | None = None
        activity, active_at, patience = None, time.monotonic(), job.patience
        while not should_stop():
            if (exit_code := self._process.poll()) is not None:
                self.close()
                self._listener.join(_EXIT_SECONDS)  # for its last heartbeats
            while not self._heartbeats.empty():
                heartbeat = self._heartbeats.get()
                outcome = heartbeat["run"] or outcome
                if outcome and heartbeat["ended"]:
                    return outcome, True
                on_progress(job, heartbeat["activity"][0])
                if heartbeat["activity"] != activity:
                    activity, active_at = heartbeat["activity"], time.monotonic()
                stranded = heartbeat["stranded"]
                patience = min(job.patience, _EXIT_SECONDS) if stranded else job.patience
            if exit_code is not None:
                crash = f"signal {-exit_code}, as after a crash or out of memory"
                how = crash if exit_code < 0 else f"code {exit_code}"
                return outcome or job.failed(f"The learner's process ended with {how}."), False
            if time.monotonic() - active_at > patience:
                return outcome or job.failed(
                    f"The learner made no move for {job.patience:g} seconds. If it is meant to "
                    "pause that long, raise --patience."
                ), False
            time.sleep(_POLL_SECONDS)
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
