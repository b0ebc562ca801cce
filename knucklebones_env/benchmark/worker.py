"""The process in which a learner runs. workers.py begins it, and hands it each job."""

from __future__ import annotations

import atexit
import json
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from .code import CodeWatch
from .folder import Run
from .harness import Harness
from .job import Job
from .streams import seed_global_generators

JOB, REPORTS = "job", "reports"  # in the scratch folder, which only the command's user can open
_BEAT = 0.25  # seconds between reports


def end_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def end_group(pid: int) -> None:
    """A worker leads a process group, which holds even the processes whose parents have gone."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


class _Attempt:
    """One job. Its outcome is reported as soon as it is known, in case the learner never ends."""

    def __init__(self, job: Job, reports: Path) -> None:
        self.job, self._reports, self._code = job, reports, CodeWatch(job.code)
        self._harness: Harness | None = None
        self._reporting, self._told, self._ended = threading.Lock(), False, False

    def carry_out(self) -> Run:
        job = self.job
        try:
            seed_global_generators(job.seed)  # for what a module draws as it is imported
            learn = job.load()
            self.report()
            self._harness = Harness(
                job.task, job.seed, job.budget, job.track, folder=job.folder, protocol=job.protocol
            )
            return self._harness.run(learn)
        except Exception as error:
            return job.failed(f"The run could not begin. {type(error).__name__}: {error}")

    def report(self, last: Run | None = None) -> None:
        with self._reporting:
            if self._ended:
                return
            harness = self._harness
            self._code.look()
            report: dict[str, object] = {
                "activity": harness.activity() if harness else (0, -1),
                "stranded": bool(harness and harness.stopped_a_thread),
                "ended": last is not None,
            }
            if run := last or (harness and not self._told and harness.outcome):
                report["run"], self._told = self._code.stamped(run), True
            with self._reports.open("a") as stream:
                print(json.dumps(report), file=stream)
            self._ended = last is not None


def _print_to(path: Path | str) -> None:
    with open(path, "ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)


def main(scratch: Path, command: psutil.Process) -> None:
    attempt: _Attempt | None = None

    def beat() -> None:
        with suppress(psutil.NoSuchProcess):
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                if attempt:
                    with suppress(OSError):
                        attempt.report()
                time.sleep(_BEAT)
        shutil.rmtree(scratch, ignore_errors=True)  # nobody is left to take the result
        end_descendants(os.getpid())
        end_group(os.getpid())
        os._exit(1)

    atexit.register(end_descendants, os.getpid())  # after the learner's own handlers
    threading.Thread(target=beat, daemon=True).start()
    while not (attempt and attempt.job.code):
        while not (scratch / JOB).exists():
            time.sleep(0.05)
        attempt = _Attempt(pickle.loads((scratch / JOB).read_bytes()), scratch / REPORTS)
        (scratch / JOB).unlink()
        _print_to(attempt.job.log)
        run = attempt.carry_out()
        if not attempt.job.code:
            _print_to(os.devnull)  # Windows cannot remove a log that is open
        attempt.report(run)


if __name__ == "__main__":
    main(Path(sys.argv[1]), psutil.Process(int(sys.argv[2])))
