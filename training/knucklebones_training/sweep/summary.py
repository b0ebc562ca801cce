"""Ranks a sweep's settings by the mean of its metric over seeds."""

from __future__ import annotations

import json
from statistics import fmean, stdev
from typing import Any

from knucklebones_env.files import refresh
from knucklebones_env.views.card import spreadsheet

from ..config import keys
from .schedule import Schedule

SUMMARY_FILE = "summary.csv"


def summarise(schedule: Schedule) -> dict[str, Any]:
    """Write summary.csv, and give what `sweep --json` prints. The best setting comes first."""
    plan, rows = schedule.plan, list[dict[str, Any]]()
    for setting in schedule.folder.settings:
        figures = [row[plan.metric] for row in schedule.results(setting)]
        rows.append(
            {
                "setting": setting.name,
                "values": {key: keys.resolved(setting.config, key) for key in plan.axes},
                "runs": len(figures),
                "mean": fmean(figures) if figures else None,
                "sd": stdev(figures) if len(figures) > 1 else None,
            }
        )
    sign = 1 if plan.lower_is_better else -1
    # A setting that lost a seed must not win by the seeds that survived.
    rows.sort(key=lambda row: (-row["runs"], sign * (row["mean"] or 0)))

    cells = [["setting", *plan.axes, "runs", f"{plan.metric} mean", f"{plan.metric} sd"]]
    for row in rows:
        values = (
            v if type(v) in (str, int, float) else json.dumps(v) for v in row["values"].values()
        )
        cells.append([row["setting"], *values, row["runs"], row["mean"], row["sd"]])
    refresh(schedule.folder.path / SUMMARY_FILE, spreadsheet(cells))
    failed = [{"run": run, "cause": cause} for run, cause in schedule.failures.items()]
    return {"metric": plan.metric, "settings": rows, "failed": failed}
