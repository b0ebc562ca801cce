"""The report of a benchmark: which figures and tables a comparison becomes."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from matplotlib.figure import Figure

from ..benchmark.protocol import MODEL_FREE, PLANNING, UNDECLARED
from ..benchmark.results import with_interval
from ..views.card import spreadsheet
from ..views.scene import printable
from .comparison import Comparison
from .page import Picture, Report
from .plots import GREY, WIDTH, Line, figure, pen, wrapped
from .scores import latex, main_table, run_table, statistics, statistics_table
from .tables import table

_DASHES = {MODEL_FREE: "-", PLANNING: "--", UNDECLARED: "-."}
_AGGREGATES = {"iqm": "Interquartile mean", "mean": "Mean"}
_SCORE = "normalised score"


def benchmark_report(found: Comparison) -> Report:
    methods = found["methods"]
    pairs = [
        [p["method"], p["over"], with_interval(p, "probability")] for p in found["improvement"]
    ]
    settings = [[m["label"], m["learner"], m["settings"] or None] for m in methods]
    failed = [{"method": m["label"], **run} for m in found["unscored"] for run in m["failed"]]
    return Report(
        "Knucklebones benchmark",
        f"Protocol {found['protocol']}, after {' or '.join(map('{:,}'.format, found['budgets']))} "
        "moves. A run's score is the share of a random player's gap that it closes, and IQM is the "
        "interquartile mean. A task's column has the exact gap to perfect play, in points. "
        "Intervals are 95%, over seeds. CPU s is a run's mean time, on the machine that made it.",
        found["notes"],
        _with_notes(found),
        {
            "Scores": main_table(found),
            "Settings": [["method", "learner", "settings"], *settings],
            "Probability of improvement": [["method", "over", "probability"], *pairs],
            "Failed runs": table(failed),
            "Runs": run_table(found),
        },
        {
            "runs.csv": spreadsheet(run_table(found)),
            "statistics.csv": spreadsheet(statistics_table(found)),
            "statistics.json": json.dumps(found, allow_nan=False).encode(),
            "table.tex": latex(found).encode(errors="replace"),
        },
        f"knucklebones-env {found['version']}",
    )


def _lines(found: Comparison) -> Iterator[Line]:
    known = statistics(found)
    everyone: list[Mapping[str, Any]] = [*found["methods"], *found["references"]]
    for number, each in enumerate(everyone):
        data: dict[str, Any] = known[each["label"]]
        data |= {name: data[f"{name} at moves"][-1][1:] for name in _AGGREGATES}
        for pair in found["improvement"]:
            if pair["over"] == each["label"]:
                data[f"{pair['method']} wins"] = pair["probability"], pair["low"], pair["high"]
        if "gaps" in each:  # a reference, which is level
            data |= {task: (gap, None, None) for task, gap in each["gaps"].items()}
            yield Line(each["label"], data | {f"{n} at moves": data[n] for n in _AGGREGATES})
            continue
        data |= {t: [tuple(p.values()) for p in at["curve"]] for t, at in each["by_task"].items()}
        name = each["name"] + " (flat)" * bool(each["flat"])
        name += f" at {each['budget']:,} moves" * (each["budget"] != found["budget"])
        yield Line(name, data, pen(number, _DASHES[each["track"]], bold=not each["baseline"]))
    for number, run in enumerate(found["training_runs"], len(found["methods"])):
        curve = list(zip_longest(run["steps"], run["gaps"], [], []))
        yield Line(f"{run['label']}, by train", {run["task"]: curve}, pen(number, ":"))


def _with_notes(found: Comparison) -> Iterator[Picture]:
    """A figure goes into a paper by itself, so it carries the doubts about what it shows."""
    notes = [f"{m['label']} has no score." for m in found["unscored"]]
    notes += [f"{m['label']}: {note}" for m in found["methods"] for note in m["doubts"]]
    lines = [line for note in notes for line in textwrap.wrap(printable(f"Note: {note}"), 140)]
    for name, caption, drawn in _pictures(found) if found["methods"] else _blanks():
        if drawn and lines:
            drawn.suptitle("\n".join(lines), x=0.01, ha="left", size=6)
            drawn.set_figheight(drawn.get_figheight() + 0.1 * len(lines))
        yield name, caption, drawn


def _blanks() -> Iterator[Picture]:
    """Where no method has a score. They replace an earlier report's figures, which showed one."""
    for name in ("iqm", "curves", "gaps", "profiles", "improvement"):
        yield name, f"No {name} to draw.", Figure((WIDTH, 0.3))


def _pictures(found: Comparison) -> Iterator[Picture]:
    lines, tracks = list(_lines(found)), [method["track"] for method in found["methods"]]
    key = [
        Line(f"{t} track", {}, {"c": GREY, "ls": _DASHES[t], "lw": 1})
        for t in _DASHES
        if t in tracks
    ]

    named = zip(lines, tracks + ["no training"] * len(found["references"]), strict=False)
    rows = [line._replace(label=f"{line.label}, {track}") for line, track in named]
    least = min(bound or 0 for row in rows for name in _AGGREGATES for bound in row.data[name])
    axis = {"xlabel": _SCORE, "xlim": (least - 0.03, 1.03)}
    panels = {name: {"title": title, **axis} for name, title in _AGGREGATES.items()}
    panels["mean"]["yticklabels"] = []
    caption = "Final scores, where random play is 0 and perfect play 1, with 95% intervals."
    yield "iqm", caption, figure(sorted(rows, key=lambda row: -row.data["iqm"][0]), panels)

    axis = {"xscale": "log", "xlabel": "moves", "ylabel": _SCORE, "ylim": (None, 1)}
    panels = {f"{name} at moves": {"title": title, **axis} for name, title in _AGGREGATES.items()}
    caption = "Learning curves, with 95% intervals. Dotted levels are agents with no training."
    yield "curves", caption, figure(lines, panels, key)

    axis |= {"ylabel": "gap, in points", "ylim": (0, None)}
    caption = "The gap to perfect play: the mean over seeds, inside their range. Lower is better."
    yield "gaps", caption, figure(lines, {t: {"title": t, **axis} for t in found["tasks"]}, key)

    panels = {"share above": {"xlabel": _SCORE, "ylabel": "share of runs above it"}}
    caption = "Performance profiles. The 95% bands are too narrow where runs are few."
    yield "profiles", caption, figure(lines, panels, key)

    axis = {"xlabel": "chance of beating it", "xticks": (0, 0.5, 1), "xlim": (-0.03, 1.03)}
    labels = [method["label"] for method in found["methods"]]
    panels = {f"{label} wins": {"title": wrapped(label, 28), **axis} for label in labels}
    caption = "The chance that a run beats one of each other method's, on a task drawn at random."
    yield "improvement", caption, figure(lines, panels)
