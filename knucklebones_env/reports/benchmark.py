"""Lays out a benchmark's report: the figures, tables and files that a `Comparison` becomes."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator

from matplotlib.figure import Figure

from ..benchmark.protocol import MODEL_FREE, PLANNING, UNDECLARED
from ..benchmark.results import with_interval
from ..views.card import spreadsheet
from ..views.scene import printable
from .comparison import Comparison
from .page import Picture, Report
from .plots import GREY, WIDTH, Estimate, Panels, Series, figure, line_style, wrapped
from .scores import latex, learning_curves, main_table, profile_curve, run_table, statistics_table
from .tables import Point, table

_DASHES = {MODEL_FREE: "-", PLANNING: "--", UNDECLARED: "-."}
_AGGREGATES = {"iqm": "Interquartile mean", "mean": "Mean"}
_SCORE_LABEL = "normalised score"


def benchmark_report(comparison: Comparison) -> Report:
    methods = comparison["methods"]
    pairs = [
        [p["method"], p["over"], with_interval(p["probability"], p["low"], p["high"])]
        for p in comparison["improvement"]
    ]
    settings = [[m["label"], m["learner"], m["settings"] or None] for m in methods]
    failed = [{"method": m["label"], **run} for m in comparison["unscored"] for run in m["failed"]]
    budgets = " or ".join(f"{budget:,}" for budget in comparison["budgets"])
    return Report(
        "Knucklebones benchmark",
        f"Protocol {comparison['protocol']}, after {budgets} "
        "moves. A run's score is the share of a random player's gap that it closes, and IQM is the "
        "interquartile mean. A task's column has the exact gap to perfect play, in points. "
        "Intervals are 95%, over seeds. CPU s is a run's mean time, on the machine that made it.",
        comparison["notes"],
        _pictures_with_notes(comparison),
        {
            "Scores": main_table(comparison),
            "Settings": [["method", "learner", "settings"], *settings],
            "Probability of improvement": [["method", "over", "probability"], *pairs],
            "Failed runs": table(failed),
            "Runs": run_table(comparison),
        },
        {
            "runs.csv": spreadsheet(run_table(comparison)),
            "statistics.csv": spreadsheet(statistics_table(comparison)),
            "statistics.json": json.dumps(comparison, allow_nan=False).encode(),
            "table.tex": latex(comparison).encode(errors="replace"),
        },
        f"knucklebones-env {comparison['version']}",
    )


def _series(comparison: Comparison) -> Iterator[Series]:
    """The methods, then the reference agents, and then any training runs."""

    def beaten_by(label: str) -> dict[str, Estimate]:
        pairs = (pair for pair in comparison["improvement"] if pair["over"] == label)
        return {f"{p['method']} wins": (p["probability"], p["low"], p["high"]) for p in pairs}

    for number, method in enumerate(comparison["methods"]):
        curves, estimates = learning_curves(method), beaten_by(method["label"])
        for name in _AGGREGATES:
            _, final, low, high = curves[f"{name} at moves"][-1]
            assert final is not None  # every finished run has the last mark
            estimates[name] = final, low, high
        curves["share above"] = profile_curve(method, comparison["thresholds"])
        for task, result in method["by_task"].items():
            curves[task] = [(p["mark"], p["gap"], p["least"], p["most"]) for p in result["curve"]]
        label = method["name"] + " (flat)" * bool(method["flat"])
        label += f" at {method['budget']:,} moves" * (method["budget"] != comparison["budget"])
        style = line_style(number, _DASHES[method["track"]], bold=not method["baseline"])
        yield Series(label, curves, estimates, style)
    for reference in comparison["references"]:
        levels = {"iqm": reference["iqm"], "mean": reference["mean"]}
        levels |= {f"{name} at moves": levels[name] for name in _AGGREGATES} | reference["gaps"]
        estimates = {name: (level, None, None) for name, level in levels.items()}
        yield Series(reference["label"], estimates=estimates | beaten_by(reference["label"]))
    for number, run in enumerate(comparison["training_runs"], len(comparison["methods"])):
        points = zip(run["steps"], run["gaps"], strict=True)
        curve: list[Point] = [(steps, gap, None, None) for steps, gap in points]
        style = line_style(number, ":")
        yield Series(f"{run['label']}, by train", {run["task"]: curve}, style=style)


def _pictures_with_notes(comparison: Comparison) -> Iterator[Picture]:
    """A figure may go into a paper by itself, so each carries the caveats on what it shows."""
    notes = [f"{m['label']} has no score." for m in comparison["unscored"]]
    notes += [f"{m['label']}: {note}" for m in comparison["methods"] for note in m["doubts"]]
    lines = [line for note in notes for line in textwrap.wrap(printable(f"Note: {note}"), 140)]
    for name, caption, fig in _pictures(comparison) if comparison["methods"] else _blank_pictures():
        if fig and lines:
            fig.suptitle("\n".join(lines), x=0.01, ha="left", size=6)
            fig.set_figheight(fig.get_figheight() + 0.1 * len(lines))
        yield name, caption, fig


def _blank_pictures() -> Iterator[Picture]:
    """For a report in which no method has a score: they overwrite an earlier one's figures."""
    for name in ("iqm", "curves", "gaps", "profiles", "improvement"):
        yield name, f"No {name} to draw.", Figure((WIDTH, 0.3))


