"""One method's figures, from its runs."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ..views.scene import printable
from . import statistics
from .folder import FINISHED, Folder, Run
from .notes import notes_on
from .protocol import UNDECLARED, Protocol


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
        score = self.folder.protocol.score
        return [np.array([score(t, gap) for gap in self.gaps(t, mark)]) for t in tasks]

    def aggregate(self, tasks: Sequence[str], mark: int | None = None) -> dict[str, float | None]:
        scores = self.scores(tasks, mark)
        known = scores and not np.isnan(np.concatenate(scores)).any()
        figures = (*statistics.iqm(scores), *statistics.mean(scores)) if known else [None] * 6
        keys = ("iqm", "low", "high", "mean", "mean_low", "mean_high")
        return dict(zip(keys, figures, strict=True))

    def summary(self) -> dict[str, Any]:
        """What `knucklebones benchmark --json` prints."""
        folder = self.folder
        return {
            "method": folder.method,
            "track": folder.track,
            "learner": folder.learner,
            "settings": dict(folder.settings),
            "flat": folder.flat,
            "protocol": folder.protocol.version,
            "budget": folder.budget,
            "runs": [_final(folder.protocol, run) for run in self.finished],
            "failed": [
                {"task": r["task"], "seed": r["seed"], "error": r.get("error", "It is unfinished.")}
                for r in self.failed
            ],
            "aggregate": self.aggregate(self.tasks),
            "notes": departures(folder.protocol, self.tasks, folder.budget)
            + self.warnings(self.tasks),
        }

    def warnings(self, tasks: Sequence[str]) -> list[str]:
        """What a reader must know before comparing this method's aggregate with another."""
        notes, wanted = [], self.folder.protocol.seeds
        runs = [run for run in self.finished if run["task"] in tasks]
        seeds = {len(self.gaps(task)) for task in tasks}
        if self.failed:
            notes.append(
                f"Runs that failed or are unfinished ({len(self.failed)}) are left out, which may "
                "flatter the method."
            )
        if 1 in seeds:
            notes.append("One seed gives no interval.")
        elif seeds and min(seeds) < wanted:
            notes.append(f"A task has {min(seeds)} seeds, and the protocol has {wanted}.")
            if min(seeds) == 2 or len(runs) < 10:  # a bootstrap stays within the runs' range
                notes.append("With so few runs, the scores' intervals are too narrow.")
        if len(seeds) > 1:
            notes.append("Tasks with more seeds weigh more in the interquartile mean.")
        if self.folder.track == UNDECLARED:
            notes.append("No track is declared: model-free or planning.")
        return notes + notes_on(self.folder, runs)


def with_interval(figures: dict[str, Any], key: str, prefix: str = "") -> str:
    low, high = figures[f"{prefix}low"], figures[f"{prefix}high"]
    return f"{figures[key]:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")


def summary_text(summary: dict[str, Any]) -> str:
    """One method's runs, as `knucklebones benchmark` prints them."""
    track = summary["track"] + (", flat" if summary["flat"] else "")
    lines = [f"{summary['method']} ({track}), {summary['budget']:,} moves"]
    if summary["runs"]:
        lines.append(f"{'task':12} {'seeds':>5} {'gap':>6} {'score':>6} {'CPU s':>6}  gap by seed")
        for task in dict.fromkeys(run["task"] for run in summary["runs"]):
            runs = [run for run in summary["runs"] if run["task"] == task]
            gap, score, cpu = (fmean(r[k] for r in runs) for k in ("gap", "score", "cpu_seconds"))
            each = " ".join(f"{run['gap']:.2f}" for run in runs)
            lines.append(f"{task:12} {len(runs):5} {gap:6.2f} {score:6.3f} {cpu:6.0f}  {each}")
        lines.append(f"Interquartile mean score: {with_interval(summary['aggregate'], 'iqm')}")
        lines.append(f"Mean score: {with_interval(summary['aggregate'], 'mean', 'mean_')}")
    return "\n".join(map(printable, lines + [f"Note: {note}" for note in summary["notes"]]))


def departures(protocol: Protocol, tasks: Sequence[str], budget: int) -> list[str]:
    """How a comparison differs from the protocol."""
    notes = []
    if tasks and set(tasks) != set(protocol.suite):
        part = "the small subset" if set(tasks) == set(protocol.small) else ", ".join(tasks)
        notes.append(f"Aggregates cover {part}, which is not the protocol's suite.")
    if budget != protocol.budget:
        notes.append(f"The budget is {budget:,} moves, and the protocol's is {protocol.budget:,}.")
    return notes


def _final(protocol: Protocol, run: Run) -> dict[str, Any]:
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
