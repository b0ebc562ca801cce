"""Scores a run as it goes, and logs to CSV and TensorBoard."""

from __future__ import annotations

import csv
import io
import time
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from knucklebones_env.evaluation.match import play_match
from knucklebones_env.evaluation.suite import SUITE_RULES, suite
from knucklebones_env.files import write_bytes
from knucklebones_env.networks.export import Export
from knucklebones_env.opponents.exported import Exported
from knucklebones_env.opponents.lookup import as_opponent
from knucklebones_env.runs import METRICS_FILE

from ..config.schema import Config

Row = dict[str, float]
_SEED = 20_000  # the same games every time, so that a curve moves only with the policy


class Monitor:
    def __init__(self, config: Config, folder: Path) -> None:
        self._folder, self._games = folder, config.evaluation.games
        rules = config.rules.build()
        pool = config.opponents
        fixed = pool.fixed if config.algorithm == "ppo" else []
        self._baselines = {s: as_opponent(s, rules) for s in config.evaluation.against + fixed}
        self._targets = [] if pool.latest or pool.snapshots else fixed
        self.rows: list[Row] = []
        self._events: Path | None = None
        self._logged = 0

    def score(self, export: Export, statistics: Row) -> bool:
        """Add a row for `export`, and say whether it is the best so far."""
        agent, row = Exported("policy", export), dict(statistics)
        if export.rules == SUITE_RULES:
            regrets = suite().regrets(agent)
            row["regret"] = 100 * float(regrets.mean(dtype=np.float64))
            row["best_moves"] = float(suite().is_best(regrets).mean())
        for name, baseline in self._baselines.items():
            scores = play_match(agent, baseline, games=self._games, seed=_SEED).scores
            row[f"score/{name}"] = float(scores.mean(dtype=np.float64))
        self.rows.append(row)
        return self._merit(row) >= max(map(self._merit, self.rows))

    def _merit(self, row: Row) -> float:
        """Regret has no luck in it. But a best response aims to win, and not to play perfectly."""
        if "regret" in row and not self._targets:
            return -row["regret"]
        return sum(row[f"score/{name}"] for name in self._targets or self._baselines)

    def remark(self) -> str:
        """The latest figures, for the progress bar."""
        row, name = self.rows[-1], list(self._baselines)[-1]
        regret = f", regret {row['regret']:.2f}" if "regret" in row else ""
        return f"{row[f'score/{name}']:.3f} against {name}{regret}"

    def write(self) -> None:
        """Bring both logs up to date. The CSV is written whole, so a kill leaves no stray row."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list({key: None for row in self.rows for key in row}))
        writer.writeheader()
        writer.writerows(self.rows)
        write_bytes(self._folder / METRICS_FILE, text.getvalue().encode())

        # TensorBoard follows a growing file. A resume logs every row again, after a restart mark.
        if self._events is None:
            self._events = self._folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
            self._events.parent.mkdir(exist_ok=True)
            restart = Event(step=0, session_log=SessionLog(status=SessionLog.START))
            events = [Event(file_version="brain.Event:2"), restart]
        else:
            events = []
        for row in self.rows[self._logged :]:
            values = [Summary.Value(tag=tag, simple_value=value) for tag, value in row.items()]
            events.append(
                Event(step=int(row["steps"]), wall_time=time.time(), summary=Summary(value=values))
            )
        with self._events.open("ab") as stream:
            for event in events:
                RecordWriter(stream).write(event.SerializeToString())
        self._logged = len(self.rows)
