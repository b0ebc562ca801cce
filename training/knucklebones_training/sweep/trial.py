"""The Tune trainable: one run, on a worker.

It trains in a temporary run folder, and reports a copy of that whole folder as each checkpoint.
"""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from pyarrow import fs
from ray import tune

from knucklebones_env.errors import InputError

from ..loading import OwnCode, stored_config


class TrialConfig(TypedDict):
    """What Tune passes to `train_trial`."""

    config: str  # the run's config, as JSON
    resume_from: str | None  # a checkpoint from an earlier command, as a path in Tune's storage
    resources: dict[str, float]  # how many of "CPU" and "GPU" it reserves


def train_trial(
    trial_config: TrialConfig,
    *,
    filesystem: fs.FileSystem,
    directory: str,
    code: dict[str, str | None],
) -> None:
    """Train or resume one run, and report each checkpoint to Tune.

    `filesystem` is Tune's storage, and `directory` the driver's working directory. `code` may name
    the user's `learner` and `network`, as `module:Class`.
    """
    from ..learners.base import DivergedError
    from ..runs.loop import run  # here, so that a node's broken library shows in the run's log

    def report_checkpoint(row: dict[str, float]) -> None:
        tune.report({"steps": row["steps"]}, checkpoint=tune.Checkpoint.from_directory(folder))

    with suppress(OSError):  # a config may name an opponent by a path from the driver's directory
        os.chdir(directory)
    with tempfile.TemporaryDirectory(prefix="knucklebones-") as scratch:
        folder = Path(scratch, "run")
        checkpoint = tune.get_checkpoint()
        if checkpoint is None and trial_config["resume_from"]:
            checkpoint = tune.Checkpoint(trial_config["resume_from"], filesystem)
        if checkpoint is not None:
            checkpoint.to_directory(folder)
        try:
            config = stored_config(json.loads(trial_config["config"]), OwnCode(**code))
            # Ray hides a CUDA device from a run that reserves none, but not Apple's GPU.
            if config.device == "auto" and not trial_config["resources"]["GPU"]:
                config = config.model_copy(update={"device": "cpu"})
            run(config, folder, resume=True, on_checkpoint=report_checkpoint)
        except InputError as error:
            # Reported and not raised, as Tune would try again, and it would fail the same way.
            # The folder that a divergence names is gone by then.
            cause = error.cause if isinstance(error, DivergedError) else str(error)
            tune.report({"failure": cause})
