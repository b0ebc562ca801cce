"""A comparison's numbers as tables: for a page, a spreadsheet and a paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..benchmark.results import aggregate_texts
from ..views.scene import printable
from .comparison import Comparison, Method, TaskResult
from .tables import Point, Table, latex_table, latex_text, table

_RUN_KEYS = ("task", "seed", "steps", "gap", "low", "high", "score", "cpu_seconds", "searched")


def main_table(comparison: Comparison) -> list[list[str]]:
    """Each method's aggregate scores and time, and then its mean gap on each task."""

    def gap(result: TaskResult | None) -> str:
        if result is None:
            return ""
        margin = "" if result["high"] is None else f" ± {result['high'] - result['gap']:.2f}"
        return f"{result['gap']:.2f}{margin}"

    tasks = comparison["tasks"]
    rows = [["method", "track", "moves", "seeds", "IQM score", "mean score", "CPU s", *tasks]]
    for method in comparison["methods"]:
        track, cpu = method["track"] + (", flat" if method["flat"] else ""), method["cpu_seconds"]
        cells = [method["name"], track, f"{method['budget']:,}", str(method["seeds"])]
        scores = list(aggregate_texts(method["aggregate"]))
        gaps = [gap(method["by_task"].get(task)) for task in tasks]
        rows.append([*cells, *scores, f"{cpu:.{int(cpu < 10)}f}", *gaps])
    for unscored in comparison["unscored"]:
        cells = [unscored["label"], unscored["track"], "", "", "no score", "", ""]
        rows.append(cells + [""] * len(tasks))
    for reference in comparison["references"]:
        scores = [f"{reference['iqm']:.3f}", f"{reference['mean']:.3f}"]
        gaps = [f"{reference['gaps'][task]:.2f}" for task in tasks]
        rows.append([reference["label"], "no training", "", "", *scores, "", *gaps])
    return rows if len(comparison["budgets"]) > 1 else [row[:2] + row[3:] for row in rows]


def latex(comparison: Comparison) -> str:
    """table.tex: the scores, the gaps and the notes, stacked in one box to fit a page's width."""
    head, *rows = main_table(comparison)
    methods = comparison["methods"]
    given, trained = sum(not method["baseline"] for method in methods), len(methods)
    groups = [[head], rows[:given], rows[given:trained], rows[trained:]]
    cut = len(head) - len(comparison["tasks"])
    scores = latex_table([[row[:cut] for row in group] for group in groups], 2)
    groups[0] = [["gap, in points", *head[1:]]]
    gaps = latex_table([[row[:1] + row[cut:] for row in group] for group in groups], 1)
    remarks = [
        f"Needs booktabs. Knucklebones protocol {comparison['protocol']}, after "
        f"{comparison['budget']:,} moves unless a column says otherwise. Intervals are 95%, over "
        "seeds.",
        *(
            f"{method['label']} is {method['learner']} {method['settings'] or ''}"
            for method in methods[:given]
        ),
    ]
    notes = "".join(f"Note: {latex_text(note)}\\par\n" for note in comparison["notes"])
    below = notes and f" \\\\ \\addlinespace\n\\parbox{{\\linewidth}}{{\\raggedright\n{notes}}}"
    return "".join(f"% {printable(remark)}\n" for remark in remarks) + (
        "{\\footnotesize\\setlength{\\tabcolsep}{3pt}%\n\\begin{tabular}{@{}c@{}}\n"
        f"{scores} \\\\ \\addlinespace[1em]\n{gaps}{below}\n\\end{{tabular}}}}\n"
    )


def run_table(comparison: Comparison) -> Table:
    """A row for each finished run of each method that has a score."""
    return table(
        [
            {"method": method["label"], "track": method["track"]}
            | {key: run.get(key) for key in _RUN_KEYS}
            | {
                "budget": method["budget"],
                "flat": method["flat"],
                "notes": " ".join(method["doubts"]),
            }
            for method in comparison["methods"]
            for run in method["runs"]
        ]
    )


def learning_curves(method: Method) -> dict[str, list[Point]]:
    """The method's IQM and its mean score, each against its moves."""
    curve = method["curve"]
    return {
        "iqm at moves": [(p["mark"], p["iqm"], p["low"], p["high"]) for p in curve],
        "mean at moves": [(p["mark"], p["mean"], p["mean_low"], p["mean_high"]) for p in curve],
    }


def profile_curve(method: Method, thresholds: list[float]) -> list[Point]:
    """The share of the method's runs above each threshold."""
    profile = method["profile"]
    unbounded: Sequence[float | None] = [None] * len(thresholds)
    low, high = profile["low"] or unbounded, profile["high"] or unbounded
    return list(zip(thresholds, profile["share"], low, high, strict=True))


def statistics_table(comparison: Comparison) -> Table:
    """statistics.csv, in long form: a row for each value of each statistic, and for each note."""
    head = "method", "statistic", "of", "value", "low", "high"
    return table([dict(zip(head, row, strict=True)) for row in _statistics_rows(comparison)])


def _statistics_rows(comparison: Comparison) -> Iterator[tuple[object, ...]]:
    for method in comparison["methods"]:
        label = method["label"]
        for name, curve in learning_curves(method).items():
            yield from ((label, name, *point) for point in curve)
        for task, result in method["by_task"].items():
            yield label, "gap on task", task, result["gap"], result["low"], result["high"]
        for pair in comparison["improvement"]:
            if pair["method"] == label:
                estimate = pair["probability"], pair["low"], pair["high"]
                yield label, "probability of beating", pair["over"], *estimate
        for point in profile_curve(method, comparison["thresholds"]):
            yield label, "share above", *point
        for task, result in method["by_task"].items():
            yield label, "score on task", task, result["score"], None, None
    for reference in comparison["references"]:
        label = reference["label"]
        yield label, "iqm at moves", 0, reference["iqm"], None, None
        yield label, "mean at moves", 0, reference["mean"], None, None
        for task, gap in reference["gaps"].items():
            yield label, "gap on task", task, gap, None, None
    for note in comparison["notes"]:
        yield "", "note", note, None, None, None
