"""A run's account of its moves, and of the agents that it trained with.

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
from typing import NoReturn

import numpy as np

from ..errors import InputError
from ..game.options import Rules
from ..oversight import Origin, open_runs
from .folder import NOT_ITS_OWN
from .protocol import MODEL_FREE

_ELSEWHERE = (
    "A task's environment cannot go to another process, where its moves would not be counted. "
    "Use task.vector_env or task.batch_env, which are faster too."
)
_FILE_CLOCK = 0.02  # seconds by which a file's time may lag
_FEW = 0.01  # of the counted moves: enough for a glance at an environment


def objection(name: str, origin: Origin, track: str) -> str | None:
    """Why `track` forbids an agent, or None. Any file in `origin` must predate the run."""
    if origin.answer_key:
        return f"{name} draws on an answer key, which no track may train on"
    if origin.trained or origin.files:
        return f"{name} was trained outside the budget"
    if origin.rules and track == MODEL_FREE:
        return f"{name} computes with the rules, which the model-free track may not"
    return None


def refuse(name: str, origin: Origin, track: str) -> None:
    if cause := objection(name, origin, track):
        other = "" if objection(name, origin, "") else ", or declare the planning track"
        raise InputError(f"{cause}. Train against random or your own agent{other}.")


class Ledger:
    """The `Overseer` of all a run's environments, and of their copies.

    `before_moves(so_far, more)` hears of moves before they are counted, and may stop them.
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
        self._declared = self._uncounted = self._simulated = 0
        self.invalid: str | None = None  # why an agent that was measured may have no score
        self._notes: dict[str, None] = {}
        self._process, self._began = os.getpid(), time.time() - _FILE_CLOCK
        self.lock = threading.RLock()  # held while moves are counted, or the agent is measured
        self._thread = threading.local()

    def open(self) -> None:
        """Listen to the environments and agents of this process, until `close`."""
        open_runs.append(self)

    def close(self) -> None:
        if self in open_runs:
            open_runs.remove(self)

    def __call__(self, moves: int) -> None:
        if os.getpid() != self._process:
            raise InputError(_ELSEWHERE)
        if self._doing == "measuring":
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

    def uncounted(self, moves: int, rules: object) -> None:
        if self._doing != "measuring":
            self._uncounted += moves
            if rules != self._rules:  # often with the same observations, so that nothing fails
                self.note(
                    f"The run played the rules '{rules}', and its task has '{self._rules}'. Make "
                    "each environment with the task's or the logger's rules."
                )

    def simulated(self, moves: int) -> None:
        if self._doing == "measuring":
            self.asked("its look-ahead", Origin(rules=True))
        else:
            self._simulated += moves

    def next_seed(self) -> int | None:
        if self._doing == "measuring" or os.getpid() != self._process:
            return None
        self._agents_seeded += 1
        return int(self.offset) << 64 | self._agents_seeded

    def admit(self, name: str, origin: Origin) -> None:
        refuse(name, self._from_outside(origin), self._track)

    def asked(self, name: str, origin: Origin) -> None:
        if self._doing == "replying":
            self.admit(name, origin)
        elif cause := objection(name, self._from_outside(origin), self._track):
            if self._doing == "measuring":
                self.invalid = self.invalid or f"{NOT_ITS_OWN}: {cause}."
            else:
                self.note(
                    f"The run consulted what its track forbids: {cause}. If the agent learned from "
                    "that, its score is invalid."
                )

    def replying(self) -> AbstractContextManager[None]:
        return self._now("replying")

    def measuring(self) -> AbstractContextManager[None]:
        return self._now("measuring")

    def note(self, note: str) -> None:
        self._notes[note] = None

    def notes(self) -> list[str]:
        notes, extra = list(self._notes), self._uncounted - self._declared
        if extra > _FEW * self.moves:
            notes.append(
                f"Environments made {self.moves + extra:,} moves, by both players, of which only "
                f"{self.moves:,} were counted. If the agent learned from the rest, it had more "
                "moves than the run says."
            )
        # Where they stand for an environment, as in OpenSpiel, their moves are declared.
        if self._track == MODEL_FREE and self._simulated + min(extra, 0) > _FEW * self.moves:
            notes.append(
                f"The run tried {self._simulated:,} moves in kb.State or kb.BatchModel, which "
                "compute with the rules. If the agent learned from them, its track is planning."
            )
        return notes

    def _from_outside(self, origin: Origin) -> Origin:
        """`origin` without the files that this run wrote itself, which it may use."""
        if not origin.files:
            return origin
        older = tuple(
            (file, written)
            for file, written in origin.files
            if not (self._folder and file.is_relative_to(self._folder.resolve()))
            and (written < self._began or self._is_a_neighbours(file))
        )
        return Origin(origin.answer_key, origin.rules, origin.trained, older)

    def _is_a_neighbours(self, file: Path) -> bool:
        """Whether another run in this benchmark folder wrote it."""
        return self._folder is not None and file.is_relative_to(self._folder.resolve().parent)

    @property
    def _doing(self) -> str | None:
        return getattr(self._thread, "doing", None)

    @contextmanager
    def _now(self, doing: str) -> Iterator[None]:
        before, self._thread.doing = self._doing, doing
        try:
            yield
        finally:
            self._thread.doing = before

    def __deepcopy__(self, memo: object) -> Ledger:
        return self

    def __reduce__(self) -> NoReturn:
        raise InputError(_ELSEWHERE)
