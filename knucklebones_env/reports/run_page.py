"""A report as one HTML page that needs no other file, and its table of runs as CSV."""

from __future__ import annotations

from html import escape
from typing import Any

from ..views.card import spreadsheet
from .page import figures, page, table

_CAPTIONS = {
    "learning-curves.png": "Learning curves. A line is the mean over seeds, and its band their "
    "range. Dashed lines are the baselines.",
    "cross-table.png": "A round robin of the baselines and the first run of each setting.",
    "regret-by-stage.png": "The final policies on the test suite. Lower is better.",
    "critic.png": "The final critics, on positions from each policy's games against itself. On the "
    "right, a calibrated critic lies on the dashed line, and one that expects too much above it.",
}


def _figures(run: dict[str, Any], rival: str) -> dict[str, float]:
    """By column. Whatever rests on an estimate says so."""
    match, suite, gap, critic = (run[key] for key in ("match", "suite", "gap", "critic"))
    found = {f"score against {rival}": match["score"], "low": match["low"], "high": match["high"]}
    if suite:
        found |= {"regret a move": suite["regret"], "best moves": suite["best_moves"]}
    if gap:
        name = "gap" if gap["exact"] else "estimated gap"
        found |= {name: gap["points"], "gap low": gap["low"], "gap high": gap["high"]}
    for key, name in (("optimal", "critic error"), ("own", "critic error on its own values")):
        if critic and critic[key]:
            found[name if critic[key]["exact"] else f"estimated {name}"] = critic[key]["rmse"]
    return found


def _run_rows(study: dict[str, Any]) -> list[list[Any]]:
    runs = [(setting["label"], run) for setting in study["settings"] for run in setting["runs"]]
    by_run = [_figures(run, study["rival"]) for _, run in runs]
    columns = list({name: None for found in by_run for name in found})
    return [["setting", "run", "seed", "steps", *columns]] + [
        [label, run["folder"].resolve().name, run["seed"], run["steps"]]
        + [round(found[name], 4) if name in found else "" for name in columns]
        for (label, run), found in zip(runs, by_run, strict=True)
    ]


def report_csv(study: dict[str, Any]) -> bytes:
    return spreadsheet(_run_rows(study))


def report_page(study: dict[str, Any], plots: dict[str, bytes]) -> str:
    ratings = [["agent", "rating", "low", "high"]] + [
        [entry["agent"], *(f"{entry[key]:+.0f}" for key in ("rating", "low", "high"))]
        for entry in study["tournament"]["ratings"]
    ]
    notes = list(study["notes"])
    if len(study["shown"]) < len(study["settings"]):
        notes.append(f"The pictures show the best {len(study['shown'])} settings.")
    if not study["baselines"][0]["suite"]:
        notes.append(
            "Regret needs exact values of a test suite, which the six-face game alone has."
        )
    versions = ", ".join(f"{name} {version}" for name, version in study["versions"].items())
    body = f"""<p>Rules: {escape(study["rules"])}.
Matches have {study["games"]:,} games, from seed {study["seed"]}.
Low and high bound a 95% interval. {escape(" ".join(notes))}</p>
{figures(plots, _CAPTIONS)}
<h2>Runs</h2>
{table(_run_rows(study))}
<h2>Ratings</h2>
<p>Bradley-Terry, in Elo points around a mean of 0.</p>
{table(ratings)}"""
    return page("Knucklebones report", body, versions)
