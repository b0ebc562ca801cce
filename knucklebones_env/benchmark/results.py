"""One method's figures, from its runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import protocol, statistics
from .folder import FINISHED, Folder, Run


class Results:
    def __init__(self, folder: Folder, runs: Sequence[Run] | None = None) -> None:
        """From `runs`, or else from all that the folder holds."""
        self.folder = folder
        runs = folder.runs() if runs is None else runs
        self.finished = [run for run in runs if run["status"] == FINISHED]
        self.failed = [run for run in runs if run["status"] != FINISHED]
        self.tasks = list(dict.fromkeys(run["task"] for run in self.finished))

    def gaps(self, task: str, mark: int | None = None) -> statistics.Numbers:
        """[seed]: at a mark, by default the last. NaN for a run that had no agent yet."""
        runs = [run for run in self.finished if run["task"] == task]
        by_mark = [{row["mark"]: row["gap"] for row in run["marks"]} for run in runs]
        return np.array([gaps.get(mark or self.folder.budget, np.nan) for gaps in by_mark], float)

    def scores(self, tasks: Sequence[str], mark: int | None = None) -> statistics.Scores:
        return [np.array([protocol.score(t, gap) for gap in self.gaps(t, mark)]) for t in tasks]

    def aggregate(self, tasks: Sequence[str], mark: int | None = None) -> dict[str, float | None]:
        scores = self.scores(tasks, mark)
        known = scores and not np.isnan(np.concatenate(scores)).any()
        figures = statistics.iqm(scores) if known else (None, None, None)
        return dict(zip(("iqm", "low", "high"), figures, strict=True))

    def summary(self) -> dict[str, Any]:
        """What `knucklebones benchmark --json` prints."""
        folder = self.folder
        return {
            "method": folder.method,
            "track": folder.track,
            "protocol": protocol.VERSION,
            "budget": folder.budget,
            "runs": [_final(run) for run in self.finished],
            "failed": [
                {"task": r["task"], "seed": r["seed"], "error": r.get("error", "It is unfinished.")}
                for r in self.failed
            ],
            "aggregate": self.aggregate(self.tasks),
            "notes": departures(self.tasks, folder.budget) + self.warnings(self.tasks),
        }

    def warnings(self, tasks: Sequence[str]) -> list[str]:
        """What a reader must know before comparing this method's aggregate with another."""
        notes, budget = [], self.folder.budget
        runs = [run for run in self.finished if run["task"] in tasks]
        seeds = {len(self.gaps(task)) for task in tasks}
        if self.failed:
            notes.append(
                f"Runs that failed or are unfinished ({len(self.failed)}) are left out, which may "
                "flatter the method."
            )
        if 1 in seeds:
            notes.append("One seed gives no interval, so low and high span the whole scale.")
        elif seeds and min(seeds) < protocol.SEEDS:
            notes.append(f"A task has {min(seeds)} seeds, and the protocol has {protocol.SEEDS}.")
        if len(seeds) > 1:
            notes.append("Tasks with more seeds weigh more in the interquartile mean.")
        if (most := max((run["marks"][-1]["steps"] for run in runs), default=0)) > budget:
            notes.append(f"A run was measured after {most:,} moves, which is past the budget.")
        if len({(r["task"], str(r.get("source"))) for r in runs}) > len(tasks):
            notes.append("The learner's code or config changed between the seeds of a task.")
        if self.folder.track == protocol.UNDECLARED:
            notes.append("No track is declared: model-free or planning.")
        return notes


def departures(tasks: Sequence[str], budget: int) -> list[str]:
    """How a comparison differs from the protocol."""
    notes = []
    if tasks and set(tasks) != set(protocol.SUITE):
        part = "the quick subset" if set(tasks) == set(protocol.QUICK) else ", ".join(tasks)
        notes.append(f"Aggregates cover {part}, which is not the protocol's suite.")
    if budget != protocol.BUDGET:
        notes.append(f"The budget is {budget:,} moves, and the protocol's is {protocol.BUDGET:,}.")
    return notes


def _final(run: Run) -> dict[str, Any]:
    last = run["marks"][-1]
    return {
        "task": run["task"],
        "seed": run["seed"],
        **{key: last[key] for key in ("steps", "gap", "low", "high")},
        "exact": True,  # a run is only ever measured by `protocol.answer_key`
        "score": protocol.score(run["task"], last["gap"]),
        "seconds": last["seconds"],
        "cpu_seconds": last["cpu_seconds"],
        "searched": run.get("searched"),
    }
