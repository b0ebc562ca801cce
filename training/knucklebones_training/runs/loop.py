"""The training loop, which every algorithm shares."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from knucklebones_env import __version__
from knucklebones_env.agents.exported import origin_of
from knucklebones_env.errors import log
from knucklebones_env.files import PathLike
from knucklebones_env.judges.find import solve_if_quick
from knucklebones_env.networks.export import Export
from knucklebones_env.progress import Advance
from knucklebones_env.runs import MetricsRow, checkpoints

from ..config.schema import Config
from ..learners.base import DivergedError, Learner, make_learner
from ..learners.saved import LearnerState, as_json
from ..loading import Overrides, load_config
from ..loading.stored import renamed_agent
from ..networks.own import ModuleLike
from .folder import RunFolder
from .monitor import Monitor
from .plan import plan_text
from .signals import stop_requests


def train(
    config: PathLike,
    out: PathLike,
    overrides: Overrides = (),
    *,
    resume: bool = False,
    network: ModuleLike | str | None = None,
    learner: type[Learner] | str | None = None,
) -> Path:
    """Train an agent, as `knucklebones train` does, and give the run folder `out`.

    `config` is a YAML file, a run folder or a shipped name. `overrides` is a dict of dotted keys,
    or a list of `key=value` strings. `network` is a torch module of your own, or its class, and
    `learner` is a subclass of `Learner`.
    """
    folder = Path(out).expanduser()
    resuming = folder if resume else None
    resolved = load_config(config, overrides, learner=learner, network=network, resuming=resuming)
    run(resolved, folder, resume=resume)
    return folder


def run(
    config: Config,
    out: Path,
    *,
    resume: bool = False,
    announce: Callable[[str], None] = log.info,
    report: Advance | None = None,
    on_checkpoint: Callable[[MetricsRow], None] | None = None,
) -> MetricsRow:
    """Train into `out`, and give the last row of metrics.

    `announce` gets a few lines on what the run will do. `on_checkpoint` gets the steps and the
    latest metrics whenever the folder is ready to resume from. After Ctrl-C the run is saved, and
    KeyboardInterrupt is raised.
    """
    folder = RunFolder(out)
    # Whatever can be wrong with the config shows here, before the folder is touched.
    trainer = _Trainer(config, folder, on_checkpoint or (lambda _: None))
    learner, monitor = trainer.learner, trainer.monitor
    with folder.claimed(learner, resume=resume), closing(monitor):
        checkpoint = folder.rewind()
        announce(plan_text(learner))
        solve_if_quick(learner.rules)
        with stop_requests() as stop:
            trainer.begin(checkpoint)
            while learner.steps < config.total_steps:
                if report:
                    report(learner.steps, config.total_steps, monitor.progress_text())
                trainer.advance(stop.is_set)
        if report:
            report(config.total_steps, config.total_steps, monitor.progress_text())
    return monitor.rows[-1]


class _Trainer:
    """A learner with its folder and monitor: it iterates, evaluates and saves on schedule."""

    def __init__(
        self, config: Config, folder: RunFolder, on_checkpoint: Callable[[MetricsRow], None]
    ) -> None:
        self.config, self.folder, self._on_checkpoint = config, folder, on_checkpoint
        self._fresh = not checkpoints(folder.path)
        self.learner = make_learner(config, resuming=not self._fresh)
        self.monitor = Monitor(config, folder.path)
        self._state = LearnerState(self.learner)
        self.learner.export()  # a network that cannot be exported fails before any training
        self._start_time = time.monotonic()
        self._provenance: dict[str, bool] = {}

    def begin(self, checkpoint: Export | None) -> None:
        """Resume from `checkpoint`, or else evaluate and save the untrained policy."""
        if checkpoint is None:
            if not self._fresh:
                self.learner.start()
            self._provenance = self.config.provenance()
            self.folder.describe(self.config)
            self._score({})
            self._save()
            return
        self._state.restore(checkpoint.resume)
        self.folder.describe(self.config)
        self.learner.steps, origin = checkpoint.origin["steps"], origin_of(checkpoint)
        uses_rules = checkpoint.origin.get("uses_rules", origin.rules)
        self._provenance = {"answer_key": origin.answer_key, "uses_rules": uses_rules}
        stored = checkpoint.resume
        history = json.loads(stored["_log" if "_log" in stored else "log"].tobytes())
        self.monitor.rows = [
            {renamed_agent(k): v for k, v in row.items()} for row in history["rows"]
        ]
        self._start_time = time.monotonic() - history["seconds"]
        self.monitor.write()
        self.folder.save_policy(checkpoint)
        log.warning("Going on from the checkpoint at step %s.", f"{self.learner.steps:,}")

    def advance(self, stop_requested: Callable[[], bool]) -> None:
        """Run one iteration, and then any evaluation or checkpoint that is due."""
        config, learner = self.config, self.learner
        before = learner.steps
        try:
            statistics = learner.play_round()
        except DivergedError as error:
            raise DivergedError(error.cause, self.folder.path) from None

        finished = learner.steps >= config.total_steps
        stop = stop_requested() and not finished

        def due(every: int) -> bool:
            return finished or learner.steps // every > before // every

        if due(config.evaluation.every):
            self._score(statistics)
        if due(config.checkpoint_every) or stop:
            self._save()
        if stop:
            log.warning(
                "Stopped at step %s, with a usable policy in %s. Pass --resume to go on.",
                f"{learner.steps:,}",
                self.folder.path,
            )
            raise KeyboardInterrupt

    def _export(self) -> Export:
        origin = {
            "steps": self.learner.steps,
            "config": self.config.model_dump(),
            "version": __version__,
        }
        return replace(self.learner.export(), origin=origin | self._provenance)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._start_time, 2)

    def _score(self, statistics: MetricsRow) -> None:
        export = self._export()
        row = {"steps": self.learner.steps, "seconds": self._seconds()}
        row |= {name: value for name, value in statistics.items() if name not in row}
        if self.monitor.score(export, row):
            self.folder.save_policy(export, best=True)
        self.monitor.write()

    def _save(self) -> None:
        history = as_json({"rows": self.monitor.rows, "seconds": self._seconds()})
        state = self._state.state() | {"_log": history}
        self.folder.save(replace(self._export(), resume=state))
        self._on_checkpoint(self.monitor.rows[-1] | {"steps": self.learner.steps})
