"""The pictures of a report, as PNG bytes."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from ..views.scene import printable

Study = dict[str, Any]
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C6D31")
GREYS = ("#cccccc", "#999999", "#555555")
STYLE: Any = {
    "text.parse_math": False,  # a $ in a name stays a $
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
}
_LOGGED = {  # columns of metrics.csv that are in points, with what to call them
    "regret": "regret a move",
    "gap": "gap",
    "critic_error": "critic error against the optimal values",
}
_TRUTHS = {"optimal": ("the optimal values", "o-"), "own": ("its own values", "s:")}


def report_plots(study: Study) -> dict[str, bytes]:
    """By file name. Regret needs the test suite, so the variations go without it."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return {f"{name}.png": png(figure) for name, figure in _figures(study)}


def _figures(study: Study) -> Iterator[tuple[str, Figure]]:
    yield "learning-curves", _curves(study)
    yield "cross-table", _cross_table(study["tournament"])
    if study["baselines"][0]["suite"]:
        yield "regret-by-stage", _stages(study)
    if any(_critics(setting, key) for setting in study["shown"] for key in _TRUTHS):
        yield "critic", _critic(study)


def png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=130)
    return stream.getvalue()


def short_name(label: str) -> str:
    text = printable(label)
    return text if len(text) <= 40 else f"{text[:19]}…{text[-20:]}"


def _legend(figure: Figure, handles: list[Any], entries: list[dict[str, Any]]) -> None:
    labels = [
        short_name(entry["label"])
        + (f" ({seeds} seeds)" if (seeds := len(entry.get("runs", ()))) > 1 else "")
        for entry in entries
    ]
    figure.legend(handles, labels, loc="outside lower center", ncols=min(3, len(labels)))


