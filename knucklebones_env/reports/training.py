"""The report of training runs: which figures and tables their measurements become."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..evaluation.card import versions
from ..views.card import spreadsheet
from .page import Picture, Report
from .plots import WIDTH, Line, figure, pen, wrapped
from .runs import MAX_SHOWN, RIVAL, Measured
from .tables import table

_LOGGED = {"regret": "regret a move", "gap": "gap", "critic_error": "critic error"}  # in points
_TRUTHS = {"optimal": "the optimal values", "own": "its own values"}


def training_report(found: Measured) -> Report:
    runs = table([_row(label, run) for label, runs in found.settings for run in runs])
    ratings = [
        {"agent": entry["agent"]} | {key: f"{entry[key]:+.0f}" for key in ("rating", "low", "high")}
        for entry in found.tournament["ratings"]
    ]
    return Report(
        "Knucklebones report",
        f"{found.conditions} Low and high bound a 95% interval. Ratings are Bradley-Terry's, in "
        "Elo points around a mean of 0.",
        found.notes,
        _pictures(found),
        {"Ratings": table(ratings), "Runs": runs},
        {"runs.csv": spreadsheet(runs)},
        ", ".join(f"{name} {version}" for name, version in versions().items()),
    )


def _row(label: str, run: dict[str, Any]) -> dict[str, Any]:
    """Whatever rests on an estimate says so."""
    match, name = run["match"], run["folder"].resolve().name
    row = {"setting": label, "run": name, "seed": run["seed"], "steps": run["steps"]}
    row |= {f"score against {RIVAL}": match["score"], "low": match["low"], "high": match["high"]}
    if suite := run["suite"]:
        row |= {"regret a move": suite["regret"], "best moves": suite["best_moves"]}
    if gap := run["gap"]:
        name = "gap" if gap["exact"] else "estimated gap"
        row |= {name: gap["points"], "gap low": gap["low"], "gap high": gap["high"]}
    for key, name in (("optimal", "critic error"), ("own", "critic error on its own values")):
        if critic := run["critic"].get(key):
            row[name if critic["exact"] else f"estimated {name}"] = critic["rmse"]
    return row


def _curves(run: dict[str, Any]) -> dict[str, list[tuple[float, float]]]:
    """By statistic: one run's (x, y) points."""
    found = defaultdict(list)
    for row in run.get("metrics", ()):
        for column in (c for c in row if c in _LOGGED or c.startswith("score/")):
            found[column].append((row["steps"], row[column]))
    if run["suite"]:
        found["stages"] = list(enumerate(s["regret"] for s in run["suite"]["by_stage"].values()))
    for key in (key for key in _TRUTHS if run["critic"].get(key)):
        bins = run["critic"][key]["calibration"]
        found[key] = [(b["predicted"], 100 * (b["predicted"] - b["true"])) for b in bins]
    return found


def _over_seeds(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Each statistic's mean, inside its range. A seed counts as far as it got."""
    data: dict[str, Any] = {}
    curves = list(map(_curves, runs))
    for name in {name: None for each in curves for name in each}:
        known = [np.transpose(each[name]) for each in curves if each.get(name)]
        known = known[:1] if name in _TRUTHS else known  # each run has bins of its own
        x = np.unique(np.concatenate([xs for xs, _ in known]))
        y = np.array([np.interp(x, xs, ys, np.nan, np.nan) for xs, ys in known])
        data[name] = np.c_[x, np.nanmean(y, 0), np.nanmin(y, 0), np.nanmax(y, 0)].tolist()
    for key in _TRUTHS:
        if errors := [critic["rmse"] for run in runs if (critic := run["critic"].get(key))]:
            data[f"{key} error"] = np.mean(errors), min(errors), max(errors)
    return data


def _pictures(found: Measured) -> Iterator[Picture]:
    shown, lines = found.settings[:MAX_SHOWN], []
    for number, (label, runs) in enumerate(shown):
        seeds = f" ({len(runs)} seeds)" * (len(runs) > 1)
        lines.append(Line(label + seeds, _over_seeds(runs), pen(number)))
    logged = [name for line in lines for name in line.data]
    for number, (name, (run,)) in enumerate(found.references, len(shown)):
        levels = {key: (y, None, None) for key, y in run["levels"].items() if key in logged}
        lines.append(Line(name, _over_seeds([run]) | levels, pen(number, ":", bold=False)))

    rival = f"score/{RIVAL}"
    scores = [rival] if rival in logged else [k for k in logged if k.startswith("score/")][-1:]
    panels: dict[str, dict[str, Any]] = {
        column: {"title": wrapped(column.replace("score/", "Score against ")), "xlabel": "steps"}
        for column in scores
    }
    rows = [row for _, runs in shown for run in runs for row in run["metrics"]]
    for column, name in _LOGGED.items():
        exact = column == "regret" or all(row.get("judge_exact") for row in rows if column in row)
        title = f"{'' if exact else 'estimated '}{name}, in points".capitalize()
        panels[column] = {"title": title, "xlabel": "steps", "yscale": "log"}
    caption = "Learning curves: the mean over seeds, inside their range."
    yield "learning-curves", caption, figure(lines, panels)
    yield _cross_table(found.tournament)

    axes: dict[str, Any] = {
        "title": "Regret a move by stage of the game, in points",
        "yscale": "log",
    }
    stages = list((shown[0][1][0]["suite"] or {}).get("by_stage", ()))
    panels = {"stages": axes | {"xticks": range(len(stages)), "xticklabels": stages}}
    caption = "The final policies on the test positions. Lower is better."
    yield "regret-by-stage", caption, figure(lines, panels)

    panels = {}
    for key, truth in _TRUTHS.items():
        critics = [
            critic for _, runs in shown for run in runs if (critic := run["critic"].get(key))
        ]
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
    caption = "The final critics in self-play: their error, and each first run's calibration."
    yield "critic", caption, figure(lines, panels)


def _cross_table(result: dict[str, Any]) -> Picture:
    order = [result["agents"].index(entry["agent"]) for entry in result["ratings"]]
    scores = np.array(result["cross_table"], float)[np.ix_(order, order)]
    names = [wrapped(result["agents"][k]) for k in order]
    made = Figure((WIDTH, 1.5 + 0.35 * len(order)), layout="constrained")
    axes = made.add_subplot(title="Each row's score against each column")
    axes.imshow(scores, cmap="RdBu", vmin=-0.2, vmax=1.2, aspect="auto")  # pale behind the text
    for (row, column), score in np.ndenumerate(scores):
        axes.text(column, row, f"{score:.3f}" * (row != column), ha="center", va="center")
    axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), names)
    return "cross-table", "A round robin, with the first run of each setting.", made
