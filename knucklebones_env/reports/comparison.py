"""Compares benchmark methods: all that their report shows, as plain data.

It reads stored runs alone, so it needs no solved table and plays no game. Gaps are in points,
scores are normalised, and each `low` and `high` bound a 95% interval, or are None with one seed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from math import inf
from pathlib import Path
from statistics import fmean
from typing import TypedDict

import numpy as np

from .. import __version__
from ..benchmark import statistics
from ..benchmark.baselines import shipped_baselines
from ..benchmark.folder import Folder
from ..benchmark.notes import notes_on
from ..benchmark.protocol import MODEL_FREE, PLANNING, Protocol
from ..benchmark.results import Aggregate, Failure, FinalResult, Results, departures
from ..errors import InputError, require_choice
from ..networks.export import Export
from ..runs import read_metrics
from .folders import labels

_BASELINE_SUFFIX = " (baseline)"
_THRESHOLDS = np.linspace(-0.25, 1, 251)


class MarkAggregate(Aggregate):
    """A point of a method's learning curve."""

    mark: int  # in moves


class Profile(TypedDict):
    """A performance profile. Each list has an entry for each of the comparison's `thresholds`."""

    share: list[float]  # of runs whose score is above it
    low: list[float] | None
    high: list[float] | None


class MarkGap(TypedDict):
    """One task's gap at a mark: the mean over seeds, and their range."""

    mark: int
    gap: float
    least: float
    most: float


class TaskResult(TypedDict):
    """One task's final gap and score, as means over seeds. The gap has Student's interval."""

    gap: float
    low: float | None
    high: float | None
    score: float
    curve: list[MarkGap]  # without the marks at which some run had no agent yet


class Method(TypedDict):
    """A method that has a score."""

    label: str  # unique in the report
    name: str  # as tables and legends show it
    baseline: bool  # whether the report added it, from the shipped study
    track: str
    learner: str
    settings: dict[str, object]
    flat: bool | None
    budget: int
    seeds: int  # the fewest on any aggregated task
    cpu_seconds: float  # a run's mean
    aggregate: Aggregate
    curve: list[MarkAggregate]
    profile: Profile
    by_task: dict[str, TaskResult]
    runs: list[FinalResult]
    doubts: list[str]  # the notes on its runs


class Unscored(TypedDict):
    """A method that has no score, such as one with a failed run."""

    label: str
    track: str
    reason: str
    failed: list[Failure]


class Reference(TypedDict):
    """An agent that learns nothing."""

    label: str
    gaps: dict[str, float]  # by task
    iqm: float
    mean: float


class Improvement(TypedDict):
    """The probability that a run of `method` beats one of `over`, on a task drawn at random."""

    method: str
    over: str
    probability: float
    low: float | None
    high: float | None


class TrainingCurve(TypedDict):
    """The exact gaps that a run of `knucklebones train` logged, under one task's rules."""

    label: str
    task: str
    steps: list[float]
    gaps: list[float]


class Comparison(TypedDict):
    """What a benchmark's report-statistics.json holds."""

    protocol: int
    version: str
    budget: int  # the commonest
    budgets: list[int]
    tasks: list[str]  # that any method has
    aggregated: list[str]  # that all have
    thresholds: list[float]  # the scores at which the profiles are taken
    methods: list[Method]
    unscored: list[Unscored]
    references: list[Reference]
    improvement: list[Improvement]  # each pair once, with one of the user's methods first
    training_runs: list[TrainingCurve]
    notes: list[str]


