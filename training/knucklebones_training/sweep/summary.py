"""Ranks a sweep's settings by its metric, and compares them over seeds as `report` does."""

from __future__ import annotations

import json
from statistics import fmean, stdev
from typing import Any, TypedDict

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
_MOST_SHOWN = 20


class Ranked(TypedDict):
    """A setting's figures for the sweep's metric."""

    setting: str
    values: dict[str, Any]
    runs: int
    mean: float | None
    sd: float | None
    low: float | None
    high: float | None


class Summary(TypedDict):
    """What `sweep --json` prints."""

    metric: str
    settings: list[Ranked]  # the best first
    differences: list[Difference]
    gap: Statistics | None  # whatever the metric is, if every run has logged its gap
    failed: list[dict[str, str]]


def summarise(schedule: Schedule) -> Summary:
    """Also writes summary.csv."""
    plan, statistics = schedule.plan, _statistics(schedule)
    ranking = statistics.get(plan.metric, Statistics(settings=[], differences=[]))
    means = {each["setting"]: each for each in ranking["settings"]}
    settings, rows = {each.name: each for each in schedule.folder.settings}, list[Ranked]()
    for name in dict.fromkeys([*means, *settings]):
        figures = [row[plan.metric] for row in schedule.results(settings[name])]
        rows.append(
            Ranked(
                setting=name,
                values={key: keys.resolved(settings[name].config, key) for key in plan.axes},
                runs=len(figures),
                mean=fmean(figures) if figures else None,
                sd=stdev(figures) if len(figures) > 1 else None,
                low=means[name]["low"] if figures else None,
                high=means[name]["high"] if figures else None,
            )
        )
    refresh(schedule.folder.path / SUMMARY_FILE, _spreadsheet(schedule, rows, statistics))
    return Summary(
        metric=plan.metric,
        settings=rows,
        differences=ranking["differences"],
        gap=statistics.get("gap"),
        failed=[{"run": run, "cause": cause} for run, cause in schedule.failures.items()],
    )


def summary_text(schedule: Schedule) -> str:
    """A table of the best settings by the metric, and another by the gap."""
    tables = (
        statistics_table(each, _name(schedule, column))[: 1 + _MOST_SHOWN]
        for column, each in _statistics(schedule).items()
    )
    return "".join(f"{text_table(rows)}\n\n" for rows in tables)


def _statistics(schedule: Schedule) -> dict[str, Statistics]:
    """By column of metrics.csv: for the metric and the gap, over the settings that have runs."""
    results = {s.name: rows for s in schedule.folder.settings if (rows := schedule.results(s))}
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


def _name(schedule: Schedule, column: str) -> str:
    if column != "gap":
        return column
    settings = schedule.folder.settings
    exact = all(row.get("judge_exact") for each in settings for row in schedule.results(each))
    checked = all(is_solvable(each.config.rules.build()) for each in settings)
    return gap_name({"exact": exact, "reference": "perfect" if checked else "champion"})


def _spreadsheet(schedule: Schedule, rows: list[Ranked], found: dict[str, Statistics]) -> bytes:
    metric = schedule.plan.metric
    cells: dict[str, dict[str, Any]] = {}
    for row in rows:
        values = {
            key: value if type(value) in (str, int, float) else json.dumps(value)
            for key, value in row["values"].items()
        }
        figures = {"runs": row["runs"], f"{metric} mean": row["mean"], f"{metric} sd": row["sd"]}
        cells[row["setting"]] = {"setting": row["setting"], **values, **figures}
    for column, statistics in found.items():
        name = column if column == metric else _name(schedule, column)
        for title, some in (
            (name, statistics["settings"]),
            (f"{name} minus best", statistics["differences"]),
        ):
            for each in some:
                cells[each["setting"]] |= {
                    f"{title} mean": each["mean"],
                    f"{title} low": each["low"],
                    f"{title} high": each["high"],
                }
    head = list({key: None for row in cells.values() for key in row})
    return spreadsheet([head, *([row.get(key) for key in head] for row in cells.values())])
