"""Counts a run's moves against its budget, and checks the agents that it uses against its track.

Generators, configs and `RunLogger` all count and check here. It guards against mistakes, not
cheats: what it knows to be wrong fails the run, and what it only suspects becomes a note.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal, NoReturn

import numpy as np

from ..errors import InputError
from ..game.options import Rules
from ..oversight import Origin, active_runs
from .folder import NOT_ITS_OWN
from .protocol import MODEL_FREE

_IN_ANOTHER_PROCESS = (
    "A task's environment cannot go to another process, where its moves would not be counted. "
    "Use task.vector_env or task.batch_env, which are faster too."
)
_MTIME_SLACK = 0.02  # seconds by which a file's modification time may lag the clock
_TOLERATED_FRACTION = 0.01  # of the counted moves: enough for a glance at an environment
_Phase = Literal["replying", "measuring"]  # what a thread is doing. None is ordinary training


def track_violation(name: str, origin: Origin, track: str) -> str | None:
    """Why `track` forbids an agent, or None. `origin` must leave out the run's own files."""
    if origin.answer_key:
        return f"{name} draws on an answer key, which no track may train on"
    if origin.trained or origin.files:
        return f"{name} was trained outside the budget"
    if origin.rules and track == MODEL_FREE:
        return f"{name} computes with the rules, which the model-free track may not"
    return None


def require_allowed(name: str, origin: Origin, track: str) -> None:
    """Raise if `track` forbids training against this agent, or starting from it."""
    if cause := track_violation(name, origin, track):
        other = "" if track_violation(name, origin, "") else ", or declare the planning track"
        raise InputError(f"{cause}. Train against random or your own agent{other}.")


class Ledger:
    """Counts a run's moves, and notes what its track forbids, in all its environments.

    It implements `oversight.Overseer`, which documents the hooks.
    `before_moves(so_far, more)` is called before moves are counted, and may raise to stop them.
    """

    def __init__(
        self,
        rules: Rules,
        track: str,
        seed: np.uint64,
        folder: Path | None,
        before_moves: Callable[[int, int], None],
    ) -> None:
        self.moves, self.offset, self._agents_seeded = 0, seed, 0
        self._rules, self._track, self._folder = rules, track, folder
        self._before_moves = before_moves
        self._declared = 0  # moves that the learner reported itself
        self._uncounted = 0  # moves in environments that the task did not make
        self._simulated = 0  # moves in a State or a BatchModel
        self.invalid: str | None = None  # why an agent that was measured may have no score
        self._notes: dict[str, None] = {}  # an ordered set
        self._pid, self._start_time = os.getpid(), time.time() - _MTIME_SLACK
        self.lock = threading.RLock()  # held while moves are counted, or the agent is measured
        self._thread_local = threading.local()

    def open(self) -> None:
        """Have this process's other environments and agents report here too, until `close`."""
        active_runs.append(self)

    def close(self) -> None:
        if self in active_runs:
            active_runs.remove(self)

    def __call__(self, moves: int) -> None:
        if os.getpid() != self._pid:
            raise InputError(_IN_ANOTHER_PROCESS)
        if self._phase == "measuring":
            raise InputError(
                "The agent stepped one of the task's environments while it was being measured. "
                "To look ahead, use kb.BatchModel or kb.State."
            )
        with self.lock:
            self._before_moves(self.moves, moves)
            self.moves += moves

    def declare(self, moves: int) -> None:
        """Count moves that the learner reports itself. They offset as many uncounted ones."""
        self._declared += moves
        self(moves)

    def on_uncounted_moves(self, moves: int, rules: object) -> None:
        if self._phase != "measuring":
            self._uncounted += moves
            if rules != self._rules:  # often with the same observations, so that nothing fails
                self.note(
                    f"The run played the rules '{rules}', and its task has '{self._rules}'. Make "
                    "each environment with the task's or the logger's rules."
                )

    def on_simulated_moves(self, moves: int) -> None:
        if self._phase == "measuring":
            self.on_query("its look-ahead", Origin(rules=True))
        else:
            self._simulated += moves

    def next_seed(self) -> int | None:
        if self._phase == "measuring" or os.getpid() != self._pid:
            return None
        self._agents_seeded += 1
        return int(self.offset) << 64 | self._agents_seeded

    def admit(self, name: str, origin: Origin) -> None:
        require_allowed(name, self._without_own_files(origin), self._track)

    def on_query(self, name: str, origin: Origin) -> None:
        """Check an agent or a judge that is being queried.

        If the track forbids it, the outcome depends on the phase. As an opponent it is refused, and
        as part of the measured agent it invalidates the run. Any other use earns a note.
        """
        if self._phase == "replying":
            self.admit(name, origin)
        elif cause := track_violation(name, self._without_own_files(origin), self._track):
            if self._phase == "measuring":
                self.invalid = self.invalid or f"{NOT_ITS_OWN}: {cause}."
            else:
                self.note(
                    f"The run consulted what its track forbids: {cause}. If the agent learned from "
                    "that, its score is invalid."
                )

    def opponent_turn(self) -> AbstractContextManager[None]:
        return self._in_phase("replying")

    def measuring(self) -> AbstractContextManager[None]:
        """Within this, whatever the thread queries is taken to be part of the measured agent."""
        return self._in_phase("measuring")

    def note(self, note: str) -> None:
        self._notes[note] = None

    def notes(self) -> list[str]:
        """The notes so far, and any that the totals of uncounted and simulated moves call for."""
        notes, extra = list(self._notes), self._uncounted - self._declared
        if extra > _TOLERATED_FRACTION * self.moves:
            notes.append(
                f"Environments made {self.moves + extra:,} moves, by both players, of which only "
                f"{self.moves:,} were counted. If the agent learned from the rest, it had more "
                "moves than the run says."
            )
        # A State may serve as the environment, as in OpenSpiel. Its moves are then declared, so
        # declared moves that no environment made offset simulated ones.
        look_ahead = self._simulated + min(extra, 0)
        if self._track == MODEL_FREE and look_ahead > _TOLERATED_FRACTION * self.moves:
            notes.append(
                f"The run tried {self._simulated:,} moves in kb.State or kb.BatchModel, which "
                "compute with the rules. If the agent learned from them, its track is planning."
            )
        return notes

    def _without_own_files(self, origin: Origin) -> Origin:
        """`origin` without the files that this run wrote itself, which it may use."""
        if not origin.files:
            return origin
        outside = tuple(
            (file, mtime)
            for file, mtime in origin.files
            if not (self._folder and file.is_relative_to(self._folder.resolve()))
            and (mtime < self._start_time or self._is_another_runs(file))
        )
        return Origin(origin.answer_key, origin.rules, origin.trained, outside)

    def _is_another_runs(self, file: Path) -> bool:
        """For a file outside this run's folder: whether it is in that of another seed."""
        return self._folder is not None and file.is_relative_to(self._folder.resolve().parent)

    @property
    def _phase(self) -> _Phase | None:
        return getattr(self._thread_local, "phase", None)

    @contextmanager
    def _in_phase(self, phase: _Phase) -> Iterator[None]:
        before, self._thread_local.phase = self._phase, phase
        try:
            yield
        finally:
            self._thread_local.phase = before

    def __deepcopy__(self, memo: object) -> Ledger:
        return self

    def __reduce__(self) -> NoReturn:
        raise InputError(_IN_ANOTHER_PROCESS)
