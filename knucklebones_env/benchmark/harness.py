"""One run: drives a learner's generator to the budget, and measures its agent at each mark."""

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
from .streams import seed_global_rngs
from .task import Task

Learn: TypeAlias = Callable[[Task], Iterator[object]]  # a learner: it trains, and yields agents
_MAX_IDLE_YIELDS = 1000  # in a row with no move between them, before the first move
_MAX_IDLE_YIELDS_LATER = 100_000  # after it: a learner may yield at every step of a long update
# Of the budget. A final agent that was yielded longer ago gets a note, unless its play has changed.
_STALE_FRACTION = 1 / 8
_HOW_TO_STEP = "Step an environment that the task makes, such as task.batch_env(1024)."
_FULL_DISK = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    "No usable temporary directory",
)


class _Stop(SystemExit):
    """Ends a learner from inside an environment's step. Its `except Exception` cannot catch it."""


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
        self._yielded_at = 0  # the count of moves when `_agent` was yielded
        self._probes: list[Ints | None] = []  # at most one, taken when it is half way to stale
        self._error: BaseException | None = None
        self.outcome: Run | None = None  # as soon as it is known, though the learner may go on
        self.stopped_a_thread = False  # in which case the main one may wait for it for ever

    def activity(self) -> tuple[int, int]:
        """(moves, queries to the agent while measuring). If neither rises, the run has hung."""
        return self.task.steps, self._scorer.queries

    def run(self, learn: Learn) -> Run:
        """Run `learn` to the budget. An error is not raised: it fails the run, and is printed."""
        ledger = self.task.ledger
        ledger.open()
        try:
            with seed_global_rngs(self.task.seed):
                self._drive(learn(self.task))
        except _Stop:
            pass
        except (Exception, SystemExit) as error:
            with ledger.lock:  # another thread may be taking the last measurement
                if self._scorer.pending_marks:
                    self._error = self._error or error
                elif not self.stopped_a_thread:
                    _print_traceback(error)
                    ledger.note(
                        f"The run was measured, but it did not end well. {describe_error(error)}"
                    )
        finally:
            ledger.close()
        if self._error:
            _print_traceback(self._error)
        return self._outcome()

    def _outcome(self) -> Run:
        if self._error:
            return {**self._scorer.to_run(FAILED), "error": describe_error(self._error)}
        return self._scorer.to_run(FINISHED)

    def _drive(self, agents: Iterator[object]) -> None:
        """Consume the learner's generator. If it ends early, its last agent is the final one."""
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
                self._agent, self._yielded_at, self._probes = agent, task.steps, []
                self._measure(task.steps)  # in case the count is exactly on a mark
            if self.outcome:
                break
            if idle == (_MAX_IDLE_YIELDS_LATER if task.steps else _MAX_IDLE_YIELDS):
                raise InputError(
                    f"The learner yielded {idle:,} times in a row with no move. {_HOW_TO_STEP}"
                )
        with task.ledger.lock:
            self._measure(task.budget)
        if isinstance(agents, Generator):
            agents.close()  # so that its `finally` saves the agent

    def _before_moves(self, steps: int, moves: int) -> None:
        """Measure at the marks that these `moves` would pass, and stop the learner at the end."""
        self._measure(steps + moves - 1)
        if self.outcome:
            if threading.current_thread() is threading.main_thread():
                raise _Stop
            self.stopped_a_thread = True
            raise SystemExit  # the one class that ends a thread with no traceback

    def _measure(self, up_to: int) -> None:
        """Measure the latest agent once, and record it at each pending mark up to `up_to`."""
        if self.outcome:
            return
        scorer, final = self._scorer, up_to >= self.task.budget
        since_yield = (self.task.steps - self._yielded_at) / self.task.budget
        try:
            if self._agent is not None and not self._probes and since_yield > _STALE_FRACTION / 2:
                self._probes.append(scorer.probe(self._agent))
            if final:
                self._check_final_agent(since_yield)
            if up_to >= scorer.pending_marks[0]:
                agent = self._agent
                scorer.record(None if agent is None else scorer.measure(agent, final=final), up_to)
        except Exception as error:
            self._error = error
        if self._error or not scorer.pending_marks:
            self.outcome = self._outcome()

    def _check_final_agent(self, since_yield: float) -> None:
        """Fail a run with no move or no agent, and note an agent that may be a stale copy.

        `since_yield` is the fraction of the budget spent since the last yield. An agent that is
        updated in place needs no further yield, and shows it by changing its moves.
        """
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
        if since_yield > _STALE_FRACTION:
            earlier, current = self._probes[0], self._scorer.probe(self._agent)
            if earlier is None or current is None or np.array_equal(earlier, current):
                task.ledger.note(
                    f"The agent that was scored was yielded after {self._yielded_at:,} moves, and "
                    "shows no sign of having learned since. A learner is stopped inside the step "
                    "that would pass the budget, so yield the agent after every update."
                )


def describe_error(error: BaseException, subject: str = "The learner") -> str:
    """The `error` that a failed run stores, in words for the user."""
    raised = f"{type(error).__name__}: {str(error)[:2000]}"
    # Libraries wrap an OSError in errors of their own, so the whole chain is searched.
    if any(sign in "".join(traceback.format_exception(error)) for sign in _FULL_DISK):
        return f"A disk is full ({raised}). Free some space in TMPDIR and in the --out folder."
    return str(error)[:2000] if isinstance(error, InputError) else f"{subject} raised {raised}"


def _print_traceback(error: BaseException) -> None:
    with suppress(OSError):  # the log's disk may be the full one
        traceback.print_exception(error)
