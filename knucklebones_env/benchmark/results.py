"""One method's figures, from its runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, TypedDict

import numpy as np

from ..views.scene import printable
from . import statistics
from .folder import FINISHED, Folder, Run
from .notes import edits_between, notes_on
from .protocol import UNDECLARED, Protocol


class Aggregate(TypedDict):
    """The interquartile mean and the mean of a method's scores, with their 95% intervals."""

    iqm: float | None
    low: float | None
    high: float | None
    mean: float | None
    mean_low: float | None
    mean_high: float | None


class FinalResult(TypedDict):
    """A finished run, at its last mark."""

    task: str
    seed: int
    steps: int
    gap: float
    low: float
    high: float
    exact: bool
    score: float
    seconds: float
    cpu_seconds: float
    searched: int | None


class Failure(TypedDict):
    task: str
    seed: int
    error: str


class Summary(TypedDict):
    """What `knucklebones benchmark --json` prints."""

    method: str
    track: str
    learner: str
    settings: dict[str, Any]
    flat: bool | None
    protocol: int
    budget: int
    runs: list[FinalResult]
    failed: list[Failure]
    unscored: str | None  # why the method has no aggregate
    aggregate: Aggregate
    notes: list[str]


class Results:
    def __init__(self, folder: Folder, runs: Sequence[Run] | None = None) -> None:
        """From `runs`, or else from all that the folder holds."""
        self.folder = folder
        runs = folder.runs() if runs is None else runs
        self.finished = [run for run in runs if run["status"] == FINISHED]
        self.failed = [run for run in runs if run["status"] != FINISHED]
        self.tasks = list(dict.fromkeys(run["task"] for run in self.finished))
        self.unscored = self._why_unscored()

    def _why_unscored(self) -> str | None:
        """Counting a failure as 0 would not do: that can beat a bad score, or be trimmed away."""
        if self.failed:
            first, count = self.failures()[0], len(self.failed) + len(self.finished)
            return (
                f"{len(self.failed)} of the {count} runs failed, such as "
                f"{first['task']}, seed {first['seed']}. {first['error']}"
            )
        if edited := edits_between(self.finished):
            return (
                f"The learner changed between runs ({', '.join(edited)[:300]}). "
                "Run it again in a new folder."
            )
        return None if self.finished else "It has no run."

    def failures(self) -> list[Failure]:
        return [
            {"task": run["task"], "seed": run["seed"], "error": run.get("error", "It did not end.")}
            for run in self.failed
        ]

    def gaps(self, task: str, mark: int | None = None) -> statistics.Numbers:
        """[seed]: at a mark, by default the last. NaN for a run that had no agent yet."""
        runs = [run for run in self.finished if run["task"] == task]
        by_mark = [{row["mark"]: row["gap"] for row in run["marks"]} for run in runs]
        return np.array([gaps.get(mark or self.folder.budget, np.nan) for gaps in by_mark], float)

    def scores(self, tasks: Sequence[str], mark: int | None = None) -> statistics.Scores:
        score = self.folder.protocol.score
        return [np.array([score(t, gap) for gap in self.gaps(t, mark)]) for t in tasks]

    def aggregate(self, tasks: Sequence[str], mark: int | None = None) -> Aggregate:
        scores = self.scores(tasks, mark)
        iqm = mean = statistics.Interval(None, None, None)
        if not self.unscored and not np.isnan(np.concatenate(scores)).any():
            iqm, mean = statistics.iqm(scores), statistics.mean(scores)
        return {
            "iqm": iqm.value,
            "low": iqm.low,
            "high": iqm.high,
            "mean": mean.value,
            "mean_low": mean.low,
            "mean_high": mean.high,
        }

    def summary(self) -> Summary:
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
            "failed": self.failures(),
            "unscored": self.unscored,
            "aggregate": self.aggregate(self.tasks),
            "notes": departures(folder.protocol, self.tasks, folder.budget)
            + self.warnings(self.tasks),
        }

    def warnings(self, tasks: Sequence[str]) -> list[str]:
        """What a reader must know before comparing this method's aggregate with another."""
        notes, wanted = [], self.folder.protocol.seeds
        seeds = {len(self.gaps(task)) for task in tasks}
        if 1 in seeds:
            notes.append("One seed gives no interval.")
        elif seeds and min(seeds) < wanted:
            notes.append(f"A task has {min(seeds)} seeds, and the protocol has {wanted}.")
            if (
                min(seeds) == 2 or min(seeds) * len(tasks) < 10
            ):  # a bootstrap stays within the runs' range
                notes.append("With so few runs, the scores' intervals are too narrow.")
        if len(seeds) > 1:
            notes.append("Tasks with more seeds weigh more in the interquartile mean.")
        if self.folder.track == UNDECLARED:
            notes.append("No track is declared: model-free or planning.")
        return notes + notes_on(self.folder, self.finished)


def with_interval(figures: Mapping[str, Any], key: str, prefix: str = "") -> str:
    low, high = figures[f"{prefix}low"], figures[f"{prefix}high"]
    return f"{figures[key]:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")


def summary_text(summary: Summary) -> str:
    """One method's runs, as `knucklebones benchmark` prints them."""
    track = summary["track"] + (", flat" if summary["flat"] else "")
    lines = [f"{summary['method']} ({track}), {summary['budget']:,} moves"]
    if summary["runs"]:
        lines.append(f"{'task':12} {'seeds':>5} {'gap':>6} {'score':>6} {'CPU s':>6}  gap by seed")
        for task in dict.fromkeys(run["task"] for run in summary["runs"]):
            runs = [run for run in summary["runs"] if run["task"] == task]
            each = " ".join(f"{run['gap']:.2f}" for run in runs)
            gap, score = fmean(r["gap"] for r in runs), fmean(r["score"] for r in runs)
            means = " " * 13 if summary["unscored"] else f"{gap:6.2f} {score:6.3f}"
            cpu = fmean(run["cpu_seconds"] for run in runs)
            lines.append(f"{task:12} {len(runs):5} {means} {cpu:6.0f}  {each}")
    if summary["unscored"]:
        lines.append(f"No score. {summary['unscored']}")
    else:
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


def _final(protocol: Protocol, run: Run) -> FinalResult:
    last = run["marks"][-1]
    return {
        "task": run["task"],
        "seed": run["seed"],
        "steps": last["steps"],
        "gap": last["gap"],
        "low": last["low"],
        "high": last["high"],
        "exact": True,  # a run is only ever measured by `protocol.answer_key`
        "score": protocol.score(run["task"], last["gap"]),
        "seconds": last["seconds"],
        "cpu_seconds": last["cpu_seconds"],
        "searched": run.get("searched"),
    }
