"""A run that is still to be made, and the interface of whatever executes it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..user_code import UserCode
from .folder import FAILED, Run, start_afresh
from .harness import Learn
from .protocol import CURRENT, Protocol


@dataclass(frozen=True)
class Job:
    """All that a worker needs to make one run. It is pickled, and sent to that process."""

    load: Callable[[], Learn]  # called in the worker, so it must be picklable
    task: str
    seed: int
    budget: int
    track: str
    patience: float  # seconds without a move or a measurement, after which the run fails
    log: Path  # for all that the learner prints
    code: tuple[UserCode, ...] = ()  # the user's, which `load` imports
    protocol: Protocol = CURRENT

    @property
    def folder(self) -> Path:
        """The run's own, which the learner gets as `task.folder`."""
        return self.log.with_suffix("")

    def prepare(self) -> None:
        """Create an empty folder and log, setting aside those of an earlier attempt."""
        start_afresh(self.folder)
        self.log.touch()

    def failed(self, cause: str) -> Run:
        return {"task": self.task, "seed": self.seed, "status": FAILED, "error": cause, "marks": []}


ProgressCallback = Callable[
    [Job, int], None
]  # a progress callback, given a job and its moves so far
JobResults = Generator[tuple[Job, Run], None, None]  # each run, as it ends
JobExecutor = Callable[
    [Sequence[Job], ProgressCallback], JobResults
]  # executes jobs, locally or on a Ray cluster
