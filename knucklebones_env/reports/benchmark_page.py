"""A benchmark report: one HTML page that needs no other file, and the files that go beside it."""

from __future__ import annotations

import json
from html import escape

from .benchmark_plots import benchmark_plots
from .benchmark_tables import (
    Comparison,
    csv_files,
    latex_table,
    main_table,
    run_rows,
    with_interval,
)
from .page import figures, page, table

_CAPTIONS = {
    "iqm.png": "The mean of the middle half of all runs, with its 95% stratified bootstrap "
    "interval.",
    "profiles.png": "Performance profiles. Higher is better everywhere. The 95% bootstrap bands "
    "are too narrow where runs are few.",
    "improvement.png": "The chance that a run of one method beats a run of the other, on a task "
    "drawn at random.",
    "curves.png": "Learning curves. For a task, the line is the mean gap over seeds, and the band "
    "their range. Lower gaps are better.",
}


def benchmark_report(comparison: Comparison) -> tuple[str, dict[str, bytes]]:
    """The page, and its pictures and tables by file name."""
    plots = benchmark_plots(comparison)
    files = plots | csv_files(comparison)
    files["statistics.json"] = json.dumps(comparison, allow_nan=False).encode()
    files["table.tex"] = latex_table(comparison).encode(errors="replace")
    return _page(comparison, plots), files


def _page(comparison: Comparison, plots: dict[str, bytes]) -> str:
    notes = "".join(f"<li>{escape(note)}</li>\n" for note in comparison["notes"])
    pairs = [["method", "over", "probability"]] + [
        [pair["method"], pair["over"], with_interval(pair, "probability")]
        for pair in comparison["improvement"]
    ]
    failed = [
        [method["label"], run["task"], run["seed"], run["error"]]
        for method in comparison["methods"]
        for run in method["failed"]
    ]
    failures = "<h2>Left out</h2>\n" + table([["method", "task", "seed", "cause"], *failed])
    body = f"""<p>Protocol {comparison["protocol"]}, after {comparison["budget"]:,} moves.
A task's column has the exact gap to perfect play in points, as the mean over seeds with its 95%
interval. The score is the share of a random player's gap that a run closes, and IQM is its
interquartile mean.</p>
<section class="figures">{table(main_table(comparison))}</section>
<ul>{notes}</ul>
{figures(plots, _CAPTIONS)}
<h2>Probability of improvement</h2>
{table(pairs)}
{failures if failed else ""}
<h2>Runs</h2>
{table(run_rows(comparison))}"""
    return page("Knucklebones benchmark", body, f"knucklebones-env {comparison['version']}")
