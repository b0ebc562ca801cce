"""The report of training runs: which figures and tables their measurements become."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..evaluation.card import versions
from ..views.card import spreadsheet
from . import plots
from .page import Picture, Report
from .plots import Series, over_seeds
from .runs import RIVAL, Entry, Measured
from .tables import Table

_LOGGED = {"regret": "regret a move", "gap": "gap", "critic_error": "critic error"}  # in points
_TRUTHS = {"optimal": ("the optimal values", "-"), "own": ("its own values", ":")}
Lines = list[tuple[Series, list[dict[str, Any]]]]  # each with its runs


def training_report(found: Measured) -> Report:
    runs = _run_rows(found.settings)
    ratings = [
        [entry["agent"], *(f"{entry[key]:+.0f}" for key in ("rating", "low", "high"))]
        for entry in found.tournament["ratings"]
    ]
    return Report(
        "Knucklebones report",
        f"{found.conditions} Low and high bound a 95% interval. Ratings are Bradley-Terry's, in "
        "Elo points around a mean of 0.",
        found.notes,
        _pictures(found),
        {"Ratings": [["agent", "rating", "low", "high"], *ratings], "Runs": runs},
        {"runs.csv": spreadsheet(runs)},
        ", ".join(f"{name} {version}" for name, version in versions().items()),
    )


def _columns(run: dict[str, Any]) -> dict[str, float]:
    """Whatever rests on an estimate says so."""
    match, suite, gap = (run[key] for key in ("match", "suite", "gap"))
    found = {f"score against {RIVAL}": match["score"], "low": match["low"], "high": match["high"]}
    if suite:
        found |= {"regret a move": suite["regret"], "best moves": suite["best_moves"]}
    if gap:
        name = "gap" if gap["exact"] else "estimated gap"
        found |= {name: gap["points"], "gap low": gap["low"], "gap high": gap["high"]}
    for key, name in (("optimal", "critic error"), ("own", "critic error on its own values")):
        if critic := run["critic"].get(key):
            found[name if critic["exact"] else f"estimated {name}"] = critic["rmse"]
    return found


def _run_rows(settings: list[Entry]) -> Table:
    runs = [(label, run, _columns(run)) for label, runs in settings for run in runs]
    names = list({name: None for _, _, columns in runs for name in columns})
    return [["setting", "run", "seed", "steps", *names]] + [
        [label, run["folder"].resolve().name, run["seed"], run["steps"]]
        + [round(columns[name], 4) if name in columns else "" for name in names]
        for label, run, columns in runs
    ]


def _pictures(found: Measured) -> Iterator[Picture]:
    shown = [
        (Series(label + f" ({len(runs)} seeds)" * (len(runs) > 1), plots.pen(number)), runs)
        for number, (label, runs) in enumerate(found.shown)
    ]
    yield _curves(shown, found.references)
    yield _cross_table(found.tournament)
    if shown[0][1][0]["suite"]:
        numbered = enumerate(found.references, len(shown))
        yield _stages(
            shown + [(Series(n, plots.pen(k, ":", bold=False)), r) for k, (n, r) in numbered]
        )
    if any(run["critic"].get(key) for _, runs in shown for run in runs for key in _TRUTHS):
        yield _critics(shown)


def _curves(shown: Lines, references: list[Entry]) -> Picture:
    rows = [row for _, runs in shown for run in runs for row in run["metrics"]]
    logged, rival = list({key: None for row in rows for key in row}), f"score/{RIVAL}"
    columns = [rival] if rival in logged else [k for k in logged if k.startswith("score/")][-1:]
    columns += [column for column in _LOGGED if column in logged]
    figure, panels = plots.grid(max(1, len(columns)), 2.5, key=[line for line, _ in shown])
    for axes, column in zip(panels, columns, strict=False):
        series = []
        for line, runs in shown:
            seeds = (
                [(r["steps"], r[column]) for r in run["metrics"] if column in r] for run in runs
            )
            series.append(line._replace(points=over_seeds(seeds)))
        levels = {n: run["levels"][column] for n, (run,) in references if column in run["levels"]}
        title, scale = plots.wrapped(column.replace("score/", "Score against ")), "linear"
        if column in _LOGGED:
            exact = column == "regret" or all(r.get("judge_exact") for r in rows if column in r)
            title = f"{'' if exact else 'estimated '}{_LOGGED[column]}, in points".capitalize()
            scale = "log"
        plots.curves(axes, series, levels, title=title, xlabel="steps", yscale=scale)
    caption = "Learning curves: the mean over seeds, inside their range."
    return "learning-curves", caption, figure


def _cross_table(result: dict[str, Any]) -> Picture:
    order = [result["agents"].index(entry["agent"]) for entry in result["ratings"]]
    scores = np.array(result["cross_table"], float)[np.ix_(order, order)]
    names = [plots.wrapped(result["agents"][k]) for k in order]
    figure, (axes,) = plots.grid(1, 1.5 + 0.35 * len(order))
    figure.colorbar(axes.imshow(scores, cmap="RdBu", vmin=0, vmax=1, aspect="auto"))
    for (row, column), score in np.ndenumerate(scores):
        if row != column:
            colour = "white" if abs(score - 0.5) > 0.28 else "black"
            axes.text(column, row, f"{score:.3f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set_title("Each row's score against each column")
    return "cross-table", "A round robin, with the first run of each setting.", figure


def _stages(lines: Lines) -> Picture:
    stages, series = list(lines[0][1][0]["suite"]["by_stage"]), []
    for line, runs in lines:
        seeds = ([run["suite"]["by_stage"][stage]["regret"] for stage in stages] for run in runs)
        series.append(line._replace(points=over_seeds([*enumerate(each)] for each in seeds)))
    figure, (axes,) = plots.grid(1, 3, key=series)
    plots.curves(axes, series, title="Regret a move by stage of the game, in points", yscale="log")
    axes.set_xticks(range(len(stages)), stages)
    return "regret-by-stage", "The final policies on the test positions. Lower is better.", figure


def _critics(shown: Lines) -> Picture:
    """Each setting's error over its seeds, and the calibration of its first run."""
    errors, calibrations = [], []
    for line, runs in shown:
        for key, (truth, dashes) in _TRUTHS.items():
            if found := [critic for run in runs if (critic := run["critic"].get(key))]:
                label = (
                    f"{line.label}, against {truth}{'' if found[0]['exact'] else ' (estimated)'}"
                )
                style, bins = line.pen | {"linestyle": dashes}, found[0]["calibration"]
                errors.append(Series(label, style, over_seeds([(0, f["rmse"])] for f in found)))
                excess = [(b["predicted"], 100 * (b["predicted"] - b["true"])) for b in bins]
                calibrations.append(Series(label, style, over_seeds([excess])))
    figure, (left, right) = plots.grid(2, max(2.5, plots.rows_height(errors)))
    plots.intervals(left, errors, title="RMS error, in points", xlim=(0, None))
    titles: dict[str, Any] = {
        "title": "Predicted minus true, in points",
        "xlabel": "predicted value",
    }
    plots.curves(right, calibrations, {"calibrated": 0}, **titles)
    caption = (
        "The final critics, on positions from each policy's games against itself. On the right, "
        "solid lines are against the optimal values, and dotted ones against the policy's own."
    )
    return "critic", caption, figure
