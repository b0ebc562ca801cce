"""A method's normalised scores and their aggregates, from its stored runs."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import TypedDict

import numpy as np

from ..views.scene import printable
from . import statistics
from .folder import FINISHED, Folder, Run
from .notes import edits_between, notes_on
from .protocol import UNDECLARED, Protocol


class Aggregate(TypedDict):
    """The interquartile mean and the mean of a method's scores, with 95% bootstrap intervals.

    All are None if the method has no score. The bounds are None if any task has just one seed.
    """

    iqm: float | None
    low: float | None
    high: float | None
    mean: float | None
    mean_low: float | None
    mean_high: float | None


class FinalResult(TypedDict):
    """A finished run, at its last mark. `gap`, `low` and `high` are in points."""

    task: str
    seed: int
    steps: int
    gap: float
    low: float
    high: float
    exact: bool
    score: float  # normalised: 0 for random play, and 1 for perfect
    seconds: float
    cpu_seconds: float
    searched: int | None  # moves tried in look-ahead


class Failure(TypedDict):
    """A run that failed, or never ended."""

    task: str
    seed: int
    error: str


class Summary(TypedDict):
    """What `knucklebones benchmark --json` prints of one method."""

    method: str
    track: str
    learner: str
    settings: dict[str, object]
    flat: bool | None
    protocol: int
    budget: int
    runs: list[FinalResult]
    failed: list[Failure]
    unscored: str | None  # why the method has no aggregate
    aggregate: Aggregate
    notes: list[str]


class Results:
    """A method's gaps and scores over `runs`, which are by default all that `folder` holds."""

    def __init__(self, folder: Folder, runs: Sequence[Run] | None = None) -> None:
        self.folder = folder
        runs = folder.runs() if runs is None else runs
        self.finished = [run for run in runs if run["status"] == FINISHED]
        self.failed = [run for run in runs if run["status"] != FINISHED]
        self.tasks = list(dict.fromkeys(run["task"] for run in self.finished))
        self.unscored = self._why_unscored()

    def _why_unscored(self) -> str | None:
        """Why the method gets no aggregate, or None if it gets one.

        One failure is enough. Scoring it 0 would not do: that can beat a run that is worse than
        random, and the interquartile mean can trim it away.
        """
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
        """[seed]: gaps in points at a mark, by default the last. NaN if a run had no agent yet."""
        runs = [run for run in self.finished if run["task"] == task]
        by_mark = [{row["mark"]: row["gap"] for row in run["marks"]} for run in runs]
        return np.array([gaps.get(mark or self.folder.budget, np.nan) for gaps in by_mark], float)

    def scores(self, tasks: Sequence[str], mark: int | None = None) -> statistics.Scores:
        """[task][seed]: the normalised scores of `gaps`."""
        score = self.folder.protocol.score
        return [np.array([score(t, gap) for gap in self.gaps(t, mark)]) for t in tasks]

    def aggregate(self, tasks: Sequence[str], mark: int | None = None) -> Aggregate:
        """The IQM and the mean over `tasks` at a mark, or all None if any run lacks that mark."""
        scores = self.scores(tasks, mark)
        if self.unscored or np.isnan(np.concatenate(scores)).any():
            return Aggregate(
                iqm=None, low=None, high=None, mean=None, mean_low=None, mean_high=None
            )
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
            "runs": [_final_result(folder.protocol, run) for run in self.finished],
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
            # A bootstrap's interval never reaches beyond the range of the runs.
            if min(seeds) == 2 or min(seeds) * len(tasks) < 10:
                notes.append("With so few runs, the scores' intervals are too narrow.")
        if len(seeds) > 1:
            notes.append("Tasks with more seeds weigh more in the interquartile mean.")
        if self.folder.track == UNDECLARED:
            notes.append("No track is declared: model-free or planning.")
        return notes + notes_on(self.folder, self.finished)


def with_interval(value: float | None, low: float | None, high: float | None) -> str:
    """Such as `0.883 [0.877, 0.887]`, or the value alone if it has no bounds."""
    return f"{value:.3f}" + ("" if low is None else f" [{low:.3f}, {high:.3f}]")


def aggregate_texts(aggregate: Aggregate) -> tuple[str, str]:
    """The IQM and the mean of a method that has a score, each with its interval."""
    return (
        with_interval(aggregate["iqm"], aggregate["low"], aggregate["high"]),
        with_interval(aggregate["mean"], aggregate["mean_low"], aggregate["mean_high"]),
    )


def summary_text(summary: Summary) -> str:
    """One method's runs, as `knucklebones benchmark` prints them."""
    track = summary["track"] + (", flat" if summary["flat"] else "")
    lines = [f"{summary['method']} ({track}), {summary['budget']:,} moves"]
    if summary["runs"]:
        lines.append(f"{'task':12} {'seeds':>5} {'gap':>6} {'score':>6} {'CPU s':>6}  gap by seed")
        for task in dict.fromkeys(run["task"] for run in summary["runs"]):
            runs = [run for run in summary["runs"] if run["task"] == task]
            by_seed = " ".join(f"{run['gap']:.2f}" for run in runs)
            gap, score = fmean(r["gap"] for r in runs), fmean(r["score"] for r in runs)
            means = " " * 13 if summary["unscored"] else f"{gap:6.2f} {score:6.3f}"
            cpu = fmean(run["cpu_seconds"] for run in runs)
            lines.append(f"{task:12} {len(runs):5} {means} {cpu:6.0f}  {by_seed}")
    if summary["unscored"]:
        lines.append(f"No score. {summary['unscored']}")
    else:
        iqm, mean = aggregate_texts(summary["aggregate"])
        lines += [f"Interquartile mean score: {iqm}", f"Mean score: {mean}"]
    return "\n".join(map(printable, lines + [f"Note: {note}" for note in summary["notes"]]))


def departures(protocol: Protocol, tasks: Sequence[str], budget: int) -> list[str]:
    """Notes on how these tasks and this budget depart from the protocol's."""
    notes = []
    if tasks and set(tasks) != set(protocol.suite):
        part = "the small subset" if set(tasks) == set(protocol.small) else ", ".join(tasks)
        notes.append(f"Aggregates cover {part}, which is not the protocol's suite.")
    if budget != protocol.budget:
        notes.append(f"The budget is {budget:,} moves, and the protocol's is {protocol.budget:,}.")
    return notes


def _final_result(protocol: Protocol, run: Run) -> FinalResult:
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
