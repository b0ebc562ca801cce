"""Has Ray Tune train a schedule's runs, and brings their checkpoints home."""

from __future__ import annotations

import functools
import io
import os
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import ray
from ray import tune

from knucklebones_env.errors import InputError, log
from knucklebones_env.files import write_bytes
from knucklebones_env.progress import Advance

from . import cluster, storage
from .folder import Run
from .schedule import Schedule
from .trial import Job, train_trial

RETRIES = 3  # for each run, after its worker is lost or crashes


def carry_out(
    schedule: Schedule,
    report: Advance,
    *,
    address: str | None = None,
    storage_uri: str | None = None,
    parallel: int | None = None,
) -> None:
    """Train every run that is not finished. Those that fail are left in `schedule.failures`."""
    if not schedule.has_next():
        return
    with (
        redirect_stdout(io.StringIO()),  # Tune prints a banner even when told to be silent
        cluster.connected(address),
        storage.opened(
            storage_uri, schedule.folder.tune_storage, relay=address is not None
        ) as store,
    ):
        source = _Searcher(schedule, store, can_grow=address is not None)
        trainable = functools.partial(
            train_trial, filesystem=store.filesystem, directory=os.getcwd(), code=schedule.plan.code
        )
        # Tune would otherwise bring workers up one at a time. A search looks ahead less, so that
        # its proposals draw on more results.
        ahead = 1 if schedule.plan.search else max(1, int(ray.cluster_resources().get("CPU", 1)))
        os.environ.setdefault("TUNE_MAX_PENDING_TRIALS_PG", str(ahead))
        collector = _Collector(schedule, source.runs, report)
        tune.run(
            tune.with_resources(trainable, _resources),
            name=store.name,
            storage_path=store.root,
            storage_filesystem=store.filesystem,
            search_alg=source,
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


def _resources(job: Job) -> Any:
    return tune.PlacementGroupFactory([job["needs"]])


class _Searcher(tune.search.Searcher):  # type: ignore[misc]
    """Hands the schedule's runs to Tune."""

    def __init__(self, schedule: Schedule, store: storage.Storage, *, can_grow: bool) -> None:
        super().__init__()
        self._schedule, self._store, self._can_grow = schedule, store, can_grow
        self._warned = False
        self.runs: dict[str, Run] = {}  # by Tune's id for the trial

    def suggest(self, trial_id: str) -> Any:
        if not self._schedule.has_next():
            return self.FINISHED
        run = self.runs[trial_id] = self._schedule.take()
        needs = {"CPU": run.config.threads, "GPU": self._schedule.plan.gpus}
        self._check_room(needs)
        resume_from = None
        copy = self._schedule.folder.newest_copy(run)
        if copy and int(copy.name):
            log.warning("%s goes on from step %s.", run.name, f"{int(copy.name):,}")
            resume_from = self._store.upload(copy, f"begun-{trial_id}")
        return Job(config=run.config.model_dump_json(), resume_from=resume_from, needs=needs)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The schedule reads results from the finished runs' folders."""

    def save(self, checkpoint_path: str) -> None:
        """The sweep's folder holds all the state, and no pickle is wanted."""

    def _check_room(self, needs: dict[str, float]) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if self._warned or any(all(has.get(k, 0) >= n for k, n in needs.items()) for has in nodes):
            return
        lack = f"A run needs {needs['CPU']} cores and {needs['GPU']:g} GPUs, which no node has."
        if not self._can_grow:
            raise InputError(f"{lack} Lower threads in the config, or gpus in the sweep file.")
        log.warning("%s Waiting for such a node to join the cluster.", lack)
        self._warned = True


class _Collector(tune.Callback):  # type: ignore[misc]
    """Copies each checkpoint from Tune's storage to the sweep's folder, and tells of progress."""

    def __init__(self, schedule: Schedule, runs: dict[str, Run], report: Advance) -> None:
        self._schedule, self._runs, self._report = schedule, runs, report
        self.ended = schedule.already_finished
        self._shares: dict[str, float] = {}  # how far each run under way has come
        self._fault: Exception | None = None

    def on_checkpoint(self, *, trial: Any, checkpoint: Any, **_: Any) -> None:
        run = self._runs[trial.trial_id]
        try:
            steps = self._schedule.folder.receive(run, checkpoint.to_directory)
        except OSError as error:
            self._fault = error  # Tune would swallow it here, and train on with nothing kept
        else:
            self._shares[run.name] = min(1, steps / run.config.total_steps)

    def on_step_end(self, **_: Any) -> None:
        if self._fault:
            raise self._fault
        total = self._schedule.total
        self._report(self.ended + sum(self._shares.values()), total, f"{self.ended}/{total} runs")

    def on_trial_recover(self, *, trial: Any, **_: Any) -> None:
        run = self._runs[trial.trial_id]
        copy = self._schedule.folder.newest_copy(run)
        if not self._schedule.folder.is_finished(run):
            steps = f"{int(copy.name) if copy else 0:,}"
            log.warning("%s lost its worker, and goes on from step %s.", run.name, steps)

    def on_trial_complete(self, *, trial: Any, **_: Any) -> None:
        self._end(trial, trial.last_result.get("refused", "Its last checkpoint did not arrive."))

    def on_trial_error(self, *, trial: Any, **_: Any) -> None:
        # Tune's text of the errors, as its other form is a pickle that has been through storage.
        text = Path(trial.error_file).read_bytes() if trial.error_file else b""
        file = self._schedule.folder.path / f"{self._runs[trial.trial_id].name}.log"
        earlier = file.read_bytes() if file.exists() else b""
        write_bytes(file, earlier + text, force=True)
        self._end(trial, f"Its worker crashed or was lost {RETRIES + 1} times. See {file}.")

    def _end(self, trial: Any, cause_if_unfinished: str) -> None:
        run = self._runs[trial.trial_id]
        self.ended += 1
        self._shares.pop(run.name, None)
        if not self._schedule.folder.is_finished(run):
            self._schedule.failures[run.name] = cause_if_unfinished
            log.warning("%s failed. %s", run.name, cause_if_unfinished)
