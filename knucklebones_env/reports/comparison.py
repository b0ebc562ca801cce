"""Gathers what a benchmark report shows, as plain data. It needs no table and plays no game."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..benchmark import protocol, statistics
from ..benchmark.baselines import shipped_baselines
from ..benchmark.folder import Folder
from ..benchmark.results import Results, departures
from ..errors import InputError
from ..networks.export import Export
from ..runs import read_metrics

MAX_METHODS = 20
_THRESHOLDS = np.linspace(-0.25, 1, 251)


def compare(folders: Sequence[Folder], training_runs: Sequence[Path] = ()) -> dict[str, Any]:
    """Methods beside the shipped baselines and the references, on the tasks that all have.

    `training_runs` are folders of `knucklebones train`. They join the curves, and no aggregate.
    """
    methods, notes = _given(folders)
    budget = folders[0].budget
    shown = [t for t in protocol.TASKS if any(t in each.tasks for each in methods.values())]
    tasks = [task for task in shown if all(task in each.tasks for each in methods.values())]
    if not tasks:
        raise InputError("These methods have no finished task in common. Report each by itself.")
    notes += departures(tasks, budget)
    baselines = _baselines(folders, tasks, notes)
    everyone = methods | baselines
    for label, results in everyone.items():
        notes += [f"{label}: {note}" for note in results.warnings(tasks)]

    gaps = protocol.reference_gaps()
    fixed = {n: np.array([protocol.score(t, gaps[n][t]) for t in tasks]) for n in gaps}
    rivals: dict[str, Any] = {label: each.scores(tasks) for label, each in everyone.items()} | fixed
    return {
        "protocol": protocol.VERSION,
        "version": __version__,
        "budget": budget,
        "tasks": shown,
        "aggregated": tasks,
        "thresholds": _THRESHOLDS.round(3).tolist(),
        "methods": [
            {"label": label, "baseline": label in baselines, **_figures(results, shown, tasks)}
            for label, results in everyone.items()
        ],
        "references": [
            {
                "label": name,
                "gaps": {task: gaps[name][task] for task in shown},
                "iqm": statistics.iqm(list(scores[:, None])).value,
            }
            for name, scores in fixed.items()
        ],
        "improvement": [
            {"method": label, "over": other}
            | _named("probability", statistics.improvement(rivals[label], rival))
            for place, label in enumerate(methods)
            for other, rival in list(rivals.items())[place + 1 :]
        ],
        "training_runs": _training_curves(training_runs, shown, notes),
        "notes": notes,
    }


def _given(folders: Sequence[Folder]) -> tuple[dict[str, Results], list[str]]:
    """The methods that have a finished run, each under a label that nothing else has."""
    if len(folders) > MAX_METHODS:
        raise InputError(f"A report takes {MAX_METHODS} methods, not {len(folders)}. Name fewer.")
    names = Counter([*protocol.REFERENCES, *(folder.method for folder in folders)])
    methods, notes = {}, []
    for folder in folders:
        if folder.budget != folders[0].budget:
            raise InputError(
                f"{folders[0].path} has a budget of {folders[0].budget:,} moves, and "
                f"{folder.path} has {folder.budget:,}. Make one report for each budget."
            )
        label = folder.method if names[folder.method] == 1 else f"{folder.method} in {folder.path}"
        if (results := Results(folder)).finished:
            methods[label] = results
        else:
            notes.append(f"{label} has no finished run.")
    if not methods:
        raise InputError(f"{folders[0].path} has no finished run. Run its benchmark to the end.")
    return methods, notes


def _baselines(given: Sequence[Folder], tasks: list[str], notes: list[str]) -> dict[str, Results]:
    named, found, unfit = {folder.path.resolve() for folder in given}, {}, []
    for folder in shipped_baselines():
        results = Results(folder)
        if folder.budget != given[0].budget or not set(tasks) <= set(results.tasks):
            unfit.append(folder.method)
        elif folder.path.resolve() not in named:
            found[f"{folder.method} (baseline)"] = results
    if unfit:
        notes.append(f"Baselines with no runs of these tasks and budget: {', '.join(unfit)}.")
    return found


def _figures(results: Results, shown: list[str], tasks: list[str]) -> dict[str, Any]:
    marks, own = protocol.marks(results.folder.budget), [t for t in shown if t in results.tasks]
    summary = results.summary()

    def curve(task: str) -> list[dict[str, Any]]:
        known = [(mark, results.gaps(task, mark)) for mark in marks]
        return [
            {"mark": mark, "gap": gaps.mean(), "least": gaps.min(), "most": gaps.max()}
            for mark, gaps in known
            if not np.isnan(gaps).any()
        ]

    return {
        "track": results.folder.track,
        "aggregate": results.aggregate(tasks),
        "curve": [{"mark": mark, **results.aggregate(tasks, mark)} for mark in marks],
        "profile": _named("share", statistics.profile(results.scores(tasks), _THRESHOLDS)),
        "by_task": {
            task: _named("gap", statistics.task_mean(results.gaps(task)))
            | {"score": float(results.scores([task])[0].mean()), "curve": curve(task)}
            for task in own
        },
        "runs": [run for run in summary["runs"] if run["task"] in shown],
        "failed": summary["failed"],
    }


def _named(name: str, interval: statistics.Interval) -> dict[str, Any]:
    return dict(zip((name, "low", "high"), interval, strict=True))


def _training_curves(runs: Sequence[Path], tasks: list[str], notes: list[str]) -> list[Any]:
    by_rules, curves = {protocol.task_rules(task): task for task in tasks}, []
    for run in runs:
        task = by_rules.get(Export.load(run).rules)
        rows = [r for r in read_metrics(run) if r.get("judge_exact") and r["steps"] and "gap" in r]
        if task and rows:
            steps, gaps = ([row[key] for row in rows] for key in ("steps", "gap"))
            curves.append({"label": run.resolve().name, "task": task, "steps": steps, "gaps": gaps})
        else:
            notes.append(f"The run {run} logged no exact gap on these tasks, and is not drawn.")
    return curves
