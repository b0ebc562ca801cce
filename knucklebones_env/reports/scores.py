"""A comparison's numbers as tables: for a page, a spreadsheet and a paper."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

from ..benchmark.results import with_interval
from ..views.scene import printable
from .comparison import Comparison
from .tables import Table, latex_table, latex_text, table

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
    for out in found["unscored"]:
        rows.append([out["label"], out["track"], "", "", "no score", "", "", *[""] * len(tasks)])
    for each in found["references"]:
        scores = [f"{each['iqm']:.3f}", f"{each['mean']:.3f}"]
        gaps = [f"{each['gaps'][task]:.2f}" for task in tasks]
        rows.append([each["label"], "no training", "", "", *scores, "", *gaps])
    return rows if len(found["budgets"]) > 1 else [row[:2] + row[3:] for row in rows]


def latex(found: Comparison) -> str:
    """One box: the scores, the gaps and the notes. Side by side they would be wider than a page."""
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
        *(
            f"{m['label']} is {m['learner']} {m['settings'] or ''}"
            for m in found["methods"][:given]
        ),
    ]
    notes = "".join(f"Note: {latex_text(note)}\\par\n" for note in found["notes"])
    below = notes and f" \\\\ \\addlinespace\n\\parbox{{\\linewidth}}{{\\raggedright\n{notes}}}"
    return "".join(f"% {printable(remark)}\n" for remark in remarks) + (
        "{\\footnotesize\\setlength{\\tabcolsep}{3pt}%\n\\begin{tabular}{@{}c@{}}\n"
        f"{scores} \\\\ \\addlinespace[1em]\n{gaps}{below}\n\\end{{tabular}}}}\n"
    )


def run_table(found: Comparison) -> Table:
    return table(
        [
            {"method": m["label"], "track": m["track"]}
            | {key: run.get(key) for key in _RUN_KEYS}
            | {"budget": m["budget"], "flat": m["flat"], "notes": " ".join(m["doubts"])}
            for m in found["methods"]
            for run in m["runs"]
        ]
    )


def statistics(found: Comparison) -> dict[str, dict[str, list[tuple[Any, ...]]]]:
    """[label][statistic]: its points, each as what it is of, a value, a low and a high."""

    def points(rows: Iterable[Mapping[str, Any]], *keys: str) -> list[tuple[Any, ...]]:
        return [tuple(row.get(key) for key in keys) for row in rows]

    known = {}
    everyone: list[Mapping[str, Any]] = [*found["methods"], *found["references"]]
    for each in everyone:
        curve = each.get("curve") or [{"mark": 0, **each}]
        by_task = each.get("by_task") or {task: {"gap": gap} for task, gap in each["gaps"].items()}
        tasks = [{"task": task, **figures} for task, figures in by_task.items()]
        pairs = [pair for pair in found["improvement"] if pair["method"] == each["label"]]
        known[each["label"]] = own = {
            "iqm at moves": points(curve, "mark", "iqm", "low", "high"),
            "mean at moves": points(curve, "mark", "mean", "mean_low", "mean_high"),
            "gap on task": points(tasks, "task", "gap", "low", "high"),
            "probability of beating": points(pairs, "over", "probability", "low", "high"),
        }
        if "profile" in each:
            parts = (part or [] for part in each["profile"].values())
            own["share above"] = list(zip_longest(found["thresholds"], *parts))
            own["score on task"] = points(tasks, "task", "score", "", "")
    return known


def statistics_table(found: Comparison) -> Table:
    head = "method", "statistic", "of", "value", "low", "high"
    known = statistics(found).items()
    rows = [(label, name, *at) for label, own in known for name in own for at in own[name]]
    rows += [("", "note", note, None, None, None) for note in found["notes"]]
    return table([dict(zip(head, row, strict=True)) for row in rows])
