"""Writes a benchmark folder from a training loop that the harness does not drive."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import NoReturn, Self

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

_STRIDE_WINDOW = 8  # a stride is the moves between two calls. The latest predict the next


class RunLogger:
    """Records a benchmark run, one seed of one task, from your own training loop.

    Loggers for the other seeds and tasks may share `out`, even at once::

        with kb.RunLogger("runs/mine", "classic-3", seed=0, track="model-free") as logger:
            while not logger.done:
                ...
                logger.log(agent, steps)

    `method` names the algorithm in reports, and is by default the name of `out`. `settings` are its
    hyperparameters, and must be the same for every run in `out`. `flat` says whether its network
    treats the observation as a plain vector.

    The logger's `rules` are the rule options to make environments with, its `budget` is the moves
    that the run may make, and its `folder` is the run's own, to save in.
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
        settings: Mapping[str, object] | None = None,
        flat: bool | None = None,
    ) -> None:
        self.rules, self.budget = CURRENT.rules(task).options(), CURRENT.checked_budget(budget)
        seed, path = whole_number("seed", seed, 0, MAX_SEED), Path(out).expanduser().resolve()
        track, name = CURRENT.checked_track(track), str(method or path.name)
        stored, flat = as_stored(settings or {}), checked_flat(flat)
        self._folder = Folder(path, name, track, self.budget, "RunLogger", stored, flat, CURRENT)
        self._folder.begin()
        file, self.folder = self._folder.file(task, seed), self._folder.run_dir(task, seed)
        file.parent.mkdir(exist_ok=True)
        busy = f"Another logger is writing {file}. Close that one, or choose another seed."
        with ExitStack() as stack:
            stack.enter_context(exclusive(file.with_name(f".{file.stem}.lock"), busy))
            if (earlier := self._folder.run(task, seed)) and earlier["status"] == FINISHED:
                raise InputError(
                    f"{file} is a finished run. Choose another seed or folder, or remove that file."
                )
            finished, watch = self._folder.finished_runs(), script_watch()
            self._folder.refuse_edits(name for run in finished for name in watch.edited_since(run))
            start_afresh(self.folder)
            self._task = Task(task, seed, self.budget, track, folder=self.folder, protocol=CURRENT)
            self._scorer = Scorer(self._task)
            self._agent: AgentLike | None = None
            self._latest: Measurement | None = None
            self._strides = deque[int](maxlen=_STRIDE_WINDOW)
            self._save(UNFINISHED)
            self._task.ledger.open()
            stack.callback(self._task.ledger.close)
            self._release = weakref.finalize(self, stack.pop_all().close)

    @property
    def done(self) -> bool:
        """Whether the run has had its last measurement."""
        return not self._scorer.pending_marks

    def log(self, agent: AgentLike, steps: int) -> float | None:
        """Say that `agent` has had `steps` moves, by both players. Call it after every update.

        The agent is measured at *marks*, which are fixed fractions of the budget. An agent that has
        passed a mark does not count for it. So the logger measures at what it expects to be the
        last call before each, going by the moves between recent calls.

        The first call on or past a mark returns the latest gap, in points. Others return None.
        """
        before, pending = self._task.steps, self._scorer.pending_marks  # which `record` shortens
        steps = whole_number("steps", steps, before)
        if self.done:
            return None
        if not self._release.alive:
            raise InputError("This logger is closed. Make a new one to begin the run again.")
        if agent is None:
            raise InputError("The logger was given None for an agent. Call log(agent, steps).")
        self._agent, reached = agent, steps >= pending[0]
        self._task.count(steps - before)
        self._strides.append(steps - before)

        if steps > self.budget and not self._is_final(self._latest):
            self._fail(
                f"The run passed the budget of {self.budget:,} moves in one stride, from "
                f"{before:,} to {steps:,}, so no agent within it could be scored. Call log after "
                "every update, or stop at the budget."
            )
        just_measured = self._latest is not None and self._latest["steps"] == before
        self._scorer.record(self._latest, steps - 1)
        stride = max(1, *self._strides)
        final = steps + 2 * stride > self.budget  # with room for a stride twice as long as any
        if pending and (final or steps + stride > pending[0] or (reached and not just_measured)):
            self._latest = self._measure(final=final)
            self._scorer.record(self._latest, steps)
        if not reached or self._latest is None:
            return None
        self._save(FINISHED if self.done else UNFINISHED)
        return float(self._latest["gap"])

    def close(self) -> None:
        """End the run. If it is short of the budget, its last agent takes the remaining marks."""
        try:
            if self._release.alive and self._task.steps:
                self._scorer.record(self._measure(final=True), self.budget)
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

    def _is_final(self, measurement: Measurement | None) -> bool:
        return measurement is not None and measurement["games"] == self._task.protocol.final_games

    def _save(self, status: Status, error: str | None = None) -> None:
        run = script_watch().with_hashes(self._scorer.to_run(status))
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
        self,
        exc_type: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        try:
            if error is None:
                self.close()
            elif isinstance(error, Exception) and self._release.alive:
                self._save(FAILED, f"{type(error).__name__}: {str(error)[:2000]}")
        finally:
            self._release()
