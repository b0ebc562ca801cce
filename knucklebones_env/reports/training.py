"""Lays out a report on training runs: the figures, tables and files of a `RunsComparison`."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..evaluation.card import versions
from ..results import gap_name
from ..views.card import spreadsheet
from .page import Picture, Report
from .plots import WIDTH, Estimate, Panels, Series, figure, line_style, wrapped
from .runs import MAX_SHOWN, OPPONENT, SCORE_COLUMN, Evaluation, RunsComparison, TrainingRun
from .seeds import Statistics, statistics_table
from .tables import Point, Table, table

_CURVE_TITLES = {  # by column of metrics.csv. All are in points
    "regret": "regret a move",
    "gap": "gap",
    "exploitability": "exploitability",
    "critic_error": "critic error",
}
_CRITIC_TARGETS = {"optimal": "the optimal values", "own": "its own values"}
Curves = dict[str, list[tuple[float, float]]]  # by statistic: (x, y) points


def training_report(comparison: RunsComparison) -> Report:
    runs = table(
        [_run_row(label, *each) for label, seeds in comparison.settings.items() for each in seeds]
    )
    gaps = comparison.statistics.get("gap", Statistics(settings=[], differences=[]))
    files = {"runs.csv": spreadsheet(runs), "statistics.json": json.dumps(gaps, indent=1).encode()}
    if exploitability := comparison.statistics.get("exploitability"):
        files["exploitability.json"] = json.dumps(exploitability, indent=1).encode()
    return Report(
        "Knucklebones report",
        f"{comparison.conditions} Gaps and exploitability are in points. Intervals are 95%: a "
        "setting's are over its seeds, and a run's over its games.",
        comparison.notes,
        _pictures(comparison),
        {**comparisons(comparison), "Runs": runs},
        files,
        ", ".join(f"{name} {version}" for name, version in versions().items()),
    )


def comparisons(comparison: RunsComparison) -> dict[str, Table]:
    """By heading: a table of the settings for each metric that they are compared by."""
    names = {"gap": comparison.gap_name, SCORE_COLUMN: f"score against {OPPONENT}"}
    named = {names.get(column, column): each for column, each in comparison.statistics.items()}
    return {f"Settings by {name}": statistics_table(each, name) for name, each in named.items()}


def _run_row(label: str, run: TrainingRun, evaluation: Evaluation) -> dict[str, object]:
    """A run's row of runs.csv. A column that rests on a learned judge says so in its name."""
    match = evaluation.match
    row: dict[str, object] = {"setting": label, "run": run.folder.resolve().name}
    row |= {"seed": run.seed, "steps": run.steps}
    row |= {f"score against {OPPONENT}": match["score"], "low": match["low"], "high": match["high"]}
    if suite := evaluation.suite:
        row |= {"regret a move": suite["regret"], "best moves": suite["best_moves"]}
    if gap := evaluation.gap:
        row |= {gap_name(gap): gap["points"], "gap low": gap["low"], "gap high": gap["high"]}
    if "exploitability" in evaluation.metrics:
        row["exploitability"] = evaluation.metrics["exploitability"]
    for key, name in (("optimal", "critic error"), ("own", "critic error on its own values")):
        if critic := evaluation.critic.get(key):
            row[name if critic["exact"] else f"estimated {name}"] = critic["rmse"]
    return row


def _curves(evaluation: Evaluation, metrics: Sequence[Mapping[str, float]] = ()) -> Curves:
    """One agent's learning curves, its regret by stage, and its critic's calibration errors."""
    curves: Curves = defaultdict(list)
    for row in metrics:
        for column in (c for c in row if c in _CURVE_TITLES or c.startswith("score/")):
            curves[column].append((row["steps"], row[column]))
    if evaluation.suite:
        regrets = enumerate(stage["regret"] for stage in evaluation.suite["by_stage"].values())
        curves["stages"] = [(stage, regret) for stage, regret in regrets if regret is not None]
    for key in _CRITIC_TARGETS:
        if critic := evaluation.critic.get(key):
            bins = critic["calibration"]
            curves[key] = [(b["predicted"], 100 * (b["predicted"] - b["true"])) for b in bins]
    return curves


def _mean_curves(seeds: Sequence[Curves]) -> dict[str, list[Point]]:
    """Each statistic's mean over seeds, with their minimum and maximum as its band.

    Seeds may log at different x, so each is interpolated linearly, within its own range alone.
    """
    means = {}
    for name in {name: None for curves in seeds for name in curves}:
        logged = [np.transpose(curves[name]) for curves in seeds if curves.get(name)]
        x = np.unique(np.concatenate([xs for xs, _ in logged]))
        y = np.array([np.interp(x, xs, ys, np.nan, np.nan) for xs, ys in logged])  # [seed, x]
        means[name] = list(zip(x, np.nanmean(y, 0), np.nanmin(y, 0), np.nanmax(y, 0), strict=True))
    return means


