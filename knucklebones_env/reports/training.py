"""The report of training runs: which figures and tables their measurements become."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..evaluation.card import versions
from ..results import gap_name
from ..views.card import spreadsheet
from .page import Picture, Report
from .plots import WIDTH, Line, figure, pen, wrapped
from .runs import MAX_SHOWN, RIVAL, SCORE, Measured, Measures, Run
from .seeds import Statistics, statistics_table
from .tables import Table, table

_LOGGED = {  # in points
    "regret": "regret a move",
    "gap": "gap",
    "exploitability": "exploitability",
    "critic_error": "critic error",
}
_TRUTHS = {"optimal": "the optimal values", "own": "its own values"}
Curves = dict[str, list[tuple[float, float]]]  # by statistic: (x, y) points


def training_report(found: Measured) -> Report:
    runs = table([_row(label, *each) for label, seeds in found.settings.items() for each in seeds])
    gaps = found.statistics.get("gap", Statistics(settings=[], differences=[]))
    files = {"runs.csv": spreadsheet(runs), "statistics.json": json.dumps(gaps, indent=1).encode()}
    if exploitability := found.statistics.get("exploitability"):
        files["exploitability.json"] = json.dumps(exploitability, indent=1).encode()
    return Report(
        "Knucklebones report",
        f"{found.conditions} Gaps and exploitability are in points. Intervals are 95%: a "
        "setting's are over its seeds, and a run's over its games.",
        found.notes,
        _pictures(found),
        {**comparisons(found), "Runs": runs},
        files,
        ", ".join(f"{name} {version}" for name, version in versions().items()),
    )


def comparisons(found: Measured) -> dict[str, Table]:
    """By heading: a table of the settings for each figure that they are compared by."""
    names = {"gap": found.gap_name, SCORE: f"score against {RIVAL}"}
    named = {names.get(column, column): each for column, each in found.statistics.items()}
    return {f"Settings by {name}": statistics_table(each, name) for name, each in named.items()}


def _row(label: str, run: Run, measures: Measures) -> dict[str, Any]:
    """Whatever rests on an estimate says so."""
    match = measures.match
    row = {"setting": label, "run": run.folder.resolve().name, "seed": run.seed, "steps": run.steps}
    row |= {f"score against {RIVAL}": match["score"], "low": match["low"], "high": match["high"]}
    if suite := measures.suite:
        row |= {"regret a move": suite["regret"], "best moves": suite["best_moves"]}
    if gap := measures.gap:
        row |= {gap_name(gap): gap["points"], "gap low": gap["low"], "gap high": gap["high"]}
    if "exploitability" in measures.levels:
        row["exploitability"] = measures.levels["exploitability"]
    for key, name in (("optimal", "critic error"), ("own", "critic error on its own values")):
        if critic := measures.critic.get(key):
            row[name if critic["exact"] else f"estimated {name}"] = critic["rmse"]
    return row


def _curves(measures: Measures, metrics: Sequence[Mapping[str, float]] = ()) -> Curves:
    found: Curves = defaultdict(list)
    for row in metrics:
        for column in (c for c in row if c in _LOGGED or c.startswith("score/")):
            found[column].append((row["steps"], row[column]))
    if measures.suite:
        regrets = enumerate(stage["regret"] for stage in measures.suite["by_stage"].values())
        found["stages"] = [(stage, regret) for stage, regret in regrets if regret is not None]
    for key in _TRUTHS:
        if critic := measures.critic.get(key):
            bins = critic["calibration"]
            found[key] = [(b["predicted"], 100 * (b["predicted"] - b["true"])) for b in bins]
    return found


def _over_seeds(curves: Sequence[Curves], seeds: Sequence[Measures]) -> dict[str, Any]:
    """Each statistic's mean, inside its range. A seed's curve counts as far as it goes."""
    data: dict[str, Any] = {}
    for name in {name: None for each in curves for name in each}:
        known = [np.transpose(each[name]) for each in curves if each.get(name)]
        x = np.unique(np.concatenate([xs for xs, _ in known]))
        y = np.array([np.interp(x, xs, ys, np.nan, np.nan) for xs, ys in known])
        data[name] = np.c_[x, np.nanmean(y, 0), np.nanmin(y, 0), np.nanmax(y, 0)].tolist()
    for key in _TRUTHS:
        if errors := [critic["rmse"] for each in seeds if (critic := each.critic.get(key))]:
            data[f"{key} error"] = np.mean(errors), min(errors), max(errors)
    return data


def _pictures(found: Measured) -> Iterator[Picture]:
    shown, lines = list(found.settings.items())[:MAX_SHOWN], []
    for number, (label, seeds) in enumerate(shown):
        curves = [_curves(measures, run.metrics) for run, measures in seeds]
        data = _over_seeds(curves, [measures for _, measures in seeds])
        lines.append(Line(label + f" ({len(seeds)} seeds)" * (len(seeds) > 1), data, pen(number)))
    logged = [name for line in lines for name in line.data]
    for number, (name, measures) in enumerate(found.references.items(), len(shown)):
        data = _over_seeds([_curves(measures)], [measures])
        data |= {key: (y, None, None) for key, y in measures.levels.items() if key in logged}
        lines.append(Line(name, data, pen(number, ":", bold=False)))
    runs = [each for _, seeds in shown for each in seeds]

    scores = [SCORE] if SCORE in logged else [k for k in logged if k.startswith("score/")][-1:]
    panels: dict[str, dict[str, Any]] = {
        column: {"title": wrapped(column.replace("score/", "Score against ")), "xlabel": "steps"}
        for column in scores
    }
    rows = [row for run, _ in runs for row in run.metrics]
    for column, name in _LOGGED.items():
        exact = all(row.get("judge_exact") for row in rows if column in row)
        if column == "gap" and found.gap_name != "gap":
            name = found.gap_name
        elif column in ("gap", "critic_error") and not exact:
            name = f"estimated {name}"
        title = f"{name}, in points".capitalize()
        panels[column] = {"title": title, "xlabel": "steps", "yscale": "log"}
    caption = "Learning curves: the mean over seeds, inside their range."
    yield "learning-curves", caption, figure(lines, panels)
    yield _cross_table(found.cross_table)

    axes: dict[str, Any] = {
        "title": "Regret a move by stage of the game, in points",
        "yscale": "log",
    }
    stages = list(suite["by_stage"]) if (suite := runs[0][1].suite) else []
    panels = {"stages": axes | {"xticks": range(len(stages)), "xticklabels": stages}}
    caption = "The final policies on the test positions. Lower is better."
    yield "regret-by-stage", caption, figure(lines, panels)

    panels = {}
    for key, truth in _TRUTHS.items():
        critics = [critic for _, measures in runs if (critic := measures.critic.get(key))]
        if not critics:
            continue
        lines.append(Line("calibrated", {key: (0, None, None)}))
        axes = {
            "xlabel": "RMS error, in points",
            "xlim": (0, 1.1 * max(c["rmse"] for c in critics)),
        }
        title = f"Against {truth}" + " (estimated)" * (not all(c["exact"] for c in critics))
        panels[f"{key} error"] = {"title": title, **axes}
        panels[key] = {"xlabel": "predicted value", "ylabel": "predicted minus true, in points"}
    caption = "The final critics in self-play: their error, and their calibration."
    yield "critic", caption, figure(lines, panels)


def _cross_table(rows: Mapping[str, NDArray[np.float64]]) -> Picture:
    names, scores = list(map(wrapped, rows)), np.array(list(rows.values()))
    made = Figure((WIDTH, 1.5 + 0.35 * len(names)), layout="constrained")
    axes = made.add_subplot(title="Each row's score against each column")
    axes.imshow(scores, cmap="RdBu", vmin=-0.2, vmax=1.2, aspect="auto")  # pale behind the text
    for (row, column), score in np.ndenumerate(scores):
        axes.text(column, row, f"{score:.3f}" * (row != column), ha="center", va="center")
    axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), names)
    return "cross-table", "A round robin, in which all of a setting's seeds play.", made
