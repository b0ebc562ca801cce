"""Gathers what a benchmark report shows, as plain data. It needs no table and plays no game."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from .. import __version__
from ..benchmark import statistics
from ..benchmark.baselines import longer_baselines, shipped_baselines
from ..benchmark.folder import Folder
from ..benchmark.protocol import MODEL_FREE, PLANNING, Protocol
from ..benchmark.results import Results, departures
from ..errors import InputError, require_choice
from ..networks.export import Export
from ..runs import read_metrics
from .folders import labels

Comparison = dict[str, Any]  # as statistics.json holds it
_SHIPPED = " (baseline)"
_THRESHOLDS = np.linspace(-0.25, 1, 251)


def compare(
    folders: Sequence[Folder], training_runs: Sequence[Path] = (), baselines: Sequence[str] = ()
) -> Comparison:
    """Methods beside the shipped baselines and the references, on the tasks that all have.

    `training_runs` are folders of `knucklebones train`. They join the curves, and no aggregate.
    `baselines` has names, tracks, `flat`, `all` or `none`. By default they are those whose budget
    is no larger than the largest of `folders`.
    """
    notes: list[str] = []
    methods, protocol = _given(folders, notes), folders[0].protocol
    shown = [t for t in protocol.tasks if any(t in each.tasks for each in methods.values())]
    tasks = [task for task in shown if all(task in each.tasks for each in methods.values())]
    if not tasks:
        raise InputError("These methods have no finished task in common. Report each by itself.")
    given = [each.folder.budget for each in methods.values()]
    notes += dict.fromkeys(note for budget in given for note in departures(protocol, tasks, budget))
    everyone = methods | _baselines(folders, baselines, tasks, notes)
    budgets = {label: each.folder.budget for label, each in everyone.items()}
    if len(set(budgets.values())) > 1:
        notes.append("Budgets differ. Each method's score is at the end of its own.")
    for label, results in everyone.items():
        notes += [f"{label}: {note}" for note in results.warnings(tasks)]

    gaps = protocol.reference_gaps()
    fixed = {n: np.array([protocol.score(t, gaps[n][t]) for t in tasks]) for n in gaps}
    rivals: dict[str, Any] = {label: each.scores(tasks) for label, each in everyone.items()} | fixed
    return {
        "protocol": protocol.version,
        "version": __version__,
        "budget": Counter(budgets.values()).most_common(1)[0][0],
        "budgets": sorted(set(budgets.values())),
        "tasks": shown,
        "aggregated": tasks,
        "thresholds": _THRESHOLDS.round(3).tolist(),
        "methods": [
            {
                "label": label,
                "name": label if {label, each.folder.method} & {*methods} else each.folder.method,
                "baseline": label not in methods,
                **_figures(each, shown, tasks),
            }
            for label, each in everyone.items()
        ],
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


def _given(folders: Sequence[Folder], notes: list[str]) -> dict[str, Results]:
    """The methods that have a finished run, by label."""
    first, methods = folders[0], {}
    entries = [(f.method, f.settings | {"moves": f.budget}, f.path) for f in folders]
    taken = [*first.protocol.references, *(f.method for f in folders if _SHIPPED in f.method)]
    for label, folder in zip(labels(entries, taken), folders, strict=True):
        if folder.protocol != first.protocol:
            raise InputError(f"{first.path} and {folder.path} differ in protocol. Report each.")
        if (results := Results(folder)).finished:
            methods[label] = results
        else:
            notes.append(f"{label} has no finished run.")
    if not methods:
        raise InputError(f"{first.path} has no finished run. Run its benchmark to the end.")
    return methods


def _baselines(
    given: Sequence[Folder], choices: Sequence[str], tasks: list[str], notes: list[str]
) -> dict[str, Results]:
    usual, longer = shipped_baselines(), longer_baselines()
    known = {folder.method: [folder] for folder in usual + longer}
    known |= {track: [f for f in usual if f.track == track] for track in (MODEL_FREE, PLANNING)}
    known |= {"flat": [f for f in usual if f.flat], "all": usual + longer, "none": []}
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


def _figures(results: Results, shown: list[str], tasks: list[str]) -> dict[str, Any]:
    summary, marks = results.summary(), results.folder.protocol.marks(results.folder.budget)

    def curve(task: str) -> list[dict[str, Any]]:
        known = [(mark, results.gaps(task, mark)) for mark in marks]
        return [
            {"mark": mark, "gap": gaps.mean(), "least": gaps.min(), "most": gaps.max()}
            for mark, gaps in known
            if not np.isnan(gaps).any()
        ]

    runs = [run for run in summary["runs"] if run["task"] in shown]
    return {
        **{key: summary[key] for key in ("track", "learner", "settings", "flat", "budget")},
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
        "failed": summary["failed"],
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
