"""The pictures of a benchmark report, as PNG bytes."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from .benchmark_tables import Comparison
from .run_plots import COLOURS, GREYS, STYLE, png, short_name

_COLUMNS = 4
_SCORE = "normalised score (random play 0, perfect play 1)"


def benchmark_plots(comparison: Comparison) -> dict[str, bytes]:
    drawings = {
        "iqm": _aggregates,
        "profiles": _profiles,
        "improvement": _improvement,
        "curves": _curves,
    }
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return {f"{name}.png": png(draw(comparison)) for name, draw in drawings.items()}


def _coloured(comparison: Comparison) -> Iterator[tuple[dict[str, Any], str]]:
    return zip(comparison["methods"], cycle(COLOURS))


def _references(comparison: Comparison) -> Iterator[tuple[dict[str, Any], str]]:
    return zip(comparison["references"], cycle(GREYS))


def _label(method: dict[str, Any]) -> str:
    return f"{short_name(method['label'])}, {method['track']}"


def _legend(figure: Figure, lines: dict[str, Any]) -> None:
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=min(3, len(lines)))


def _bars(rows: list[tuple[str, dict[str, Any], str]], key: str, title: str) -> tuple[Figure, Axes]:
    """A mark for each figure, on a bar for its interval if it has one."""
    figure = Figure((9, 1.3 + 0.36 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for y, (_, figures, colour) in enumerate(rows):
        if "low" in figures:
            axes.barh(y, figures["high"] - figures["low"], 0.6, figures["low"], color=colour)
        axes.vlines(figures[key], y - 0.3, y + 0.3, color="black")
    axes.set_yticks(range(len(rows)), [label for label, _, _ in rows])
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
    axes.set_title(title)
    return figure, axes


def _aggregates(comparison: Comparison) -> Figure:
    rows = [(_label(m), m["aggregate"], colour) for m, colour in _coloured(comparison)]
    rows += [(f"{r['label']}, no training", r, grey) for r, grey in _references(comparison)]
    figure, axes = _bars(rows, "iqm", f"Interquartile mean after {comparison['budget']:,} moves")
    axes.set_xlim(axes.get_xlim()[0] - 0.02, 1.02)
    axes.set_xlabel(_SCORE)
    return figure


def _improvement(comparison: Comparison) -> Figure:
    colours = {method["label"]: colour for method, colour in _coloured(comparison)}
    rows = [
        (f"{short_name(p['method'])} over {short_name(p['over'])}", p, colours[p["method"]])
        for p in comparison["improvement"]
    ]
    figure, axes = _bars(rows, "probability", "Probability of improvement")
    axes.axvline(0.5, color=GREYS[1], linestyle="--", linewidth=0.8)
    axes.set_xlim(-0.02, 1.02)
    return figure


def _profiles(comparison: Comparison) -> Figure:
    figure = Figure((9, 4.8), layout="constrained")
    axes, lines, thresholds = figure.subplots(), {}, comparison["thresholds"]
    for method, colour in _coloured(comparison):
        profile = method["profile"]
        axes.fill_between(
            thresholds, profile["low"], profile["high"], color=colour, alpha=0.2, lw=0
        )
        (lines[_label(method)],) = axes.plot(thresholds, profile["share"], color=colour)
    axes.set(title="Share of runs above each score", xlabel=_SCORE, ylim=(-0.02, 1.02))
    _legend(figure, lines)
    return figure


def _curves(comparison: Comparison) -> Figure:
    tasks = comparison["tasks"]
    panels = len(tasks) + 1
    rows = -(-panels // _COLUMNS)
    figure = Figure((11, 1.2 + 3 * rows), layout="constrained")
    overall, *others = (
        figure.add_subplot(rows, min(panels, _COLUMNS), number + 1) for number in range(panels)
    )
    lines = {}
    for method, colour in _coloured(comparison):
        lines[_label(method)] = _band(overall, method["curve"], ("iqm", "low", "high"), colour)
        for axes, task in zip(others, tasks, strict=True):
            curve = method["by_task"].get(task, {}).get("curve", [])
            _band(axes, curve, ("gap", "least", "most"), colour)
    for each, grey in _references(comparison):
        style: dict[str, Any] = {"color": grey, "linestyle": "--", "linewidth": 1, "zorder": 0}
        lines[each["label"]] = overall.axhline(each["iqm"], **style)
        for axes, task in zip(others, tasks, strict=True):
            axes.axhline(each["gaps"][task], **style)
    for run, colour in zip(comparison["training_runs"], cycle(COLOURS[::-1])):
        axes, label = others[tasks.index(run["task"])], f"{short_name(run['label'])}, by train"
        (lines[label],) = axes.plot(run["steps"], run["gaps"], ":x", color=colour, markersize=4)

    overall.set_title("Interquartile mean score")
    for axes, task in zip(others, tasks, strict=True):
        axes.set(title=f"Gap on {task}", ylim=(0, None))
    for axes in (overall, *others):
        axes.set(xscale="log", xlabel="moves")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_locator(NullLocator())
    _legend(figure, lines)
    return figure


def _band(axes: Axes, points: list[dict[str, Any]], keys: tuple[str, ...], colour: str) -> Any:
    marks = [point["mark"] for point in points]
    middle, low, high = (np.array([point[key] for point in points], float) for key in keys)
    axes.fill_between(marks, low, high, color=colour, alpha=0.2, lw=0)
    return axes.plot(marks, middle, color=colour, marker=".")[0]
