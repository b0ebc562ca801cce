"""The training loop, which every algorithm shares."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from knucklebones_env import __version__
from knucklebones_env.errors import InputError
from knucklebones_env.files import PathLike
from knucklebones_env.networks.export import Export

from ..config.loading import load_config
from ..config.schema import Config
from ..learners.base import Learner
from ..learners.ppo import PpoLearner
from ..learners.value import FitLearner, TdLearner
from .folder import RunFolder
from .monitor import Monitor, Row
from .process import stop_requests, tuned_for_training

Report = Callable[[float, float, str], None]  # steps done, steps in all, and a remark
LEARNERS: dict[str, type[Learner]] = {"ppo": PpoLearner, "td": TdLearner, "fit": FitLearner}
_log = logging.getLogger("knucklebones_env")


def train(
    config: PathLike,
    out: PathLike,
    overrides: Sequence[str] | Mapping[str, Any] = (),
    *,
    resume: bool = False,
) -> Path:
    """Do what `knucklebones train` does, and give the run folder."""
    run(load_config(config, overrides), Path(out).expanduser(), resume=resume)
    return Path(out).expanduser()


def run(
    config: Config,
    out: Path,
    *,
    resume: bool = False,
    report: Report | None = None,
    on_checkpoint: Callable[[Row], None] | None = None,
) -> Row:
    """Train into `out`, and give the last row of metrics.

    `on_checkpoint` gets the steps and the latest metrics whenever the folder is ready to resume
    from. After Ctrl-C the run is saved, and KeyboardInterrupt is raised.
    """
    folder = RunFolder(out)
    with tuned_for_training(config.threads):
        # Whatever can be wrong with the config shows here, before the folder is touched.
        training = _Training(config, folder, on_checkpoint or (lambda _: None))
        with stop_requests() as stop, folder.claimed(config, resume=resume):
            folder.describe(config)
            training.begin()
            while training.learner.steps < config.total_steps:
                if report:
                    report(training.learner.steps, config.total_steps, training.monitor.remark())
                training.advance(stop.is_set)
            if report:
                report(config.total_steps, config.total_steps, training.monitor.remark())
    return training.monitor.rows[-1]


class _Training:
    def __init__(self, config: Config, folder: RunFolder, saved: Callable[[Row], None]) -> None:
        self.config, self.folder, self._saved = config, folder, saved
        self.learner = LEARNERS[config.algorithm](config)
        self.monitor = Monitor(config, folder.path)
        self._began = time.monotonic()

    def begin(self) -> None:
        checkpoint = self.folder.last_checkpoint()
        if checkpoint is None:
            self._score({})
            self._save()
            return
        self.learner.restore(checkpoint.origin["steps"], checkpoint.resume)
        log = json.loads(checkpoint.resume["log"].tobytes())
        self.monitor.rows, self._began = log["rows"], time.monotonic() - log["seconds"]
        self.monitor.write()
        self.folder.save_policy(checkpoint)
        _log.warning("Going on from the checkpoint at step %s.", f"{self.learner.steps:,}")

    def advance(self, stopping: Callable[[], bool]) -> None:
        config, learner = self.config, self.learner
        before = learner.steps
        statistics = learner.advance()
        if not (learner.network.is_finite() and np.isfinite(list(statistics.values())).all()):
            raise InputError(
                f"Training diverged (a NaN, or weights out of all range) after step {before:,}. "
                f"The last good checkpoint is in place in {self.folder.path}. "
                "Start a new run with a lower optimizer.learning_rate."
            )

        finished = learner.steps >= config.total_steps
        stop = stopping() and not finished

        def due(every: int) -> bool:
            return finished or learner.steps // every > before // every

        if due(config.evaluation.every):
            self._score(statistics)
        if due(config.checkpoint_every) or stop:
            self._save()
        if stop:
            _log.warning(
                "Stopped at step %s, with a usable policy in %s. Pass --resume to go on.",
                f"{learner.steps:,}",
                self.folder.path,
            )
            raise KeyboardInterrupt

    def _export(self) -> Export:
        origin = {"steps": self.learner.steps, "config": self.config.model_dump()}
        return replace(self.learner.network.export(), origin=origin | {"version": __version__})

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def _score(self, statistics: Row) -> None:
        export = self._export()
        row = {"steps": self.learner.steps, "seconds": self._seconds()} | statistics
        if self.monitor.score(export, row):
            self.folder.save_policy(export, best=True)
        self.monitor.write()

    def _save(self) -> None:
        log = json.dumps({"rows": self.monitor.rows, "seconds": self._seconds()})
        state = self.learner.state() | {"log": np.frombuffer(log.encode(), np.uint8)}
        self.folder.save(replace(self._export(), resume=state))
        self._saved(self.monitor.rows[-1] | {"steps": self.learner.steps})
