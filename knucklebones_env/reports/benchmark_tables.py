"""A benchmark's figures as tables: for the terminal, a page, a spreadsheet and LaTeX."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean
from typing import Any

from ..views.card import spreadsheet
from ..views.scene import printable

Comparison = dict[str, Any]
_RUN_KEYS = ("task", "seed", "steps", "gap", "low", "high", "score", "cpu_seconds", "searched")
_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def with_interval(figures: dict[str, Any], key: str) -> str:
    return f"{figures[key]:.3f} [{figures['low']:.3f}, {figures['high']:.3f}]"


def summary_text(summary: dict[str, Any]) -> str:
    """One method's runs, as `knucklebones benchmark` prints them."""
    by_task = defaultdict(list)
    for run in summary["runs"]:
        by_task[run["task"]].append(run)
    lines = [f"{printable(summary['method'])} ({summary['track']}), {summary['budget']:,} moves"]
    if by_task:
        lines.append(f"{'task':12} {'seeds':>5} {'gap':>6} {'score':>6} {'CPU s':>6}  gap by seed")
        for task, runs in by_task.items():
            gap, score, cpu = (fmean(r[k] for r in runs) for k in ("gap", "score", "cpu_seconds"))
            each = " ".join(f"{run['gap']:.2f}" for run in runs)
            lines.append(f"{task:12} {len(runs):5} {gap:6.2f} {score:6.3f} {cpu:6.0f}  {each}")
        lines.append(f"Interquartile mean score: {with_interval(summary['aggregate'], 'iqm')}")
    return "\n".join(lines + [f"Note: {note}" for note in summary["notes"]])


def main_table(comparison: Comparison) -> list[list[str]]:
    """Each method's aggregate score, and its mean gap on each task."""

    def gap(figures: dict[str, Any] | None) -> str:
        if figures is None:
            return "-"
        reach = "" if figures["high"] is None else f" ± {figures['high'] - figures['gap']:.2f}"
        return f"{figures['gap']:.2f}{reach}"

    tasks = comparison["tasks"]
    rows = [["method", "track", "IQM score", *tasks]]
    for method in comparison["methods"]:
        named = [method["label"], method["track"], with_interval(method["aggregate"], "iqm")]
        rows.append(named + [gap(method["by_task"].get(task)) for task in tasks])
    for each in comparison["references"]:
        gaps = [f"{each['gaps'][task]:.2f}" for task in tasks]
        rows.append([each["label"], "no training", f"{each['iqm']:.3f}", *gaps])
    return rows


def run_rows(comparison: Comparison) -> list[list[Any]]:
    return [["method", "track", *_RUN_KEYS]] + [
        [method["label"], method["track"], *(_rounded(run[key]) for key in _RUN_KEYS)]
        for method in comparison["methods"]
        for run in method["runs"]
    ]


def _rounded(value: Any) -> Any:
    return round(value, 4) if isinstance(value, float) else "" if value is None else value


def csv_files(comparison: Comparison) -> dict[str, bytes]:
    """The runs, and every statistic in long form."""
    rows: list[list[Any]] = [["method", "statistic", "of", "value", "low", "high"]]

    def add(label: str, name: str, of: Any, figures: dict[str, Any], key: str) -> None:
        rows.append([label, name, of, *(_rounded(figures.get(k)) for k in (key, "low", "high"))])

    for method in comparison["methods"]:
        label, profile = method["label"], method["profile"]
        for point in method["curve"]:
            add(label, "iqm at moves", point["mark"], point, "iqm")
        for task, figures in method["by_task"].items():
            add(label, "gap on task", task, figures, "gap")
            add(label, "score on task", task, {"score": figures["score"]}, "score")
        for k, threshold in enumerate(comparison["thresholds"]):
            add(label, "share above", threshold, {n: v[k] for n, v in profile.items()}, "share")
    for each in comparison["references"]:
        add(each["label"], "iqm at moves", 0, each, "iqm")
        for task in each["gaps"]:
            add(each["label"], "gap on task", task, each["gaps"], task)
    for pair in comparison["improvement"]:
        add(pair["method"], "probability of beating", pair["over"], pair, "probability")
    return {"runs.csv": spreadsheet(run_rows(comparison)), "statistics.csv": spreadsheet(rows)}


def latex_table(comparison: Comparison) -> str:
    def line(cells: list[str]) -> str:
        texts = ["".join(_LATEX.get(mark, mark) for mark in printable(cell)) for cell in cells]
        # In braces, or a leading [ or * would belong to the \\ of the line before.
        return " & ".join([f"{{{texts[0]}}}", *texts[1:]]) + r" \\"

    head, *rows = main_table(comparison)
    trained = len(comparison["methods"])
    lines = [
        f"% Needs booktabs. Knucklebones protocol {comparison['protocol']}, after "
        f"{comparison['budget']:,} moves. Tasks show the gap in points, with 95% intervals.",
        *(f"% {printable(note)}" for note in comparison["notes"]),
        rf"\begin{{tabular}}{{ll{'r' * (len(head) - 2)}}}",
        r"\toprule",
        line(head),
        r"\midrule",
        *map(line, rows[:trained]),
        r"\midrule",
        *map(line, rows[trained:]),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
