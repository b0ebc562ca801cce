"""One run, as a worker does it: in a folder of its own, which each checkpoint sends to storage."""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from ray import tune

from knucklebones_env.errors import InputError

from ..loading import OwnCode, stored_config


class Job(TypedDict):
    config: str  # as JSON
    resume_from: str | None  # in Tune's storage: the run as an earlier sweep left it
    needs: dict[str, float]  # CPU and GPU


def train_trial(job: Job, *, filesystem: Any, directory: str, code: dict[str, Any]) -> None:
    """Train or resume one run, and report each checkpoint to Tune."""
    from ..learners.base import DivergedError
    from ..runs.loop import run  # here, so that a node's broken library shows in the run's log

    def send(row: dict[str, float]) -> None:
        tune.report({"steps": row["steps"]}, checkpoint=tune.Checkpoint.from_directory(folder))

    with suppress(OSError):  # a config may name an opponent by a path from the driver's directory
        os.chdir(directory)
    with tempfile.TemporaryDirectory(prefix="knucklebones-") as scratch:
        folder = Path(scratch, "run")
        checkpoint = tune.get_checkpoint()
        if checkpoint is None and job["resume_from"]:
            checkpoint = tune.Checkpoint(job["resume_from"], filesystem)
        if checkpoint is not None:
            checkpoint.to_directory(folder)
        try:
            config = stored_config(json.loads(job["config"]), OwnCode(**code))
            if config.device == "auto" and not job["needs"]["GPU"]:  # Ray cannot hide Apple's
                config = config.model_copy(update={"device": "cpu"})
            run(config, folder, resume=True, on_checkpoint=send)
        except InputError as error:
            # Reported and not raised, as Tune would try again, and it would fail the same way.
            # The folder that a divergence names is gone by then.
            cause = error.cause if isinstance(error, DivergedError) else str(error)
            tune.report({"refused": cause})
