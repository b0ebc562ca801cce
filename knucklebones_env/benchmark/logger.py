"""Writes a benchmark folder from a training loop that the harness does not drive."""

from __future__ import annotations

from pathlib import Path
from types import TracebackType
from typing import Any, Self

from ..errors import InputError, whole_number
from ..files import PathLike
from .folder import FAILED, FINISHED, UNFINISHED, Folder
from .protocol import BUDGET, UNDECLARED, answer_key, checked_budget, checked_track, task_rules
from .scoring import Scorer


class RunLogger:
    """One seed of one task. Loggers for the other seeds and tasks may share `out`, even at once.

        with kb.RunLogger("runs/mine", "classic-3", seed=0, track="model-free") as logger:
            while not logger.done:
                ...
                logger.log(agent, steps)

    `rules` holds the task's rule options, and `budget` its moves. `method` names the algorithm in
    reports, and is by default the folder's name.
    """

    def __init__(
        self,
        out: PathLike,
        task: str,
        seed: int = 0,
        *,
        method: str | None = None,
        track: str = UNDECLARED,
        budget: int = BUDGET,
    ) -> None:
        self.rules, self.budget = task_rules(task).options(), checked_budget(budget)
        seed, path = whole_number("seed", seed, 0, 2**32 - 1), Path(out).expanduser()
        name = str(method or path.resolve().name)
        self._folder = Folder(path, name, checked_track(track), self.budget, "RunLogger")
        self._folder.begin()
        if (earlier := self._folder.run(task, seed)) and earlier["status"] == FINISHED:
            raise InputError(
                f"{self._folder.file(task, seed)} is a finished run. Choose another seed or "
                "folder, or remove that file."
            )
        self._scorer = Scorer(task, seed, self.budget, answer_key(task))
        self._agent: Any = None
        self._steps = 0
        self._save(UNFINISHED)

    @property
    def done(self) -> bool:
        """Whether the run has had its last measurement."""
        return not self._scorer.due

    def log(self, agent: Any, steps: int) -> float | None:
        """Say that `agent` has had `steps` moves, by both players. Call it after every update.

        At the first call on or past a mark, the agent is measured, and its gap is returned.
        """
        self._agent, self._steps = agent, whole_number("steps", steps, self._steps)
        return self._measure(self._steps)

    def close(self) -> None:
        """End a run that stops short of the budget. Its last agent stands for the marks to come."""
        if self._steps:
            self._measure(self.budget)

    def _measure(self, up_to: int) -> float | None:
        if self.done or up_to < self._scorer.due[0]:
            return None
        if self._agent is None:
            raise InputError("The logger was given None for an agent. Call log(agent, steps).")
        self._scorer.measure(self._agent, self._steps, up_to)
        self._save(FINISHED if self.done else UNFINISHED)
        return float(self._scorer.rows[-1]["gap"])

    def _save(self, status: str, **more: Any) -> None:
        self._folder.save(self._scorer.run(status, steps=self._steps, **more))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
        elif isinstance(error, Exception) and not self.done:
            self._save(FAILED, error=f"{type(error).__name__}: {str(error)[:2000]}")
