"""One run: drives a learner's generator to the budget, and has its agent measured on the way."""

from __future__ import annotations

import errno
import os
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ..agents.load import as_opponent
from ..errors import InputError, brief
from ..game.layout import Ints
from .folder import FAILED, FINISHED, Run
from .protocol import CURRENT, Protocol
from .scoring import Scorer
from .streams import seeded
from .task import Task

Learn: TypeAlias = Callable[[Task], Iterator[object]]
_IDLE_YIELDS = 1000  # in a row with no move between them, before the first move
_IDLE_YIELDS_LATER = 100_000  # after it: a learner may yield at every step of a long update
_STALE = 1 / 8  # of the budget: an agent yielded longer ago gets a note unless its play changed
_HOW_TO_STEP = "Step an environment that the task makes, such as task.batch_env(1024)."
_FULL_DISK = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    "No usable temporary directory",
)


class _Stop(SystemExit):
    """Ends a learner from inside a step, past its `except Exception`."""


class Harness:
    """Runs a learner, and measures its agent at each mark: a fixed fraction of the budget.

    The task's environments call `_before_moves` before every step. If that step would pass a mark,
    the last agent that was yielded is measured first, and at the budget the learner is stopped. So
    no agent has had more moves than its mark, however seldom the learner yields.
    """

    def __init__(
        self,
        name: str,
        seed: int,
        budget: int,
        track: str,
        *,
        folder: Path | None = None,
        protocol: Protocol = CURRENT,
    ) -> None:
        self.task = Task(
            name, seed, budget, track, self._before_moves, folder=folder, protocol=protocol
        )
        self._scorer = Scorer(self.task)
        self._agent: object = None
        self._yielded_at = 0
        self._samples: list[Ints | None] = []  # its moves, once a while has passed with no yield
        self._fault: BaseException | None = None
        self.outcome: Run | None = None  # as soon as it is known, though the learner may go on
        self.stopped_a_thread = False  # in which case the main one may wait for it for ever

    def activity(self) -> tuple[int, int]:
        """The moves so far, and a number that rises while the agent is measured."""
        return self.task.steps, self._scorer.queries

    def run(self, learn: Learn) -> Run:
        """Whatever goes wrong fails this run alone, with its traceback on standard error."""
        ledger = self.task.ledger
        ledger.open()
        try:
            with seeded(self.task.seed):
                self._follow(learn(self.task))
        except _Stop:
            pass
        except (Exception, SystemExit) as error:
            with ledger.lock:  # another thread may be taking the last measurement
                if self._scorer.due:
                    self._fault = self._fault or error
                elif not self.stopped_a_thread:
                    _print_traceback(error)
                    ledger.note(f"The run was measured, but it did not end well. {cause_of(error)}")
        finally:
            ledger.close()
        if self._fault:
            _print_traceback(self._fault)
        return self._outcome()

    def _outcome(self) -> Run:
        if self._fault:
            return {**self._scorer.run(FAILED), "error": cause_of(self._fault)}
        return self._scorer.run(FINISHED)

    def _follow(self, agents: Iterator[object]) -> None:
        if not isinstance(agents, Iterator):
            raise InputError(
                f"The learner returned {brief(agents)}. It must be a generator function: "
                "write `yield agent` in its loop."
            )
        task, idle = self.task, 0
        for agent in agents:
            if self._agent is None or agent is None:
                with task.ledger.measuring():
                    as_opponent(agent, self._scorer.judge.rules)  # refuse it before a long wait
            with task.ledger.lock:
                idle = idle + 1 if task.steps == self._yielded_at else 0
                self._agent, self._yielded_at, self._samples = agent, task.steps, []
                self._measure(task.steps)  # if that is just on a mark
            if self.outcome:
                break
            if idle == (_IDLE_YIELDS_LATER if task.steps else _IDLE_YIELDS):
                raise InputError(
                    f"The learner yielded {idle:,} times in a row with no move. {_HOW_TO_STEP}"
                )
        with task.ledger.lock:
            self._measure(task.budget)
        if isinstance(agents, Generator):
            agents.close()  # so that its `finally` saves the agent

    def _before_moves(self, steps: int, moves: int) -> None:
        self._measure(steps + moves - 1)
        if self.outcome:
            if threading.current_thread() is threading.main_thread():
                raise _Stop
            self.stopped_a_thread = True
            raise SystemExit  # the one class that ends a thread with no traceback

    def _measure(self, up_to: int) -> None:
        if self.outcome:
            return
        scorer, final = self._scorer, up_to >= self.task.budget
        since_yield = (self.task.steps - self._yielded_at) / self.task.budget
        try:
            if self._agent is not None and not self._samples and since_yield > _STALE / 2:
                self._samples.append(scorer.sample(self._agent))
            if final:
                self._check_the_end(since_yield)
            if up_to >= scorer.due[0]:
                row = None if self._agent is None else scorer.measure(self._agent, final=final)
                scorer.settle(row, up_to)
        except Exception as error:
            self._fault = error
        if self._fault or not scorer.due:
            self.outcome = self._outcome()

    def _check_the_end(self, since_yield: float) -> None:
        task = self.task
        if not task.steps:
            raise InputError(
                f"The learner made no move within its budget of {task.budget:,}. {_HOW_TO_STEP}"
            )
        if self._agent is None:
            raise InputError(
                f"The learner yielded no agent in its {task.steps:,} moves. It is stopped at "
                "the budget, so yield the agent as training goes on, or once before it."
            )
        if since_yield > _STALE:
            then, now = self._samples[0], self._scorer.sample(self._agent)
            if then is None or now is None or np.array_equal(then, now):
                task.ledger.note(
                    f"The agent that was scored was yielded after {self._yielded_at:,} moves, and "
                    "shows no sign of having learned since. A learner is stopped inside the step "
                    "that would pass the budget, so yield the agent after every update."
                )


def cause_of(error: BaseException, culprit: str = "The learner") -> str:
    raised = f"{type(error).__name__}: {str(error)[:2000]}"
    # Libraries wrap an OSError in errors of their own, so the whole chain is searched.
    if any(sign in "".join(traceback.format_exception(error)) for sign in _FULL_DISK):
        return f"A disk is full ({raised}). Free some space in TMPDIR and in the --out folder."
    return str(error)[:2000] if isinstance(error, InputError) else f"{culprit} raised {raised}"


def _print_traceback(error: BaseException) -> None:
    with suppress(OSError):  # the log's disk may be the full one
        traceback.print_exception(error)
