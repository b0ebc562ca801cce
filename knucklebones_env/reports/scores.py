"""A comparison's numbers as tables: for a page, a spreadsheet and a paper."""

from __future__ import annotations

from typing import Any

from ..benchmark.results import with_interval
from ..views.card import spreadsheet
from ..views.scene import printable
from .comparison import Comparison
from .tables import Table, latex_table

_RUN_KEYS = ("task", "seed", "steps", "gap", "low", "high", "score", "cpu_seconds", "searched")


def main_table(found: Comparison) -> Table:
    """Each method's aggregate scores and time, and then its mean gap on each task."""

    def gap(figures: dict[str, Any] | None) -> str:
        if figures is None:
            return ""
        reach = "" if figures["high"] is None else f" ± {figures['high'] - figures['gap']:.2f}"
        return f"{figures['gap']:.2f}{reach}"

    tasks = found["tasks"]
    rows = [["method", "track", "moves", "seeds", "IQM score", "mean score", "CPU s", *tasks]]
    for m in found["methods"]:
        track, cpu = m["track"] + (", flat" if m["flat"] else ""), m["cpu_seconds"]
        named = [m["name"], track, f"{m['budget']:,}", str(m["seeds"])]
        scores = [with_interval(m["aggregate"], *keys) for keys in (["iqm"], ["mean", "mean_"])]
        gaps = [gap(m["by_task"].get(task)) for task in tasks]
        rows.append([*named, *scores, f"{cpu:.{int(cpu < 10)}f}", *gaps])
    for each in found["references"]:
        scores = [f"{each[key]:.3f}" for key in ("iqm", "mean")]
        gaps = [f"{each['gaps'][task]:.2f}" for task in tasks]
        rows.append([each["label"], "no training", "", "", *scores, "", *gaps])
    return rows if len(found["budgets"]) > 1 else [row[:2] + row[3:] for row in rows]


def latex(found: Comparison) -> str:
    """One box: the scores, above the gaps. Side by side they would be wider than a page."""
    head, *rows = main_table(found)
    given, trained = sum(not m["baseline"] for m in found["methods"]), len(found["methods"])
    groups = [[head], rows[:given], rows[given:trained], rows[trained:]]
    cut = len(head) - len(found["tasks"])
    scores = latex_table([[row[:cut] for row in group] for group in groups], 2)
    groups[0] = [["gap, in points", *head[1:]]]
    gaps = latex_table([[row[:1] + row[cut:] for row in group] for group in groups], 1)
    remarks = [
        f"Needs booktabs. Knucklebones protocol {found['protocol']}, after {found['budget']:,} "
        "moves unless a column says otherwise. Intervals are 95%, over seeds.",
        *found["notes"],
    ]
    return "".join(f"% {printable(remark)}\n" for remark in remarks) + (
        "{\\footnotesize\\setlength{\\tabcolsep}{3pt}%\n\\begin{tabular}{@{}c@{}}\n"
        f"{scores} \\\\ \\addlinespace[1em]\n{gaps}\n\\end{{tabular}}}}\n"
    )


def run_rows(found: Comparison) -> Table:
    return [["method", "track", *_RUN_KEYS, "budget", "flat"]] + [
        _rounded(m["label"], m["track"], *(run[key] for key in _RUN_KEYS), m["budget"], m["flat"])
        for m in found["methods"]
        for run in m["runs"]
    ]


def _rounded(*cells: Any) -> list[Any]:
    return [round(c, 4) if isinstance(c, float) else "" if c is None else c for c in cells]


def csv_files(found: Comparison) -> dict[str, bytes]:
    """The runs, and every statistic in long form."""
    rows: Table = [["method", "statistic", "of", "value", "low", "high"]]

    def add(label: str, name: str, of: Any, figures: dict[str, Any], *keys: str) -> None:
        rows.append(_rounded(label, name, of, *map(figures.get, [*keys, "low", "high"][:3])))

    for each in found["methods"] + found["references"]:
        label = each["label"]
        for point in each.get("curve", [{"mark": 0, **each}]):
            add(label, "iqm at moves", point["mark"], point, "iqm")
            add(label, "mean at moves", point["mark"], point, "mean", "mean_low", "mean_high")
        for task, gap in each.get("gaps", {}).items():
            add(label, "gap on task", task, {"gap": gap}, "gap")
        for task, figures in each.get("by_task", {}).items():
            add(label, "gap on task", task, figures, "gap")
            add(label, "score on task", task, {"score": figures["score"]}, "score")
        for k, threshold in enumerate(found["thresholds"] if "profile" in each else ()):
            at = {key: part[k] for key, part in each["profile"].items() if part}
            add(label, "share above", threshold, at, "share")
    for pair in found["improvement"]:
        add(pair["method"], "probability of beating", pair["over"], pair, "probability")
    return {"runs.csv": spreadsheet(run_rows(found)), "statistics.csv": spreadsheet(rows)}
