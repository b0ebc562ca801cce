"""The benchmark's runs as Ray tasks. JobResults come back by value, so nodes share no disk."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import ray

from knucklebones_env.benchmark.folder import Run
from knucklebones_env.benchmark.job import Job, JobResults, ProgressCallback
from knucklebones_env.benchmark.workers import run_job
from knucklebones_env.errors import InputError
from knucklebones_env.files import write_bytes

_RETRIES = 3  # for each run, after its node is lost
_LOG_BYTES = 2**20  # how much of a log's end comes back


def on_ray(jobs: Sequence[Job], moved: ProgressCallback, parallel: int | None = None) -> JobResults:
    """Run the jobs on Ray, at one core each, and yield each (job, run) as it ends.

    Call it within `cluster.connected`. Progress is known only as runs end.
    """
    remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run_on_node)
    waiting = list(reversed(jobs))
    running: dict[ray.ObjectRef, Job] = {}
    moved(jobs[0], 0)
    while waiting or running:
        while waiting and len(running) < (parallel or len(jobs)):
            job = waiting.pop()
            running[remote.remote(job, os.getcwd())] = job
        for ended in ray.wait(list(running), timeout=1)[0]:
            job = running.pop(ended)
            try:
                run, output, saved = ray.get(ended)
            except ray.exceptions.RayError as error:
                run, output = job.failed("Its worker failed or was lost."), str(error).encode()
                saved = {}
            job.prepare()
            write_bytes(job.log, output, force=True)
            for name, data in saved.items():
                write_bytes(job.folder / name, data, force=False)
            yield job, run


def _run_on_node(job: Job, directory: str) -> tuple[Run, bytes, dict[str, bytes]]:
    """Returns the run, the end of its log, and the files that its learner saved, by path."""
    with suppress(OSError):  # a learner may read files by paths from the command's directory
        os.chdir(directory)
    try:  # here, where the time that it takes is not held against the learner
        job.protocol.answer_key(job.task)
    except InputError as error:
        return job.failed(f"Its node could not solve {job.task}. {error}"), b"", {}
    with tempfile.TemporaryDirectory(prefix="knucklebones-") as scratch:
        job = replace(job, log=Path(scratch, job.log.name))
        run = run_job(job)
        files = [file for file in job.folder.rglob("*") if file.is_file()]
        saved = {file.relative_to(job.folder).as_posix(): file.read_bytes() for file in files}
        return run, job.log.read_bytes()[-_LOG_BYTES:], saved
