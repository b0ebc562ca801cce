"""Takes one method through its tasks and seeds, and keeps each run as it ends."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ..files import exclusive
from .folder import FINISHED, Folder, Run
from .harness import Learn
from .workers import CarryOut, Job

Report = Callable[[float, float, str], None]  # runs done, runs in all, and a remark
_log = logging.getLogger("knucklebones_env")


@dataclass(frozen=True)
class Entry:
    """A method's learner for one task."""

    load: Callable[[], Learn]
    about: Mapping[str, Any]  # kept with each run. `source` is a hash of the code or config


def complete(
    folder: Folder,
    entries: Mapping[str, Entry],
    seeds: Sequence[int],
    *,
    patience: float,
    carry_out: CarryOut,
    report: Report,
) -> list[Run]:
    """Every run asked for. Finished ones are kept, and the others begin again from move 0."""
    refusal = f"Another benchmark is writing {folder.path}. Wait for it, or choose another --out."
    with exclusive(folder.path / ".lock", refusal):
        runs = {(task, seed): folder.run(task, seed) for seed in seeds for task in entries}
        kept = {key: run for key, run in runs.items() if run and run["status"] == FINISHED}
        _tell_of(kept, len(runs), entries)
        jobs = []
        for task, seed in (key for key in runs if key not in kept):
            log = folder.file(task, seed).with_suffix(".log").absolute()
            settings = folder.budget, folder.track, patience
            jobs.append(Job(entries[task].load, task, seed, *settings, log))

        shares, telling = dict.fromkeys(kept, 1.0), threading.Lock()

        def moved(job: Job, steps: int) -> None:
            with telling:
                shares[job.task, job.seed] = steps / job.budget
                report(sum(shares.values()), len(runs), f"{len(kept)}/{len(runs)} runs")

        if jobs:
            with closing(carry_out(jobs, moved)) as results:
                for job, run in results:
                    kept[job.task, job.seed] = _keep(folder, job, run | {**entries[job.task].about})
                    moved(job, job.budget)
    return [kept[task, seed] for task in entries for seed in seeds]


def _tell_of(kept: dict[tuple[str, int], Run], total: int, entries: Mapping[str, Entry]) -> None:
    if kept:
        _log.warning("%s of the %s runs are already finished.", len(kept), total)
    if any(run.get("source") != entries[task].about["source"] for (task, _), run in kept.items()):
        _log.warning(
            "The learner has changed since some of them were made. They are kept as they are: "
            "to measure the new one, choose another --out."
        )


def _keep(folder: Folder, job: Job, run: Run) -> Run:
    folder.save(run)
    printed = job.log.exists() and job.log.stat().st_size > 0
    if not printed:
        job.log.unlink(missing_ok=True)
    if run["status"] != FINISHED:
        where = f" (see {job.log})" if printed else ""
        _log.warning("%s, seed %s failed%s. %s", job.task, job.seed, where, run["error"])
    return run