def _pictures(comparison: Comparison) -> Iterator[Picture]:
    series = list(_series(comparison))
    tracks = [method["track"] for method in comparison["methods"]]
    track_legend = [
        Series(f"{t} track", style={"c": GREY, "ls": _DASHES[t], "lw": 1})
        for t in _DASHES
        if t in tracks
    ]

    kinds = tracks + ["no training"] * len(comparison["references"])  # training runs get no row
    rows = [s._replace(label=f"{s.label}, {kind}") for s, kind in zip(series, kinds, strict=False)]
    rows.sort(key=lambda row: -row.estimates["iqm"][0])
    lowest = min(x or 0 for row in rows for name in _AGGREGATES for x in row.estimates[name])
    axis: dict[str, object] = {"xlabel": _SCORE_LABEL, "xlim": (lowest - 0.03, 1.03)}
    panels: Panels = {name: {"title": title, **axis} for name, title in _AGGREGATES.items()}
    panels["mean"]["yticklabels"] = []
    caption = "Final scores, where random play is 0 and perfect play 1, with 95% intervals."
    yield "iqm", caption, figure(rows, panels)

    axis = {"xscale": "log", "xlabel": "moves", "ylabel": _SCORE_LABEL, "ylim": (None, 1)}
    panels = {f"{name} at moves": {"title": title, **axis} for name, title in _AGGREGATES.items()}
    caption = "Learning curves, with 95% intervals. Dotted levels are agents with no training."
    yield "curves", caption, figure(series, panels, track_legend)

    axis |= {"ylabel": "gap, in points", "ylim": (0, None)}
    caption = "The gap to perfect play: the mean over seeds, inside their range. Lower is better."
    panels = {task: {"title": task, **axis} for task in comparison["tasks"]}
    yield "gaps", caption, figure(series, panels, track_legend)

    panels = {"share above": {"xlabel": _SCORE_LABEL, "ylabel": "share of runs above it"}}
    caption = "Performance profiles. The 95% bands are too narrow where runs are few."
    yield "profiles", caption, figure(series, panels, track_legend)

    axis = {"xlabel": "chance of beating it", "xticks": (0, 0.5, 1), "xlim": (-0.03, 1.03)}
    labels = [method["label"] for method in comparison["methods"]]
    panels = {f"{label} wins": {"title": wrapped(label, 28), **axis} for label in labels}
    caption = "The chance that a run beats one of each other method's, on a task drawn at random."
    yield "improvement", caption, figure(series, panels)
