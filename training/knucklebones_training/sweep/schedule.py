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
    def __init__(self, plan: Plan, folder: SweepFolder) -> None:
        self.plan, self.folder = plan, folder
        self.failures: dict[str, str] = {}  # the cause, by the run's name
        self._figures: dict[str, dict[str, float]] = {}
        self._known = {_identity(setting.config) for setting in folder.settings}
        self._before_0_3 = {repr(s.values): s for s in folder.settings if folder.format == 1}
        if plan.search:
            self._check_fit([s for s in folder.settings if not self._could_propose(s)])
            self._settings = max(plan.search.trials, len(folder.settings))
        else:
            grid: dict[str, tuple[Values, Config]] = {}
            for values in plan.grid():
                config = self._config(values)
                grid.setdefault(_identity(config), (values, config))
            self._check_fit([s for s in folder.settings if _identity(s.config) not in grid])
            if new := [setting for key, setting in grid.items() if key not in self._known]:
                folder.add(new)
            self._settings = len(grid)
        # Seed by seed, so that a sweep cut short has some result for every setting.
        runs = (Run(setting, seed) for seed in plan.seeds for setting in folder.settings)
        self._waiting = deque(run for run in runs if not folder.is_finished(run))
        self.already_finished = len(folder.settings) * len(plan.seeds) - len(self._waiting)

    @property
    def total(self) -> int:
        """Runs in the whole sweep. It falls if a search uses up its space."""
        return self._settings * len(self.plan.seeds)

    def has_next(self) -> bool:
        if not self._waiting and len(self.folder.settings) < self._settings:
            self._propose()
        return bool(self._waiting)

    def take(self) -> Run:
        return self._waiting.popleft()

    def results(self, setting: Setting) -> list[dict[str, float]]:
        """The last row of metrics of each finished run."""
        runs = [Run(setting, seed) for seed in self.plan.seeds]
        for run in runs:
            if run.name not in self._figures and self.folder.is_finished(run):
                self._figures[run.name] = self._last_row(run)
        return [self._figures[run.name] for run in runs if run.name in self._figures]

    def loss(self, setting: Setting) -> float | None:
        """The metric's mean over all seeds, turned so that lower is better. None until then."""
        if any(Run(setting, seed).name in self.failures for seed in self.plan.seeds):
            return math.inf
        figures = [row[self.plan.metric] for row in self.results(setting)]
        if len(figures) < len(self.plan.seeds):
            return None
        return fmean(figures) if self.plan.lower_is_better else -fmean(figures)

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
        from .search import proposals  # a grid has no need of Optuna

        assert self.plan.search
        history = [(setting.values, self.loss(setting)) for setting in self.folder.settings]
        for values in proposals(self.plan, self.plan.search.seed, history):
            config = self._config(values)
            if _identity(config) not in self._known:
                self._known.add(_identity(config))
                self.folder.add([(values, config)])
                self._waiting.extend(Run(self.folder.settings[-1], s) for s in self.plan.seeds)
                return
        self._settings = len(self.folder.settings)

    def _could_propose(self, setting: Setting) -> bool:
        if setting.values.keys() != self.plan.axes.keys():
            return False
        for key, axis in self.plan.axes.items():
            value = setting.values[key]
            if isinstance(axis, Range):
                if not (isinstance(value, int | float) and axis.low <= value <= axis.high):
                    return False
            elif value not in axis:
                return False
        return _identity(self._config(setting.values)) == _identity(setting.config)

    def _check_fit(self, unknown: list[Setting]) -> None:
        if unknown:
            raise InputError(
                f"{self.folder.path} holds the setting {unknown[0].name}, whose config this "
                "sweep does not give. A sweep can gain seeds, values and trials, but the rest must "
                "stay as it was, overrides included. Undo the change, or choose another --out."
            )


def _identity(config: Config) -> str:
    return config.model_dump_json()
