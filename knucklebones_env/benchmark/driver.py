"""Takes one method through its tasks and seeds, and keeps each run as it ends."""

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
from .job import CarryOut, Job


@dataclass(frozen=True)
class Entry:
    """A method's learner for one task."""

    load: Callable[[], Learn]
    about: Provenance  # kept with each run
    edited_since: Callable[[Run], Iterator[str]]  # its parts that differ from those of a run
    code: tuple[UserCode, ...] = ()  # the user's, which `load` imports
    flat: bool | None = None


def complete(
    folder: Folder,
    entries: Mapping[str, Entry],
    seeds: Sequence[int],
    *,
    patience: float,
    carry_out: CarryOut,
    report: Advance,
) -> list[Run]:
    """Keep the finished runs among those asked for, and begin the others again from move 0.

    Gives them all, and these tasks' other failed runs, so that leaving a seed out hides no failure.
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
            entry, output = entries[task], folder.file(task, seed).with_suffix(".log").absolute()
            limits = folder.budget, folder.track, patience
            jobs.append(Job(entry.load, task, seed, *limits, output, entry.code, folder.protocol))

        shares, telling = dict.fromkeys(done, 1.0), threading.Lock()

        def moved(job: Job, steps: int) -> None:
            with telling:
                shares[job.task, job.seed] = steps / job.budget
                report(sum(shares.values()), len(wanted), f"{len(done)}/{len(wanted)} runs")

        if jobs:
            with closing(carry_out(jobs, moved)) as results:
                for job, run in results:
                    _keep(folder, job, run, entries[job.task])
                    done.add((job.task, job.seed))
                    moved(job, job.budget)
        runs = [run for run in folder.runs() if run["task"] in entries]
    return [run for run in runs if run["seed"] in seeds or run["status"] != FINISHED]


def _keep(folder: Folder, job: Job, found: Run, entry: Entry) -> None:
    """The worker's hashes win over the command's: they are of the code that ran."""
    code = entry.about.get("code", {}) | found.get("code", {})
    run: Run = {**found, **entry.about, "settings": folder.settings, "code": code}
    if "config" not in run and entry.code and entry.code[0].module in code:
        run["source"] = code[entry.code[0].module]
    folder.save(run)
    with suppress(OSError):
        job.folder.rmdir()  # if nothing was saved in it
    printed = job.log.exists() and job.log.stat().st_size > 0
    if not printed:
        job.log.unlink(missing_ok=True)
    if run["status"] != FINISHED:
        where = f" (see {job.log})" if printed else ""
        log.warning("%s, seed %s failed%s. %s", job.task, job.seed, where, run["error"])
