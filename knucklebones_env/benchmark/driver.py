"""Runs one method on all its tasks and seeds, and saves each run as it ends."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from ..errors import log
from ..files import exclusive
from ..progress import Advance
from ..user_code import UserCode
from .folder import FINISHED, Folder, Provenance, Run
from .harness import Learn
from .job import Job, JobExecutor


@dataclass(frozen=True)
class TaskLearner:
    """A method's learner for one task, and what is known of it before it runs."""

    load: Callable[[], Learn]  # called in the worker process
    about: Provenance  # stored with each run
    edited_since: Callable[[Run], Iterator[str]]  # its modules or config, if changed since a run
    code: tuple[UserCode, ...] = ()  # the user's, which `load` imports
    flat: bool | None = None


def run_benchmark(
    folder: Folder,
    entries: Mapping[str, TaskLearner],
    seeds: Sequence[int],
    *,
    patience: float,
    executor: JobExecutor,
    report: Advance,
) -> list[Run]:
    """Fill `folder` with a run for each task of `entries` and each seed. Finished runs are kept.

    Any other run starts again from move 0. `executor` executes them, locally or on a cluster, and
    one fails after `patience` seconds with no progress.

    Returns the runs that were asked for, and these tasks' failed runs with any other seed, so that
    leaving a seed out hides no failure.
    """
    refusal = f"Another benchmark is writing {folder.path}. Wait for it, or choose another --out."
    with exclusive(folder.path / ".lock", refusal):
        finished, first = folder.finished_runs(), next(iter(entries.values()))
        folder.refuse_edits(
            part for run in finished for part in entries.get(run["task"], first).edited_since(run)
        )
        wanted = [(task, seed) for seed in seeds for task in entries]
        done = {(run["task"], run["seed"]) for run in finished}.intersection(wanted)
        if done:
            log.warning("%s of the %s runs are already finished.", len(done), len(wanted))
        jobs = []
        for task, seed in (key for key in wanted if key not in done):
            entry, log_file = entries[task], folder.file(task, seed).with_suffix(".log").absolute()
            limits = folder.budget, folder.track, patience
            jobs.append(Job(entry.load, task, seed, *limits, log_file, entry.code, folder.protocol))

        fractions, progress_lock = dict.fromkeys(done, 1.0), threading.Lock()

        def on_progress(job: Job, steps: int) -> None:
            with progress_lock:
                fractions[job.task, job.seed] = steps / job.budget
                report(sum(fractions.values()), len(wanted), f"{len(done)}/{len(wanted)} runs")

        if jobs:
            with closing(executor(jobs, on_progress)) as results:
                for job, run in results:
                    _save(folder, job, run, entries[job.task])
                    done.add((job.task, job.seed))
                    on_progress(job, job.budget)
        runs = [run for run in folder.runs() if run["task"] in entries]
    return [run for run in runs if run["seed"] in seeds or run["status"] != FINISHED]


def _save(folder: Folder, job: Job, result: Run, entry: TaskLearner) -> None:
    """Store a worker's `result` with its provenance, and remove its folder and log if empty.

    Where both processes hashed a module, the worker's hash wins: it is of the code that ran.
    """
    code = entry.about.get("code", {}) | result.get("code", {})
    run: Run = {**result, **entry.about, "settings": folder.settings, "code": code}
    if "config" not in run and entry.code and entry.code[0].module in code:
        run["source"] = code[entry.code[0].module]
    folder.save(run)
    with suppress(OSError):
        job.folder.rmdir()  # if nothing was saved in it
    has_log = job.log.exists() and job.log.stat().st_size > 0
    if not has_log:
        job.log.unlink(missing_ok=True)
    if run["status"] != FINISHED:
        where = f" (see {job.log})" if has_log else ""
        log.warning("%s, seed %s failed%s. %s", job.task, job.seed, where, run["error"])
