"""Gathers what a benchmark report shows, as plain data. It needs no table and plays no game."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any, TypedDict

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

_SHIPPED = " (baseline)"
_THRESHOLDS = np.linspace(-0.25, 1, 251)


class Method(TypedDict):
    """A method that has a score. Each dict of figures has a `low` and a `high`, at 95%."""

    label: str  # unique in the report
    name: str
    baseline: bool
    track: str
    learner: str
    settings: dict[str, Any]
    flat: bool | None
    budget: int
    seeds: int
    cpu_seconds: float
    aggregate: Aggregate
    curve: list[dict[str, Any]]  # the aggregate at each `mark`
    profile: dict[str, Any]  # the `share` of runs above each threshold
    by_task: dict[str, dict[str, Any]]  # the mean `gap`, its `score` and its `curve`
    runs: list[FinalResult]
    doubts: list[str]  # the notes on its runs


class Unscored(TypedDict):
    label: str
    track: str
    reason: str
    failed: list[Failure]


class Reference(TypedDict):
    """An agent that learns nothing."""

    label: str
    gaps: dict[str, float]
    iqm: float
    mean: float


class Comparison(TypedDict):
    """What statistics.json holds."""

    protocol: int
    version: str
    budget: int  # the commonest
    budgets: list[int]
    tasks: list[str]  # that any method has
    aggregated: list[str]  # that all have
    thresholds: list[float]
    methods: list[Method]
    unscored: list[Unscored]
    references: list[Reference]
    improvement: list[dict[str, Any]]  # the `probability` that a `method` wins `over` another
    training_runs: list[dict[str, Any]]  # a `label`, a `task`, and its `steps` and `gaps`
    notes: list[str]


def compare(
    folders: Sequence[Folder], training_runs: Sequence[Path] = (), baselines: Sequence[str] = ()
) -> Comparison:
    """Methods beside the shipped baselines and the references, on the tasks that all have.

    `training_runs` are folders of `knucklebones train`. They join the curves, and no aggregate.
    `baselines` has names, tracks, `flat`, `all` or `none`. By default they are those whose budget
    is no larger than the largest of `folders`.
    """
    given, protocol = _given(folders), folders[0].protocol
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
    everyone = methods | _baselines(folders, baselines, tasks, notes)
    budgets = {label: each.folder.budget for label, each in everyone.items()}
    counts = Counter(budgets.values() or [folders[0].budget])
    if len(counts) > 1:
        notes.append("Budgets differ. Each method's score is at the end of its own.")
    for label, results in everyone.items():
        notes += [f"{label}: {note}" for note in results.warnings(tasks)]

    gaps = protocol.reference_gaps()
    fixed = {n: np.array([protocol.score(t, gaps[n][t]) for t in tasks]) for n in gaps}
    rivals: dict[str, Any] = {label: each.scores(tasks) for label, each in everyone.items()} | fixed
    return {
        "protocol": protocol.version,
        "version": __version__,
        "budget": counts.most_common(1)[0][0],
        "budgets": sorted(counts),
        "tasks": shown,
        "aggregated": tasks,
        "thresholds": _THRESHOLDS.round(3).tolist(),
        "methods": [
            _method(label, each, methods, shown, tasks) for label, each in everyone.items()
        ],
        "unscored": unscored,
        "references": [
            {
                "label": name,
                "gaps": {task: gaps[name][task] for task in shown},
                "iqm": statistics.iqm(list(scores[:, None])).value,
                "mean": scores.mean(),
            }
            for name, scores in fixed.items()
        ],
        "improvement": [
            {"method": label, "over": other}
            | _named("probability", statistics.improvement(rivals[label], rival))
            for place, label in enumerate(methods)
            for other, rival in list(rivals.items())[place + 1 :]
            if other in fixed or budgets[other] == budgets[label]
        ],
        "training_runs": _training_curves(protocol, training_runs, shown, notes),
        "notes": notes,
    }


def _given(folders: Sequence[Folder]) -> dict[str, Results]:
    """By label."""
    first = folders[0]
    for folder in folders:
        if folder.protocol != first.protocol:
            raise InputError(f"{first.path} and {folder.path} differ in protocol. Report each.")
    entries = [(f.method, f.settings | {"moves": f.budget}, f.path) for f in folders]
    taken = [*first.protocol.references, *(f.method for f in folders if _SHIPPED in f.method)]
    return dict(zip(labels(entries, taken), map(Results, folders), strict=True))


def _baselines(
    given: Sequence[Folder], choices: Sequence[str], tasks: list[str], notes: list[str]
) -> dict[str, Results]:
    every = shipped_baselines()
    usual = [folder for folder in every if folder.budget <= folder.protocol.budget]
    known = {folder.method: [folder] for folder in every}
    known |= {track: [f for f in usual if f.track == track] for track in (MODEL_FREE, PLANNING)}
    known |= {"flat": [f for f in usual if f.flat], "all": every, "none": []}
    words = " ".join(choices).lower().replace(",", " ").split()
    for word in words:
        require_choice("baseline", word, known)
    most = inf if words else max(folder.budget for folder in given)
    named, found, unfit = {folder.path.resolve() for folder in given}, {}, []
    for folder in dict.fromkeys(f for word in words or ["all"] for f in known[word]):
        results = Results(folder)
        fits = folder.protocol == given[0].protocol and set(tasks) <= set(results.tasks)
        if fits and folder.budget <= most and folder.path.resolve() not in named:
            found[folder.method + _SHIPPED] = results
        elif folder.path.resolve() not in named and (words or folder in usual):
            unfit.append(folder.method)
    if unfit:
        notes.append(f"Baselines with no runs of these tasks and budget: {', '.join(unfit)}.")
    return found


def _method(
    label: str, results: Results, given: Collection[str], shown: list[str], tasks: list[str]
) -> Method:
    folder = results.folder
    marks = folder.protocol.marks(folder.budget)

    def curve(task: str) -> list[dict[str, Any]]:
        known = [(mark, results.gaps(task, mark)) for mark in marks]
        return [
            {"mark": mark, "gap": gaps.mean(), "least": gaps.min(), "most": gaps.max()}
            for mark, gaps in known
            if not np.isnan(gaps).any()
        ]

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
        "profile": _named("share", statistics.profile(results.scores(tasks), _THRESHOLDS)),
        "by_task": {
            task: _named("gap", statistics.task_mean(results.gaps(task)))
            | {"score": float(results.scores([task])[0].mean()), "curve": curve(task)}
            for task in shown
            if task in results.tasks
        },
        "runs": runs,
        "doubts": notes_on(folder, results.finished),
    }


def _named(name: str, interval: statistics.Interval) -> dict[str, Any]:
    return dict(zip((name, "low", "high"), interval, strict=True))


def _training_curves(
    protocol: Protocol, runs: Sequence[Path], tasks: list[str], notes: list[str]
) -> list[Any]:
    by_rules, curves = {protocol.rules(task): task for task in tasks}, []
    for run in runs:
        task = by_rules.get(Export.load(run).rules)
        rows = [r for r in read_metrics(run) if r.get("judge_exact") and r["steps"] and "gap" in r]
        if task and rows:
            steps, gaps = ([row[key] for row in rows] for key in ("steps", "gap"))
            curves.append({"label": run.resolve().name, "task": task, "steps": steps, "gaps": gaps})
        else:
            notes.append(f"The run {run} logged no exact gap on these tasks, and is not drawn.")
    return curves
