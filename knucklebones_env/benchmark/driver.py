"""Takes one method through its tasks and seeds, and keeps each run as it ends."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from ..errors import log
from ..files import exclusive
from ..progress import Advance
from ..user_code import UserCode
from .folder import FINISHED, Folder, Run
from .harness import Learn
from .job import CarryOut, Job

CHANGED = (
    "The learner has changed since some of these runs were made. They are kept as they are: to "
    "measure the new one, choose another --out."
)


@dataclass(frozen=True)
class Entry:
    """A method's learner for one task."""

    load: Callable[[], Learn]
    about: Mapping[str, Any]  # kept with each run. `source` is a hash of the code or config
    code: tuple[UserCode, ...] = ()  # the user's, which `load` imports
    flat: bool | None = None

    def made(self, run: Run) -> bool:
        """Whether this is the version that made `run`, as far as the hashes tell."""
        then, now = run.get("code", {}), self.about["code"]
        same = all(then[part] == now[part] for part in then.keys() & now.keys())
        return same and run.get("source") == self.about["source"]


def complete(
    folder: Folder,
    entries: Mapping[str, Entry],
    seeds: Sequence[int],
    *,
    patience: float,
    carry_out: CarryOut,
    report: Advance,
) -> list[Run]:
    """Every run asked for. Finished ones are kept, and the others begin again from move 0."""
    refusal = f"Another benchmark is writing {folder.path}. Wait for it, or choose another --out."
    with exclusive(folder.path / ".lock", refusal):
        runs = {(task, seed): folder.run(task, seed) for seed in seeds for task in entries}
        kept = {key: run for key, run in runs.items() if run and run["status"] == FINISHED}
        if kept:
            log.warning("%s of the %s runs are already finished.", len(kept), len(runs))
        if not all(entries[task].made(run) for (task, _), run in kept.items()):
            log.warning(CHANGED)
        jobs = []
        for task, seed in (key for key in runs if key not in kept):
            entry, output = entries[task], folder.file(task, seed).with_suffix(".log").absolute()
            limits = folder.budget, folder.track, patience
            jobs.append(Job(entry.load, task, seed, *limits, output, entry.code, folder.protocol))

        shares, telling = dict.fromkeys(kept, 1.0), threading.Lock()

        def moved(job: Job, steps: int) -> None:
            with telling:
                shares[job.task, job.seed] = steps / job.budget
                report(sum(shares.values()), len(runs), f"{len(kept)}/{len(runs)} runs")

        if jobs:
            with closing(carry_out(jobs, moved)) as results:
                for job, run in results:
                    kept[job.task, job.seed] = _keep(folder, job, run, entries[job.task])
                    moved(job, job.budget)
    return [kept[task, seed] for task in entries for seed in seeds]


def _keep(folder: Folder, job: Job, found: Run, entry: Entry) -> Run:
    """The worker's hashes win over the command's: they are of the code that ran."""
    about, code = entry.about, found.get("code", {})
    run = found | {**about, "settings": folder.settings, "code": about["code"] | code}
    run["notes"] = [*about.get("notes", []), *found.get("notes", [])]
    if "config" not in about and entry.code:
        run["source"] = code.get(entry.code[0].module, about["source"])
    folder.save(run)
    with suppress(OSError):
        job.folder.rmdir()  # if nothing was saved in it
    printed = job.log.exists() and job.log.stat().st_size > 0
    if not printed:
        job.log.unlink(missing_ok=True)
    if run["status"] != FINISHED:
        where = f" (see {job.log})" if printed else ""
        log.warning("%s, seed %s failed%s. %s", job.task, job.seed, where, run["error"])
    return run