def compare(
    folders: Sequence[Folder], training_runs: Sequence[Path] = (), baselines: Sequence[str] = ()
) -> Comparison:
    """Compare methods with each other, the shipped baselines and the reference agents.

    Aggregates cover the tasks that all the methods in `folders` have.

    `training_runs` are folders of `knucklebones train`. They join the curves, and no aggregate.
    `baselines` has names, tracks, `flat`, `all` or `none`. By default they are those whose budget
    is no larger than the largest of `folders`.
    """
    given, protocol = _label_methods(folders), folders[0].protocol
    methods = {label: each for label, each in given.items() if not each.unscored}
    unscored: list[Unscored] = [
        {"label": label, "track": each.folder.track, "reason": why, "failed": each.failures()}
        for label, each in given.items()
        if (why := each.unscored)
    ]
    notes = [f"{each['label']} has no score. {each['reason']}" for each in unscored]
    attempted = {run["task"] for each in given.values() for run in each.finished + each.failed}
    if not attempted:
        raise InputError(f"{folders[0].path} has no run. Run its benchmark to the end.")
    covered = [set(each.tasks) for each in methods.values()] or [attempted]
    shown = [task for task in protocol.tasks if task in set.union(*covered)]
    tasks = [task for task in shown if task in set.intersection(*covered)]
    if not tasks:
        raise InputError("These methods have no finished task in common. Report each by itself.")
    notes += dict.fromkeys(n for each in folders for n in departures(protocol, tasks, each.budget))
    with_baselines = methods | _choose_baselines(folders, baselines, tasks, notes)
    budgets = {label: each.folder.budget for label, each in with_baselines.items()}
    counts = Counter(budgets.values() or [folders[0].budget])
    if len(counts) > 1:
        notes.append("Budgets differ. Each method's score is at the end of its own.")
    for label, results in with_baselines.items():
        notes += [f"{label}: {note}" for note in results.warnings(tasks)]

    gaps = protocol.reference_gaps()
    reference_scores = {n: np.array([protocol.score(t, gaps[n][t]) for t in tasks]) for n in gaps}
    method_scores = {label: each.scores(tasks) for label, each in with_baselines.items()}
    rivals: list[tuple[str, statistics.Scores | statistics.Numbers]] = [*method_scores.items()]
    rivals += reference_scores.items()
    return {
        "protocol": protocol.version,
        "version": __version__,
        "budget": counts.most_common(1)[0][0],
        "budgets": sorted(counts),
        "tasks": shown,
        "aggregated": tasks,
        "thresholds": _THRESHOLDS.round(3).tolist(),
        "methods": [
            _summarise(label, each, methods, shown, tasks) for label, each in with_baselines.items()
        ],
        "unscored": unscored,
        "references": [
            {
                "label": name,
                "gaps": {task: gaps[name][task] for task in shown},
                "iqm": statistics.iqm(list(scores[:, None])).value,
                "mean": scores.mean(),
            }
            for name, scores in reference_scores.items()
        ],
        "improvement": [
            _improvement(label, other, statistics.improvement(method_scores[label], rival))
            for index, label in enumerate(methods)
            for other, rival in rivals[index + 1 :]
            if other in reference_scores or budgets[other] == budgets[label]
        ],
        "training_runs": _training_curves(protocol, training_runs, shown, notes),
        "notes": notes,
    }


def _label_methods(folders: Sequence[Folder]) -> dict[str, Results]:
    """Each folder's results, under a label that no other method or reference has."""
    first = folders[0]
    for folder in folders:
        if folder.protocol != first.protocol:
            raise InputError(f"{first.path} and {folder.path} differ in protocol. Report each.")
    entries = [(f.method, f.settings | {"moves": f.budget}, f.path) for f in folders]
    like_a_baseline = [f.method for f in folders if _BASELINE_SUFFIX in f.method]
    taken = [*first.protocol.references, *like_a_baseline]
    return dict(zip(labels(entries, taken), map(Results, folders), strict=True))


