"""Scores a run as it goes, and logs to CSV and TensorBoard.

These scores choose `best.safetensors` and rank sweeps, so they come from other positions and other
dice than those which the card reports.
"""

from __future__ import annotations

import csv
import functools
import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from knucklebones_env.agents.exported import Exported
from knucklebones_env.errors import InputError
from knucklebones_env.evaluation.critic import critic_error
from knucklebones_env.evaluation.exact import best_response
from knucklebones_env.evaluation.gap import measure_gap
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.evaluation.positions import SUITE_RULES, selection
from knucklebones_env.evaluation.review import is_best
from knucklebones_env.files import naming, refresh
from knucklebones_env.game.options import Rules
from knucklebones_env.judges.base import Judge
from knucklebones_env.judges.find import find_judge
from knucklebones_env.networks.export import Export
from knucklebones_env.results import gap_name
from knucklebones_env.runs import METRICS_FILE, MetricsRow
from knucklebones_env.solver import is_solvable
from knucklebones_env.solver.size import require_measurable

from ..config.named import opponent
from ..config.schema import Config

_SEED = 2**61 + 20_000  # the same games every time, so that a curve moves only with the policy
_EXPLOITABILITY_ERROR = 1e-4  # of a win: a hundredth of a point


class Monitor:
    """Evaluates the policy during a run. `rows` holds the metrics, one for each evaluation."""

    def __init__(self, config: Config, folder: Path) -> None:
        self._folder, self._settings = folder, config.evaluation
        self._rules = rules = config.rules.build()
        if config.evaluation.exploitability:
            try:
                require_measurable(rules)
            except InputError as error:
                raise InputError(f"Set evaluation.exploitability to false. {error}") from None
        fixed, pool = config.fixed_opponents, getattr(config, "opponents", None)
        self._baselines = {s: opponent(s, rules) for s in config.evaluation.against + fixed}
        plays_itself = getattr(pool, "latest", 0) or getattr(pool, "snapshots", 0)
        self._targets = [] if plays_itself else fixed
        self.rows: list[MetricsRow] = []
        self._tensorboard: SummaryWriter | None = None
        self._rows_logged = 0

    @functools.cached_property
    def _judge(self) -> Judge | None:
        """Found on first use, since a small game is solved only once the run is sure to begin."""
        return find_judge(self._rules)

    def score(self, export: Export, statistics: MetricsRow) -> bool:
        """Add a row for `export`, and say whether it is the best so far."""
        agent, row, judge = Exported("policy", export), dict(statistics), self._judge
        if export.rules == SUITE_RULES:
            regrets = selection().regrets(agent)
            row["regret"] = 100 * float(regrets.mean(dtype=np.float64))
            row["best_moves"] = float(is_best(regrets).mean())
        if judge:
            games = self._settings.gap_games
            gap = measure_gap(agent, judge, games, _SEED)
            row |= {"gap": gap["points"], "gap_low": gap["low"], "gap_high": gap["high"]}
            if agent.has_critic:
                row["critic_error"] = critic_error(agent, judge, max(2, games // 4), _SEED)
            row["judge_exact"] = int(judge.exact)
            if not judge.exact:
                row["judge_error"] = gap["judge_error"]
        if self._settings.exploitability:
            response = best_response(agent, error=_EXPLOITABILITY_ERROR, report=lambda *_: None)
            row["exploitability"] = response.exploitability
        for name, baseline in self._baselines.items():
            scores = play_match(agent, baseline, games=self._settings.games, seed=_SEED).scores
            row[f"score/{name}"] = float(scores.mean(dtype=np.float64))
        self.rows.append(row)
        return self._is_best(row)

    def _is_best(self, row: MetricsRow) -> bool:
        """Whether `row`, the newest, beats or ties every earlier one.

        Rows are ranked by the least noisy measure they have: regret, then the gap, then the scores.
        A run that plays only fixed opponents aims to beat them, so its scores against those decide.
        """
        if "regret" in row and not self._targets:
            return row["regret"] <= min(each["regret"] for each in self.rows)
        if "gap" in row and not self._targets:  # a resumed run may have found a better judge
            comparable = [
                each for each in self.rows if each.get("judge_exact") == row["judge_exact"]
            ]
            return row["gap"] <= min(each["gap"] for each in comparable)
        names = [f"score/{name}" for name in self._targets or self._baselines]
        totals = [sum(each[name] for name in names) for each in self.rows]
        return totals[-1] >= max(totals)

    def progress_text(self) -> str:
        """The latest figures, for the progress bar. Those from before any training are left out."""
        row, name = self.rows[-1], list(self._baselines)[-1]
        gap = f", {gap_text(row, self._rules)}" if "gap_low" in row else ""
        return f"{row[f'score/{name}']:.3f} against {name}{gap}" if row["steps"] else ""

    def write(self) -> None:
        """Bring both logs up to date. The CSV is written whole, so a kill leaves no stray row."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list({key: None for row in self.rows for key in row}))
        writer.writeheader()
        writer.writerows(self.rows)
        refresh(self._folder / METRICS_FILE, text.getvalue().encode())

        # A resumed run logs every row again, and has TensorBoard drop what it had.
        with naming(folder := self._folder / "tensorboard"):
            self._tensorboard = self._tensorboard or SummaryWriter(str(folder), purge_step=0)
            for row in self.rows[self._rows_logged :]:
                for tag, value in row.items():
                    self._tensorboard.add_scalar(tag, value, int(row["steps"]))
            self._tensorboard.flush()
        self._rows_logged = len(self.rows)

    def close(self) -> None:
        if self._tensorboard:
            with suppress(OSError):  # `write` has already raised it
                self._tensorboard.close()


def gap_text(row: MetricsRow, rules: Rules) -> str:
    """A row's gap, by the name of what it measures, and with its 95% interval."""
    reference = "perfect" if is_solvable(rules) else "champion"
    name = gap_name({"exact": row["judge_exact"], "reference": reference})
    return f"{name} {row['gap']:.2f} [{row['gap_low']:.2f}, {row['gap_high']:.2f}]"
