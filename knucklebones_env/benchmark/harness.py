"""One run: drives a learner's generator to the budget, and has its agent measured on the way."""

from __future__ import annotations

import random
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ..agents.load import as_opponent
from ..envs.batch import BatchEnv
from ..errors import InputError, brief
from .folder import FAILED, FINISHED, Run
from .protocol import answer_key
from .scoring import Scorer
from .task import Task

Learn: TypeAlias = Callable[[Task], Iterator[Any]]
_IDLE_YIELDS = 1000  # in a row with no move between them, before the first move
_IDLE_YIELDS_LATER = 100_000  # after it: a learner may yield at every step of a long update
_HOW_TO_STEP = "Step an environment that the task makes, such as task.batch_env(1024)."


class _Stop(BaseException):
    """Ends a learner from inside a step. No `except Exception` of the learner's can catch it."""


class Harness:
    """The agent at a mark is the last one yielded, as it stands before the move that passes it.

    So no agent has had more moves than its mark, however seldom the learner yields.
    """

    def __init__(self, name: str, seed: int, budget: int, track: str) -> None:
        self.task = Task(name, seed, budget, track, self._before_moves)
        warm = BatchEnv(1, **self.task.rules)  # so that no first run is charged for compiling
        warm.step(warm.reset().masks.argmax(axis=1))
        self._scorer = Scorer(name, seed, budget, answer_key(name))
        self._agent: Any = None
        self._measuring = False
        self._fault: BaseException | None = None

    def activity(self) -> tuple[int, int]:
        """The moves so far, and a number that rises while the agent is measured."""
        return self.task.steps, self._scorer.questions

    def run(self, learn: Learn) -> Run:
        """Whatever goes wrong fails this run alone, with its traceback on standard error."""
        _seed_global_generators(self.task.seed)
        try:
            self._follow(learn(self.task))
        except _Stop:
            pass
        except (Exception, SystemExit) as error:
            if self._scorer.due:  # otherwise it was only tidying up, after its last measurement
                self._fault = self._fault or error
        self._measure(self.task.budget)
        counts = {"steps": self.task.steps, "searched": int(self.task.searched)}
        if self._fault is None:
            return self._scorer.run(FINISHED, **counts)
        traceback.print_exception(self._fault)
        return self._scorer.run(FAILED, error=_cause(self._fault), **counts)

    def _follow(self, agents: Iterator[Any]) -> None:
        if not isinstance(agents, Iterator):
            raise InputError(
                f"The learner returned {brief(agents)}. It must be a generator function: "
                "write `yield agent` in its loop."
            )
        task, idle, steps = self.task, 0, 0
        for agent in agents:
            if self._agent is None or agent is None:
                as_opponent(agent, self._scorer.judge.rules)  # refuse it before a long wait
            self._agent = agent
            self._measure(task.steps)  # if that is just on a mark
            if self._fault or not self._scorer.due:
                return
            idle, steps = idle + 1 if task.steps == steps else 0, task.steps
            if idle == (_IDLE_YIELDS_LATER if steps else _IDLE_YIELDS):
                raise InputError(
                    f"The learner yielded {idle:,} times in a row with no move. {_HOW_TO_STEP}"
                )

    def _before_moves(self, steps: int, moves: int) -> None:
        if self._measuring:
            raise InputError(
                "The agent stepped one of the task's environments while it was being measured. "
                "To look ahead, use kb.BatchModel or kb.State."
            )
        due = self._scorer.due
        if due and steps + moves > due[0]:
            self._measure(steps + moves - 1)
        if self._fault or not due:
            raise _Stop

    def _measure(self, up_to: int) -> None:
        if self._fault or not self._scorer.due:
            return
        self._measuring = True
        try:
            if up_to >= self.task.budget:
                self._check_the_end()
            self._scorer.measure(self._agent, self.task.steps, up_to)
        except Exception as error:
            self._fault = error
        finally:
            self._measuring = False

    def _check_the_end(self) -> None:
        if not self.task.steps:
            raise InputError(
                f"The learner made no move within its budget of {self.task.budget:,}. "
                f"{_HOW_TO_STEP}"
            )
        if self._agent is None:
            raise InputError(
                f"The learner yielded no agent in its {self.task.steps:,} moves. It is stopped at "
                "the budget, so yield the agent as training goes on, or once before it."
            )


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)[:2000]
    return f"The learner raised {type(error).__name__}: {str(error)[:2000]}"