def _critic_errors(seeds: Sequence[Evaluation]) -> dict[str, Estimate]:
    """The critics' RMS error against each target: its mean over seeds, and their range."""
    estimates: dict[str, Estimate] = {}
    for key in _CRITIC_TARGETS:
        if errors := [critic["rmse"] for each in seeds if (critic := each.critic.get(key))]:
            estimates[f"{key} error"] = float(np.mean(errors)), min(errors), max(errors)
    return estimates


def _pictures(comparison: RunsComparison) -> Iterator[Picture]:
    shown, series = list(comparison.settings.items())[:MAX_SHOWN], []
    for number, (label, seeds) in enumerate(shown):
        curves = _mean_curves([_curves(evaluation, run.metrics) for run, evaluation in seeds])
        estimates = _critic_errors([evaluation for _, evaluation in seeds])
        label += f" ({len(seeds)} seeds)" * (len(seeds) > 1)
        series.append(Series(label, curves, estimates, line_style(number)))
    logged = [name for each in series for name in each.curves]
    for number, (name, evaluation) in enumerate(comparison.references.items(), len(shown)):
        curves, estimates = _mean_curves([_curves(evaluation)]), _critic_errors([evaluation])
        estimates |= {
            key: (y, None, None) for key, y in evaluation.metrics.items() if key in logged
        }
        series.append(Series(name, curves, estimates, line_style(number, ":", bold=False)))
    runs = [each for _, seeds in shown for each in seeds]

    others = [column for column in logged if column.startswith("score/")]
    scores = [SCORE_COLUMN] if SCORE_COLUMN in logged else others[-1:]
    panels: Panels = {
        column: {"title": wrapped(column.replace("score/", "Score against ")), "xlabel": "steps"}
        for column in scores
    }
    rows = [row for run, _ in runs for row in run.metrics]
    for column, name in _CURVE_TITLES.items():
        exact = all(row.get("judge_exact") for row in rows if column in row)
        if column == "gap" and comparison.gap_name != "gap":
            name = comparison.gap_name
        elif column in ("gap", "critic_error") and not exact:
            name = f"estimated {name}"
        title = f"{name}, in points".capitalize()
        panels[column] = {"title": title, "xlabel": "steps", "yscale": "log"}
    caption = "Learning curves: the mean over seeds, inside their range."
    yield "learning-curves", caption, figure(series, panels)
    yield _cross_table(comparison.cross_table)

    axes: dict[str, object] = {
        "title": "Regret a move by stage of the game, in points",
        "yscale": "log",
    }
    stages = list(suite["by_stage"]) if (suite := runs[0][1].suite) else []
    panels = {"stages": axes | {"xticks": range(len(stages)), "xticklabels": stages}}
    caption = "The final policies on the test positions. Lower is better."
    yield "regret-by-stage", caption, figure(series, panels)

    panels = {}
    for key, target in _CRITIC_TARGETS.items():
        critics = [critic for _, evaluation in runs if (critic := evaluation.critic.get(key))]
        if not critics:
            continue
        series.append(Series("calibrated", estimates={key: (0, None, None)}))
        axes = {
            "xlabel": "RMS error, in points",
            "xlim": (0, 1.1 * max(c["rmse"] for c in critics)),
        }
        title = f"Against {target}" + " (estimated)" * (not all(c["exact"] for c in critics))
        panels[f"{key} error"] = {"title": title, **axes}
        panels[key] = {"xlabel": "predicted value", "ylabel": "predicted minus true, in points"}
    caption = "The final critics in self-play: their error, and their calibration."
    yield "critic", caption, figure(series, panels)


def _cross_table(rows: Mapping[str, NDArray[np.float64]]) -> Picture:
    names, scores = list(map(wrapped, rows)), np.array(list(rows.values()))
    fig = Figure((WIDTH, 1.5 + 0.35 * len(names)), layout="constrained")
    axes = fig.add_subplot(title="Each row's score against each column")
    axes.imshow(scores, cmap="RdBu", vmin=-0.2, vmax=1.2, aspect="auto")  # pale behind the text
    for (row, column), score in np.ndenumerate(scores):
        axes.text(column, row, f"{score:.3f}" * (row != column), ha="center", va="center")
    axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), names)
    return "cross-table", "A round robin, in which all of a setting's seeds play.", fig
