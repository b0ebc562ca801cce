"""Which run comes next, from the plan and from what the folder already holds."""

from __future__ import annotations

import math
from collections import deque
from statistics import fmean

from knucklebones_env.errors import InputError
from knucklebones_env.runs import read_metrics

from ..config.schema import Config
from .folder import Run, Setting, SweepFolder
from .plan import Plan, Values
from .schema import Range


class Schedule:
    """The queue of a sweep's unfinished runs. `folder` must be claimed.

    A grid's settings are all stored at once. A search proposes its next setting whenever the queue
    is empty. Either way, a folder with a setting that the plan could not give is refused.
    """

    def __init__(self, plan: Plan, folder: SweepFolder) -> None:
        self.plan, self.folder = plan, folder
        self.failures: dict[str, str] = {}  # the cause, by the run's name
        self._final_rows: dict[str, dict[str, float]] = {}
        self._tried = {_config_key(setting.config) for setting in folder.settings}
        self._before_0_3 = {repr(s.values): s for s in folder.settings if folder.format == 1}
        if plan.search:
            self._refuse_unknown([s for s in folder.settings if not self._could_propose(s)])
            self._n_settings = max(plan.search.trials, len(folder.settings))
        else:
            grid: dict[str, tuple[Values, Config]] = {}
            for values in plan.grid():
                config = self._config(values)
                grid.setdefault(_config_key(config), (values, config))
            self._refuse_unknown([s for s in folder.settings if _config_key(s.config) not in grid])
            if new := [setting for key, setting in grid.items() if key not in self._tried]:
                folder.add(new)
            self._n_settings = len(grid)
        # Seed by seed, so that a sweep cut short has some result for every setting.
        runs = (Run(setting, seed) for seed in plan.seeds for setting in folder.settings)
        self._queue = deque(run for run in runs if not folder.is_finished(run))
        self.already_finished = len(folder.settings) * len(plan.seeds) - len(self._queue)

    @property
    def total(self) -> int:
        """Runs in the whole sweep. It falls if a search uses up its space."""
        return self._n_settings * len(self.plan.seeds)

    def has_next(self) -> bool:
        """Whether `take` has a run to give. In a search, this may propose and store a setting."""
        if not self._queue and len(self.folder.settings) < self._n_settings:
            self._propose()
        return bool(self._queue)

    def take(self) -> Run:
        return self._queue.popleft()

    def final_metrics(self, setting: Setting) -> list[dict[str, float]]:
        """The last row of metrics.csv, for each of the setting's finished runs."""
        runs = [Run(setting, seed) for seed in self.plan.seeds]
        for run in runs:
            if run.name not in self._final_rows and self.folder.is_finished(run):
                self._final_rows[run.name] = self._last_row(run)
        return [self._final_rows[run.name] for run in runs if run.name in self._final_rows]

    def objective(self, setting: Setting) -> float | None:
        """What a search minimises: the metric's mean over seeds, negated if higher is better.

        It is infinite if a run has failed, and otherwise None until every seed has finished.
        """
        if any(Run(setting, seed).name in self.failures for seed in self.plan.seeds):
            return math.inf
        values = [row[self.plan.metric] for row in self.final_metrics(setting)]
        if len(values) < len(self.plan.seeds):
            return None
        return fmean(values) if self.plan.lower_is_better else -fmean(values)

    def _config(self, values: Values) -> Config:
        """A sweep that began before 0.3 keeps the defaults of its most similar stored setting."""
        stored = self._before_0_3
        nearest = stored.get(repr(values)) or max(
            (s for s in stored.values() if s.values.get("algorithm") == values.get("algorithm")),
            key=lambda setting: sum(setting.values.get(key) == values[key] for key in values),
            default=None,
        )
        return self.plan.config(values, nearest.config if nearest else None)

    def _last_row(self, run: Run) -> dict[str, float]:
        path = self.folder.path / run.name
        rows = read_metrics(path)
        if not rows or self.plan.metric not in rows[-1]:
            raise InputError(
                f"The metrics of {path} do not end with {self.plan.metric}. "
                "Move that folder away, and the sweep will train the run again."
            )
        return rows[-1]

    def _propose(self) -> None:
        """Store and queue the search's next new setting. If there is none, the search ends."""
        from .search import proposals  # a grid has no need of Optuna

        assert self.plan.search
        history = [(setting.values, self.objective(setting)) for setting in self.folder.settings]
        for values in proposals(self.plan, self.plan.search.seed, history):
            config = self._config(values)
            if _config_key(config) not in self._tried:
                self._tried.add(_config_key(config))
                self.folder.add([(values, config)])
                self._queue.extend(Run(self.folder.settings[-1], s) for s in self.plan.seeds)
                return
        self._n_settings = len(self.folder.settings)

    def _could_propose(self, setting: Setting) -> bool:
        """Whether a stored setting lies in the search space, and still gives the same config."""
        if setting.values.keys() != self.plan.axes.keys():
            return False
        for key, axis in self.plan.axes.items():
            value = setting.values[key]
            if isinstance(axis, Range):
                if not (isinstance(value, int | float) and axis.low <= value <= axis.high):
                    return False
            elif value not in axis:
                return False
        return _config_key(self._config(setting.values)) == _config_key(setting.config)

    def _refuse_unknown(self, unknown: list[Setting]) -> None:
        if unknown:
            raise InputError(
                f"{self.folder.path} holds the setting {unknown[0].name}, whose config this "
                "sweep does not give. A sweep can gain seeds, values and trials, but the rest must "
                "stay as it was, overrides included. Undo the change, or choose another --out."
            )


def _config_key(config: Config) -> str:
    """Equal for two settings that resolve to one config, however their values were spelled."""
    return config.model_dump_json()
