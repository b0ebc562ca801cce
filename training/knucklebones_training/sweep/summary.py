"""Ranks a sweep's settings by its metric, and compares them over seeds as `report` does."""

from __future__ import annotations

import json
from statistics import fmean, stdev
from typing import TypedDict

from knucklebones_env.files import refresh
from knucklebones_env.reports.seeds import (
    Difference,
    Statistics,
    compare_settings,
    statistics_table,
)
from knucklebones_env.reports.tables import text_table
from knucklebones_env.results import gap_name
from knucklebones_env.solver import is_solvable
from knucklebones_env.views.card import spreadsheet

from ..config import keys
from .plan import LOWER_IS_BETTER
from .schedule import Schedule

SUMMARY_FILE = "summary.csv"
_MAX_SHOWN = 20


class SettingSummary(TypedDict):
    """The sweep's metric over one setting's finished runs. Statistics are None with too few."""

    setting: str
    values: dict[str, object]  # by key: those that the sweep varies
    runs: int
    mean: float | None
    sd: float | None
    low: float | None  # the mean's 95% interval, which also needs every seed to have finished
    high: float | None


class FailedRun(TypedDict):
    run: str  # SETTING/seed-N
    cause: str


class SweepSummary(TypedDict):
    """What `sweep --json` prints."""

    metric: str
    settings: list[SettingSummary]  # the best first
    differences: list[Difference]  # in the metric: each other setting minus the best
    gap: Statistics | None  # whatever the metric is, if every run has logged its gap
    gap_name: str | None  # "gap" if it is exact, else "estimated gap" or "gap to the champion"
    failed: list[FailedRun]


def summarise(schedule: Schedule) -> SweepSummary:
    """Rank the settings by the runs that have finished, and write summary.csv."""
    plan, statistics = schedule.plan, _statistics(schedule)
    ranking = statistics.get(plan.metric, Statistics(settings=[], differences=[]))
    means = {each["setting"]: each for each in ranking["settings"]}
    settings, rows = {each.name: each for each in schedule.folder.settings}, list[SettingSummary]()
    for name in dict.fromkeys([*means, *settings]):
        metrics = [row[plan.metric] for row in schedule.final_metrics(settings[name])]
        rows.append(
            SettingSummary(
                setting=name,
                values={key: keys.resolved(settings[name].config, key) for key in plan.axes},
                runs=len(metrics),
                mean=fmean(metrics) if metrics else None,
                sd=stdev(metrics) if len(metrics) > 1 else None,
                low=means[name]["low"] if metrics else None,
                high=means[name]["high"] if metrics else None,
            )
        )
    refresh(schedule.folder.path / SUMMARY_FILE, _spreadsheet(schedule, rows, statistics))
    return SweepSummary(
        metric=plan.metric,
        settings=rows,
        differences=ranking["differences"],
        gap=statistics.get("gap"),
        gap_name=_column_title(schedule, "gap") if "gap" in statistics else None,
        failed=[FailedRun(run=run, cause=cause) for run, cause in schedule.failures.items()],
    )


def summary_text(schedule: Schedule) -> str:
    """A table of the best settings by the metric, and another by the gap."""
    tables = (
        statistics_table(each, _column_title(schedule, column))[: 1 + _MAX_SHOWN]
        for column, each in _statistics(schedule).items()
    )
    return "".join(f"{text_table(rows)}\n\n" for rows in tables)


def _statistics(schedule: Schedule) -> dict[str, Statistics]:
    """{column of metrics.csv: comparison} for the metric and the gap, where all runs log it."""
    results = {
        s.name: rows for s in schedule.folder.settings if (rows := schedule.final_metrics(s))
    }
    errors = {name: fmean(row.get("judge_error", 0) for row in results[name]) for name in results}
    return {
        column: compare_settings(
            {name: [row[column] for row in rows] for name, rows in results.items()},
            lower_is_better=column in LOWER_IS_BETTER,
            incomplete={name for name in results if len(results[name]) < len(schedule.plan.seeds)},
            errors=errors if column == "gap" else {},
        )
        for column in (schedule.plan.metric, "gap")
        if results and all(column in row for rows in results.values() for row in rows)
    }


def _column_title(schedule: Schedule, column: str) -> str:
    """The column's name, except that an estimated gap is labelled as one."""
    if column != "gap":
        return column
    settings = schedule.folder.settings
    exact = all(row.get("judge_exact") for each in settings for row in schedule.final_metrics(each))
    checked = all(is_solvable(each.config.rules.build()) for each in settings)
    return gap_name({"exact": exact, "reference": "perfect" if checked else "champion"})


def _spreadsheet(
    schedule: Schedule, rows: list[SettingSummary], by_column: dict[str, Statistics]
) -> bytes:
    metric = schedule.plan.metric
    # The metric's columns keep its name, so a column of its own says that a gap is not exact.
    metric_title = _column_title(schedule, metric)
    label = {} if metric_title == metric else {"measure": metric_title}
    cells: dict[str, dict[str, object]] = {}
    for row in rows:
        values = {
            key: value if type(value) in (str, int, float) else json.dumps(value)
            for key, value in row["values"].items()
        }
        metrics = {"runs": row["runs"], f"{metric} mean": row["mean"], f"{metric} sd": row["sd"]}
        cells[row["setting"]] = {"setting": row["setting"], **values, **metrics, **label}
    for column, statistics in by_column.items():
        name = column if column == metric else _column_title(schedule, column)
        for title, entries in (
            (name, statistics["settings"]),
            (f"{name} minus best", statistics["differences"]),
        ):
            for each in entries:
                cells[each["setting"]] |= {
                    f"{title} mean": each["mean"],
                    f"{title} low": each["low"],
                    f"{title} high": each["high"],
                }
    head = list({key: None for row in cells.values() for key in row})
    return spreadsheet([head, *([row.get(key) for key in head] for row in cells.values())])
