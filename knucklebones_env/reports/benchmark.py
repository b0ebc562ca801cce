"""The report of a benchmark: which figures and tables a comparison becomes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ..benchmark.protocol import MODEL_FREE, PLANNING, UNDECLARED
from ..benchmark.results import with_interval
from . import plots
from .comparison import Comparison
from .page import Picture, Report
from .plots import Series
from .scores import csv_files, latex, main_table, run_rows

_LINES = {MODEL_FREE: "-", PLANNING: "--", UNDECLARED: "-."}
_AGGREGATES = {
    "Interquartile mean": ("iqm", "low", "high"),
    "Mean": ("mean", "mean_low", "mean_high"),
}
_SCORE = "normalised score"


def benchmark_report(found: Comparison) -> Report:
    methods = found["methods"]
    settings = [[m["label"], m["learner"], m["settings"] or ""] for m in methods]
    pairs = [
        [p["method"], p["over"], with_interval(p, "probability")] for p in found["improvement"]
    ]
    failed = [[m["label"], *run.values()] for m in methods for run in m["failed"]]
    return Report(
        "Knucklebones benchmark",
        f"Protocol {found['protocol']}, after {' or '.join(map('{:,}'.format, found['budgets']))} "
        "moves. A run's score is the share of a random player's gap that it closes, and IQM is the "
        "interquartile mean. A task's column has the exact gap to perfect play, in points. "
        "Intervals are 95%, over seeds. CPU s is a run's mean time, on the machine that made it.",
        found["notes"],
        _pictures(found),
        {
            "Scores": main_table(found),
            "Settings": [["method", "learner", "settings"], *settings],
            "Probability of improvement": [["method", "over", "probability"], *pairs],
            "Left out": [["method", "task", "seed", "cause"], *failed],
            "Runs": run_rows(found),
        },
        {
            **csv_files(found),
            "statistics.json": json.dumps(found, allow_nan=False).encode(),
            "table.tex": latex(found).encode(),
        },
        f"knucklebones-env {found['version']}",
    )


def _pictures(found: Comparison) -> Iterator[Picture]:
    lines = {}
    for number, method in enumerate(found["methods"]):
        remarks = ["flat"] if method["flat"] else []
        remarks += [f"{method['budget']:,} moves"] if method["budget"] != found["budget"] else []
        name = method["name"] + (f" ({', '.join(remarks)})" if remarks else "")
        style = plots.pen(number, _LINES[method["track"]], bold=not method["baseline"])
        lines[method["label"]] = Series(name, style)
    tracks = dict.fromkeys(method["track"] for method in found["methods"])
    key = [*lines.values()]
    key += [Series(f"{t} track", {"color": plots.GREY, "ls": _LINES[t], "lw": 1}) for t in tracks]
    yield _aggregates(found, lines)
    yield _curves(found, lines, key)
    yield _profiles(found, lines, key)
    yield _improvement(found, lines)


def _at(line: Series, points: list[dict[str, Any]], *keys: str) -> Series:
    return line._replace(points=[[point.get(key) for key in keys] for point in points])


def _reference(name: str) -> Series:
    return Series(name, {"color": plots.GREY, "marker": "|"})


def _aggregates(found: Comparison, lines: dict[str, Series]) -> Picture:
    rows = [(lines[m["label"]], m["track"], m["aggregate"]) for m in found["methods"]]
    rows += [(_reference(each["label"]), "no training", each) for each in found["references"]]
    rows.sort(key=lambda row: -row[2]["iqm"])
    named = [line._replace(label=f"{line.label}, {track}") for line, track, _ in rows]
    figure, panels = plots.grid(2, plots.rows_height(named))
    for axes, (title, keys) in zip(panels, _AGGREGATES.items(), strict=True):
        series = [_at(line, [row[2]], "", *keys) for line, row in zip(named, rows, strict=True)]
        plots.intervals(axes, series, title=title, xlabel=_SCORE)
        axes.label_outer()
    panels[1].sharex(panels[0])
    panels[0].update_datalim([(1, 0), *panels[1].dataLim.get_points()])
    panels[0].autoscale(axis="x")
    caption = "Final scores, where random play is 0 and perfect play 1, with 95% intervals."
    return "iqm", caption, figure


def _curves(found: Comparison, lines: dict[str, Series], key: list[Series]) -> Picture:
    methods, references, tasks = found["methods"], found["references"], found["tasks"]
    trained = [
        (run, Series(f"{run['label']}, by train", plots.pen(number, ":")))
        for number, run in enumerate(found["training_runs"], len(methods))
    ]
    figure, panels = plots.grid(2 + len(tasks), 2, 3, key + [line for _, line in trained])
    moves: dict[str, Any] = {"xscale": "log", "xlabel": "moves"}
    for axes, (title, keys) in zip(panels, _AGGREGATES.items(), strict=False):
        series = [_at(lines[m["label"]], m["curve"], "mark", *keys) for m in methods]
        levels = {each["label"]: each[keys[0]] for each in references}
        plots.curves(axes, series, levels, title=f"{title} score", **moves)
    for axes, task in zip(panels[2:], tasks, strict=True):
        series = [
            _at(lines[m["label"]], m["by_task"][task]["curve"], "mark", "gap", "least", "most")
            for m in methods
            if task in m["by_task"]
        ]
        series += [
            line._replace(points=plots.over_seeds([[*zip(run["steps"], run["gaps"], strict=True)]]))
            for run, line in trained
            if run["task"] == task
        ]
        levels = {each["label"]: each["gaps"][task] for each in references}
        plots.curves(axes, series, levels, title=f"Gap on {task}", **moves, ylim=(0, None))
    caption = (
        "Learning curves. Scores have 95% intervals. A gap, in points, is the mean over seeds "
        "inside their range, and lower is better. Dotted levels are agents with no training."
    )
    return "curves", caption, figure


def _profiles(found: Comparison, lines: dict[str, Series], key: list[Series]) -> Picture:
    series = []
    for method in found["methods"]:
        label, style, _ = lines[method["label"]]
        parts = [part or [None] * len(found["thresholds"]) for part in method["profile"].values()]
        points = [*zip(found["thresholds"], *parts, strict=True)]
        series.append(Series(label, style | {"markevery": (len(series) * 2, 25)}, points))
    figure, (axes,) = plots.grid(1, 3, key=key)
    plots.curves(axes, series, xlabel=_SCORE, ylabel="share of runs above it", ylim=(-0.02, 1.02))
    caption = "Performance profiles. The 95% bands are too narrow where runs are few."
    return "profiles", caption, figure


def _improvement(found: Comparison, lines: dict[str, Series]) -> Picture:
    rivals: dict[str, list[Series]] = {}
    for pair in found["improvement"]:
        line = lines.get(pair["over"]) or _reference(pair["over"])
        rivals.setdefault(pair["method"], []).append(_at(line, [pair], "", *list(pair)[2:]))
    figure, panels = plots.grid(len(rivals), max(map(plots.rows_height, rivals.values())))
    for axes, (label, series) in zip(panels, rivals.items(), strict=True):
        title = plots.wrapped(lines[label].label, 28)
        plots.intervals(
            axes, series, title=title, xlabel="chance of beating it", xlim=(-0.03, 1.03)
        )
        axes.axvline(0.5, color=plots.GREY, linestyle=":", lw=0.8)
    caption = "The chance that a run beats one of each other method's, on a task drawn at random."
    return "improvement", caption, figure
