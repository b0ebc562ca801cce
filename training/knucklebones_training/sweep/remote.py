"""The benchmark's runs as Ray tasks. Results come back by value, so nodes share no disk."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

from knucklebones_env.benchmark.folder import Run
from knucklebones_env.benchmark.protocol import answer_key
from knucklebones_env.benchmark.workers import Job, Moved, Results, run_job
from knucklebones_env.errors import InputError
from knucklebones_env.files import write_bytes

_RETRIES = 3  # for each run, after its node is lost
_LOG_BYTES = 2**20  # of the end of a log


def on_ray(jobs: Sequence[Job], moved: Moved, parallel: int | None = None) -> Results:
    """Within `cluster.connected`. Each run takes one of the cluster's cores."""
    remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_on_a_node)
    waiting, running = list(reversed(jobs)), dict[Any, Job]()
    moved(jobs[0], 0)
    while waiting or running:
        while waiting and len(running) < (parallel or len(jobs)):
            job = waiting.pop()
            running[remote.remote(job, os.getcwd())] = job
        for ended in ray.wait(list(running), timeout=1)[0]:
            job = running.pop(ended)
            try:
                run, printed = ray.get(ended)
            except ray.exceptions.RayError as error:
                run, printed = job.failed("Its worker failed or was lost."), str(error).encode()
            write_bytes(job.log, printed)
            yield job, run


def _on_a_node(job: Job, directory: str) -> tuple[Run, bytes]:
    with suppress(OSError):  # a learner may read files by paths from the command's directory
        os.chdir(directory)
    try:
        answer_key(job.task)  # here, where the time that it takes is not held against the learner
    except InputError as error:
        return job.failed(f"Its node could not solve {job.task}. {error}"), b""
    with tempfile.TemporaryDirectory(prefix="knucklebones-") as scratch:
        log = Path(scratch, "log")
        return run_job(replace(job, log=log)), log.read_bytes()[-_LOG_BYTES:]
