"""Gives each run a process of its own, so that a crash or a hang costs that run alone."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from ..machine import cores
from .folder import FAILED, Run
from .harness import Harness, Learn

_BEAT = 0.5  # seconds between a worker's reports
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Job:
    load: Callable[[], Learn]  # called in the worker, so it must be one that can be sent there
    task: str
    seed: int
    budget: int
    track: str
    patience: float  # seconds without a move or a measurement, after which the run fails
    log: Path  # for all that the learner prints

    def failed(self, cause: str) -> Run:
        return {"task": self.task, "seed": self.seed, "status": FAILED, "error": cause, "marks": []}


Moved = Callable[[Job, int], None]  # hears a run's moves so far
Results = Generator[tuple[Job, Run], None, None]  # each run, as it ends
CarryOut = Callable[[Sequence[Job], Moved], Results]


def on_this_machine(jobs: Sequence[Job], moved: Moved, parallel: int | None = None) -> Results:
    """Closing the generator stops the runs that are under way."""
    stop, pool = threading.Event(), ThreadPoolExecutor(parallel or cores())
    try:
        futures = {pool.submit(run_job, job, moved, stop.is_set): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def run_job(
    job: Job, moved: Moved = lambda *_: None, stopping: Callable[[], bool] = lambda: False
) -> Run:
    for name in _ONE_THREAD:  # runs fill the cores, and libraries read these as they load
        os.environ.setdefault(name, "1")
    job.log.parent.mkdir(parents=True, exist_ok=True)
    job.log.write_bytes(b"")
    context = multiprocessing.get_context("spawn")  # a fork would not survive torch or JAX
    reports, sender = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(job, sender))
    worker.start()
    sender.close()
    activity, active_at = None, time.monotonic()
    try:
        while not stopping():
            if reports.poll(_BEAT):
                report = reports.recv()
                if isinstance(report, dict):
                    worker.join(5)  # time for its own files to close
                    return report
                moved(job, report[0])
                if report != activity:
                    activity, active_at = report, time.monotonic()
            elif not worker.is_alive():  # a process that it began still holds the pipe
                raise EOFError
            if time.monotonic() - active_at > job.patience:
                return job.failed(
                    f"The learner made no move for {job.patience:g} seconds. If it is meant to "
                    "pause that long, raise --patience."
                )
        return job.failed("It was stopped.")
    except EOFError:
        worker.join(5)
        code = worker.exitcode or 0
        how = f"signal {-code}, as after a crash or out of memory" if code < 0 else f"code {code}"
        return job.failed(f"The learner's process ended with {how}.")
    finally:
        worker.kill()
        worker.join()
        reports.close()


def _work(job: Job, reports: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which stops this
    with job.log.open("ab") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    harness: Harness | None = None
    sending = threading.Lock()

    def beat() -> None:
        with suppress(OSError):
            while True:
                with sending:
                    reports.send(harness.activity() if harness else (0, -1))
                time.sleep(_BEAT)
        os._exit(1)  # the command is gone, and nobody is left to take the result

    threading.Thread(target=beat, daemon=True).start()
    try:
        learn = job.load()
        harness = Harness(job.task, job.seed, job.budget, job.track)
        run = harness.run(learn)
    except Exception as error:
        run = job.failed(f"The run could not begin. {type(error).__name__}: {error}")
    sys.stdout.flush()
    with sending:
        reports.send(run)
