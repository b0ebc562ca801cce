"""Writes a benchmark folder from a training loop that the harness does not drive."""

from __future__ import annotations

import weakref
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn, Self

from ..agents.base import AgentLike
from ..errors import InputError, log, whole_number
from ..files import PathLike, exclusive
from .code import script_watch
from .folder import FAILED, FINISHED, UNFINISHED, Folder, Measurement, Status, start_afresh
from .notes import notes_on_run
from .protocol import CURRENT, MAX_SEED, UNDECLARED
from .scoring import Scorer
from .settings import as_stored, checked_flat
from .task import Task

_STRIDES = 8  # the latest calls, from which the next one's moves are foreseen


class RunLogger:
    """One seed of one task. Loggers for the other seeds and tasks may share `out`, even at once.

        with kb.RunLogger("runs/mine", "classic-3", seed=0, track="model-free") as logger:
            while not logger.done:
                ...
                logger.log(agent, steps)

    `rules` holds the task's rule options, `budget` its moves, and `folder` is the run's own, to
    save in. `method` names the algorithm in reports, and is by default the name of `out`.
    `settings` are stored, and must be the same for every run in `out`. `flat` says whether the
    network is flat.
    """

    def __init__(
        self,
        out: PathLike,
        task: str,
        seed: int = 0,
        *,
        method: str | None = None,
        track: str = UNDECLARED,
        budget: int = CURRENT.budget,
        settings: dict[str, Any] | None = None,
        flat: bool | None = None,
    ) -> None:
        self.rules, self.budget = CURRENT.rules(task).options(), CURRENT.checked_budget(budget)
        seed, path = whole_number("seed", seed, 0, MAX_SEED), Path(out).expanduser().resolve()
        track, name = CURRENT.checked_track(track), str(method or path.name)
        about = as_stored(settings or {}), checked_flat(flat), CURRENT
        self._folder = Folder(path, name, track, self.budget, "RunLogger", *about)
        self._folder.begin()
        file, self.folder = self._folder.file(task, seed), self._folder.place(task, seed)
        file.parent.mkdir(exist_ok=True)
        busy = f"Another logger is writing {file}. Close that one, or choose another seed."
        with ExitStack() as held:
            held.enter_context(exclusive(file.with_name(f".{file.stem}.lock"), busy))
            if (earlier := self._folder.run(task, seed)) and earlier["status"] == FINISHED:
                raise InputError(
                    f"{file} is a finished run. Choose another seed or folder, or remove that file."
                )
            finished, watch = self._folder.finished_runs(), script_watch()
            self._folder.refuse_edits(name for run in finished for name in watch.edited_since(run))
            start_afresh(self.folder)
            self._task = Task(task, seed, self.budget, track, folder=self.folder, protocol=CURRENT)
            self._scorer = Scorer(self._task)
            self._agent: Any = None
            self._row: Measurement | None = None  # the latest agent that was measured
            self._strides = deque[int](maxlen=_STRIDES)
            self._save(UNFINISHED)
            self._task.ledger.open()
            held.callback(self._task.ledger.close)
            self._release = weakref.finalize(self, held.pop_all().close)

    @property
    def done(self) -> bool:
        """Whether the run has had its last measurement."""
        return not self._scorer.due

    def log(self, agent: AgentLike, steps: int) -> float | None:
        """Say that `agent` has had `steps` moves, by both players. Call it after every update.

        The first call on or past a mark returns a gap. No agent stands at a mark that it has
        passed, so the agent is measured at the last call before one, as the calls so far foretell.
        """
        before, due = self._task.steps, self._scorer.due
        steps = whole_number("steps", steps, before)
        if self.done:
            return None
        if not self._release.alive:
            raise InputError("This logger is closed. Make a new one to begin the run again.")
        if agent is None:
            raise InputError("The logger was given None for an agent. Call log(agent, steps).")
        self._agent, reached = agent, steps >= due[0]
        self._task.count(steps - before)
        self._strides.append(steps - before)

        if steps > self.budget and not self._is_final(self._row):
            self._fail(
                f"The run passed the budget of {self.budget:,} moves in one stride, from "
                f"{before:,} to {steps:,}, so no agent within it could be scored. Call log after "
                "every update, or stop at the budget."
            )
        foreseen = self._row is not None and self._row["steps"] == before
        self._scorer.settle(self._row, steps - 1)
        stride = max(1, *self._strides)
        final = steps + 2 * stride > self.budget  # with room for a stride twice as long as any
        if due and (final or steps + stride > due[0] or (reached and not foreseen)):
            self._row = self._measure(final=final)
            self._scorer.settle(self._row, steps)
        if not reached or self._row is None:
            return None
        self._save(FINISHED if self.done else UNFINISHED)
        return float(self._row["gap"])

    def close(self) -> None:
        """End a run that stops short of the budget. Its last agent stands for the marks to come."""
        try:
            if self._release.alive and self._task.steps:
                self._scorer.settle(self._measure(final=True), self.budget)
                self._save(FINISHED)
        finally:
            self._release()

    def _measure(self, *, final: bool) -> Measurement:
        try:
            return self._scorer.measure(self._agent, final=final)
        except InputError:
            if invalid := self._task.ledger.invalid:
                self._fail(invalid)
            raise

    def _fail(self, cause: str) -> NoReturn:
        self._save(FAILED, cause)
        self._release()
        raise InputError(cause) from None

    def _is_final(self, row: Measurement | None) -> bool:
        return row is not None and row["games"] == self._task.protocol.final_games

    def _save(self, status: Status, error: str | None = None) -> None:
        run = script_watch().stamped(self._scorer.run(status))
        run["settings"] = self._folder.settings
        if error:
            run["error"] = error
        self._folder.save(run)
        if status == FINISHED:
            self._release()
            for note in notes_on_run(run, self.budget):
                log.warning("%s, seed %s: %s", run["task"], run["seed"], note)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.close()
            elif isinstance(error, Exception) and self._release.alive:
                self._save(FAILED, f"{type(error).__name__}: {str(error)[:2000]}")
        finally:
            self._release()