def _choose_baselines(
    given: Sequence[Folder], choices: Sequence[str], tasks: list[str], notes: list[str]
) -> dict[str, Results]:
    """The baselines that `choices` names and that have all of `tasks`, by label.

    One that is itself among `given` is skipped. Those that do not fit are named in `notes`.
    """
    every = shipped_baselines()
    within_budget = [folder for folder in every if folder.budget <= folder.protocol.budget]
    groups = {folder.method: [folder] for folder in every}
    groups |= {
        track: [f for f in within_budget if f.track == track] for track in (MODEL_FREE, PLANNING)
    }
    groups |= {"flat": [f for f in within_budget if f.flat], "all": every, "none": []}
    words = " ".join(choices).lower().replace(",", " ").split()
    for word in words:
        require_choice("baseline", word, groups)
    max_budget = inf if words else max(folder.budget for folder in given)
    given_paths, chosen, unfit = {folder.path.resolve() for folder in given}, {}, []
    for folder in dict.fromkeys(f for word in words or ["all"] for f in groups[word]):
        results = Results(folder)
        fits = folder.protocol == given[0].protocol and set(tasks) <= set(results.tasks)
        if fits and folder.budget <= max_budget and folder.path.resolve() not in given_paths:
            chosen[folder.method + _BASELINE_SUFFIX] = results
        elif folder.path.resolve() not in given_paths and (words or folder in within_budget):
            unfit.append(folder.method)
    if unfit:
        notes.append(f"Baselines with no runs of these tasks and budget: {', '.join(unfit)}.")
    return chosen


def _summarise(
    label: str, results: Results, given: Collection[str], shown: list[str], tasks: list[str]
) -> Method:
    """One method's entry. It lists the tasks in `shown`, and aggregates over `tasks`."""
    folder = results.folder
    marks = folder.protocol.marks(folder.budget)

    def task_result(task: str) -> TaskResult:
        gap, low, high = statistics.task_mean(results.gaps(task))
        score = float(results.scores([task])[0].mean())
        curve = [
            MarkGap(mark=mark, gap=gaps.mean(), least=gaps.min(), most=gaps.max())
            for mark in marks
            if not np.isnan(gaps := results.gaps(task, mark)).any()
        ]
        return {"gap": gap, "low": low, "high": high, "score": score, "curve": curve}

    profile = statistics.profile(results.scores(tasks), _THRESHOLDS)
    runs = [run for run in results.summary()["runs"] if run["task"] in shown]
    return {
        "label": label,
        "name": label if label in given or folder.method in given else folder.method,
        "baseline": label not in given,
        "track": folder.track,
        "learner": folder.learner,
        "settings": folder.settings,
        "flat": folder.flat,
        "budget": folder.budget,
        "seeds": min(len(results.gaps(task)) for task in tasks),
        "cpu_seconds": fmean(run["cpu_seconds"] for run in runs if run["task"] in tasks),
        "aggregate": results.aggregate(tasks),
        "curve": [{"mark": mark, **results.aggregate(tasks, mark)} for mark in marks],
        "profile": {"share": profile.value, "low": profile.low, "high": profile.high},
        "by_task": {task: task_result(task) for task in shown if task in results.tasks},
        "runs": runs,
        "doubts": notes_on(folder, results.finished),
    }


def _improvement(method: str, over: str, interval: statistics.Interval[float]) -> Improvement:
    probability, low, high = interval
    return {"method": method, "over": over, "probability": probability, "low": low, "high": high}


def _training_curves(
    protocol: Protocol, runs: Sequence[Path], tasks: list[str], notes: list[str]
) -> list[TrainingCurve]:
    by_rules, curves = {protocol.rules(task): task for task in tasks}, list[TrainingCurve]()
    for run in runs:
        task = by_rules.get(Export.load(run).rules)
        rows = [r for r in read_metrics(run) if r.get("judge_exact") and r["steps"] and "gap" in r]
        if task and rows:
            steps, gaps = ([row[key] for row in rows] for key in ("steps", "gap"))
            curves.append({"label": run.resolve().name, "task": task, "steps": steps, "gaps": gaps})
        else:
            notes.append(f"The run {run} logged no exact gap on these tasks, and is not drawn.")
    return curves
