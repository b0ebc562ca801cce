"""Runs a schedule on Ray Tune, and copies each checkpoint into the sweep's folder."""

from __future__ import annotations

import functools
import io
import os
from contextlib import redirect_stdout
from pathlib import Path

import ray
from ray import tune
from ray.tune.experiment import Trial

from knucklebones_env.errors import InputError, log
from knucklebones_env.files import write_bytes
from knucklebones_env.progress import Advance

from . import cluster, storage
from .folder import Run
from .schedule import Schedule
from .trial import TrialConfig, train_trial

RETRIES = 3  # for each run, after its worker is lost or crashes


def run_sweep(
    schedule: Schedule,
    progress: Advance,
    *,
    address: str | None = None,
    storage_uri: str | None = None,
    parallel: int | None = None,
) -> None:
    """Train every run that is not finished. Those that fail are listed in `schedule.failures`.

    `address` is a cluster's head. Without it, a local Ray is started. Raises KeyboardInterrupt if
    Tune stops before every run has ended.
    """
    if not schedule.has_next():
        return
    with (
        redirect_stdout(io.StringIO()),  # Tune prints a banner even when told to be silent
        cluster.connected(address),
        storage.open_storage(
            storage_uri, schedule.folder.tune_storage, relay=address is not None
        ) as store,
    ):
        searcher = _Searcher(schedule, store, can_grow=address is not None)
        trainable = functools.partial(
            train_trial, filesystem=store.filesystem, directory=os.getcwd(), code=schedule.plan.code
        )
        # Tune would otherwise bring workers up one at a time. A search looks ahead less, so that
        # its proposals draw on more results.
        max_pending = (
            1 if schedule.plan.search else max(1, int(ray.cluster_resources().get("CPU", 1)))
        )
        os.environ.setdefault("TUNE_MAX_PENDING_TRIALS_PG", str(max_pending))
        collector = _Collector(schedule, searcher.runs, progress)
        tune.run(
            tune.with_resources(trainable, _placement_group),
            name=store.name,
            storage_path=store.root,
            storage_filesystem=store.filesystem,
            search_alg=searcher,
            num_samples=-1,
            max_concurrent_trials=parallel,
            max_failures=RETRIES,
            checkpoint_config=tune.CheckpointConfig(num_to_keep=2),
            callbacks=[collector],
            trial_dirname_creator=lambda trial: trial.trial_id,
            reuse_actors=True,  # importing torch takes longer than a short run
            raise_on_failed_trial=False,
            verbose=0,
        )
    # Tune also returns on SIGUSR1, which job schedulers send ahead of a time limit.
    if collector.ended < schedule.total:
        raise KeyboardInterrupt


def _placement_group(trial_config: TrialConfig) -> tune.PlacementGroupFactory:
    return tune.PlacementGroupFactory([trial_config["resources"]])


class _Searcher(tune.search.Searcher):  # type: ignore[misc]
    """Feeds the schedule's runs to Tune, each with the checkpoint that it should resume from."""

    def __init__(self, schedule: Schedule, store: storage.Storage, *, can_grow: bool) -> None:
        super().__init__()
        self._schedule, self._store, self._can_grow = schedule, store, can_grow
        self._warned = False
        self.runs: dict[str, Run] = {}  # by Tune's id for the trial

    def suggest(self, trial_id: str) -> TrialConfig | str:
        if not self._schedule.has_next():
            return str(self.FINISHED)
        run = self.runs[trial_id] = self._schedule.take()
        resources = {"CPU": run.config.threads, "GPU": self._schedule.plan.gpus}
        self._check_capacity(resources)
        resume_from = None
        latest = self._schedule.folder.latest_checkpoint(run)
        if latest and int(latest.name):
            log.warning("%s goes on from step %s.", run.name, f"{int(latest.name):,}")
            resume_from = self._store.upload(latest, f"begun-{trial_id}")
        return TrialConfig(
            config=run.config.model_dump_json(), resume_from=resume_from, resources=resources
        )

    def on_trial_complete(self, trial_id: str, result: object = None, error: bool = False) -> None:
        """The schedule reads results from the finished runs' folders."""

    def save(self, checkpoint_path: str) -> None:
        """The sweep's folder holds all the state, and no pickle is wanted."""

    def _check_capacity(self, resources: dict[str, float]) -> None:
        """Refuse a run that fits on no node, or only warn if the cluster may gain one."""
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if self._warned or any(
            all(node.get(k, 0) >= n for k, n in resources.items()) for node in nodes
        ):
            return
        cpus, gpus = resources["CPU"], resources["GPU"]
        problem = f"A run needs {cpus} cores and {gpus:g} GPUs, which no node has."
        if not self._can_grow:
            raise InputError(f"{problem} Lower threads in the config, or gpus in the sweep file.")
        log.warning("%s Waiting for such a node to join the cluster.", problem)
        self._warned = True


class _Collector(tune.Callback):  # type: ignore[misc]
    """Copies checkpoints from Tune's storage to the sweep's folder, and reports progress."""

    def __init__(self, schedule: Schedule, runs: dict[str, Run], progress: Advance) -> None:
        self._schedule, self._runs, self._progress = schedule, runs, progress
        self.ended = schedule.already_finished
        self._fractions: dict[str, float] = {}  # the share of its steps that each live run has done
        self._error: Exception | None = None

    def on_checkpoint(self, *, trial: Trial, checkpoint: tune.Checkpoint, **_: object) -> None:
        run = self._runs[trial.trial_id]
        try:
            steps = self._schedule.folder.store_checkpoint(run, checkpoint.to_directory)
        except OSError as error:
            self._error = error  # Tune would swallow it here, and train on with nothing kept
        else:
            self._fractions[run.name] = min(1, steps / run.config.total_steps)

    def on_step_end(self, **_: object) -> None:
        if self._error:
            raise self._error
        total = self._schedule.total
        self._progress(
            self.ended + sum(self._fractions.values()), total, f"{self.ended}/{total} runs"
        )

    def on_trial_recover(self, *, trial: Trial, **_: object) -> None:
        run = self._runs[trial.trial_id]
        latest = self._schedule.folder.latest_checkpoint(run)
        if not self._schedule.folder.is_finished(run):
            steps = f"{int(latest.name) if latest else 0:,}"
            log.warning("%s lost its worker, and goes on from step %s.", run.name, steps)

    def on_trial_complete(self, *, trial: Trial, **_: object) -> None:
        self._end(trial, trial.last_result.get("failure", "Its last checkpoint did not arrive."))

    def on_trial_error(self, *, trial: Trial, **_: object) -> None:
        # The text file, since Tune's other record of the error would have to be unpickled.
        text = Path(trial.error_file).read_bytes() if trial.error_file else b""
        file = self._schedule.folder.path / f"{self._runs[trial.trial_id].name}.log"
        earlier = file.read_bytes() if file.exists() else b""
        write_bytes(file, earlier + text, force=True)
        self._end(trial, f"Its worker crashed or was lost {RETRIES + 1} times. See {file}.")

    def _end(self, trial: Trial, cause_if_unfinished: str) -> None:
        run = self._runs[trial.trial_id]
        self.ended += 1
        self._fractions.pop(run.name, None)
        if not self._schedule.folder.is_finished(run):
            self._schedule.failures[run.name] = cause_if_unfinished
            log.warning("%s failed. %s", run.name, cause_if_unfinished)