def log_scale(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def _curves(study: Study) -> Figure:
    rows = [row for s in study["shown"] for run in s["runs"] for row in run["metrics"]]
    logged = list({key: None for row in rows for key in row})
    rival = f"score/{study['rival']}"
    scores = [rival] if rival in logged else [k for k in logged if k.startswith("score/")][-1:]
    columns = scores + [column for column in _LOGGED if column in logged]
    down = (len(columns) + 1) // 2
    figure = Figure((10, 1.2 + 3.6 * down), layout="constrained")
    handles = []
    for place_in_grid, column in enumerate(columns, 1):
        axes = figure.add_subplot(down, min(2, len(columns)), place_in_grid)
        handles = [
            _band(axes, s["runs"], column, c) for s, c in zip(study["shown"], COLOURS, strict=False)
        ]
        for baseline in study["baselines"]:
            levels = {
                rival: baseline["match"]["score"],
                "regret": baseline["selection"] and baseline["selection"]["regret"],
                "gap": baseline["gap"] and baseline["gap"]["points"],
            }
            if (level := levels.get(column)) is None:
                continue
            axes.axhline(level, color="#777777", linestyle="--", linewidth=0.8, zorder=0)
            place = axes.get_yaxis_transform()
            axes.text(
                1,
                level,
                baseline["label"],
                transform=place,
                ha="right",
                va="bottom",
                color="#555555",
            )
        if column in _LOGGED:
            exact = column == "regret" or all(r.get("judge_exact") for r in rows if column in r)
            title = _LOGGED[column] if exact else f"estimated {_LOGGED[column]}"
            axes.set_title(f"{title}, in points".capitalize(), fontsize="medium")
            log_scale(axes)
        else:
            against = short_name(column.removeprefix("score/"))
            axes.set_title(f"Score against {against}", fontsize="medium")
        axes.set_xlabel("steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(figure, handles, study["shown"])
    return figure


def _band(axes: Axes, runs: list[dict[str, Any]], column: str, colour: str) -> Any:
    """The mean over seeds, inside their range. A seed counts for as far as it got."""
    curves = [
        np.array([(r["steps"], r[column]) for r in run["metrics"] if column in r]) for run in runs
    ]
    curves = [curve for curve in curves if len(curve)]
    if not curves:
        return axes.plot([], [], color=colour)[0]
    steps = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    values = np.array([np.interp(steps, c[:, 0], c[:, 1], np.nan, np.nan) for c in curves])
    axes.fill_between(
        steps, np.nanmin(values, 0), np.nanmax(values, 0), color=colour, alpha=0.2, lw=0
    )
    return axes.plot(steps, np.nanmean(values, 0), color=colour, marker=".", markersize=4)[0]


def _cross_table(result: dict[str, Any]) -> Figure:
    order = [result["agents"].index(entry["agent"]) for entry in result["ratings"]]
    scores = np.array(result["cross_table"], float)[np.ix_(order, order)]
    names = [short_name(result["agents"][k]) for k in order]
    figure = Figure((10, 2.2 + 0.5 * len(order)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(scores, cmap="RdBu", vmin=0, vmax=1, aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        if row != column:
            colour = "white" if abs(score - 0.5) > 0.28 else "black"
            axes.text(column, row, f"{score:.3f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.set_title("Each row's score against each column")
    figure.colorbar(image)
    return figure


def _stages(study: Study) -> Figure:
    stages = list(study["baselines"][0]["suite"]["by_stage"])
    entries = study["shown"] + study["baselines"]
    colours = COLOURS[: len(study["shown"])] + GREYS
    figure = Figure((10, 4.8), layout="constrained")
    axes, handles = figure.subplots(), []
    for entry, colour in zip(entries, colours, strict=True):
        by_run = [run["suite"]["by_stage"] for run in entry.get("runs", [entry])]
        regrets = np.array([[each[stage]["regret"] for stage in stages] for each in by_run])
        axes.fill_between(stages, regrets.min(0), regrets.max(0), color=colour, alpha=0.2, lw=0)
        style = "o-" if "runs" in entry else "s--"
        handles += axes.plot(stages, regrets.mean(0), style, color=colour)
    log_scale(axes)
    axes.grid(axis="y", color="#eeeeee")
    axes.set_title("Regret a move by stage of the game, in points")
    _legend(figure, handles, entries)
    return figure


def _critics(setting: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [run["critic"][key] for run in setting["runs"] if run["critic"] and run["critic"][key]]


def _critic(study: Study) -> Figure:
    """Each run's error as a point, and the calibration of each setting's first run."""
    figure = Figure((10, 4.8), layout="constrained")
    errors, calibration = figure.subplots(1, 2)
    kinds = {}
    for place, (setting, colour) in enumerate(zip(study["shown"], COLOURS, strict=False)):
        for key, (name, style) in _TRUTHS.items():
            if found := _critics(setting, key):
                sizes = [each["rmse"] for each in found]
                errors.plot(sizes, [place] * len(sizes), style[0], color=colour)
                bins = found[0]["calibration"]
                predicted, true = (np.array([b[k] for b in bins]) for k in ("predicted", "true"))
                calibration.plot(predicted, 100 * (predicted - true), style, color=colour, ms=4)
                label = f"against {name}" + ("" if found[0]["exact"] else ", as estimated")
                kinds[label] = errors.plot([], [], style, color=GREYS[-1])[0]
    errors.set_yticks(range(len(study["shown"])), [short_name(s["label"]) for s in study["shown"]])
    errors.set_ylim(len(study["shown"]) - 0.5, -0.5)
    errors.set_xlim(0, 1.1 * errors.get_xlim()[1])
    errors.set_title("Root mean square error, in points", fontsize="medium")
    calibration.axhline(0, color="#777777", linestyle="--", linewidth=0.8, zorder=0)
    calibration.set_xlabel("predicted value")
    calibration.set_title("Predicted minus true, in points", fontsize="medium")
    figure.legend(kinds.values(), kinds, loc="outside lower center", ncols=2)
    return figure
