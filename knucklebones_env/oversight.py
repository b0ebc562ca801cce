"""The hooks through which a benchmark run learns what agents, judges and environments do.

A run must count its moves and keep to its track, but the benchmark is a higher layer, which those
modules may not import. So they call the functions here, which forward to the run that is under way,
and do nothing if there is none. `benchmark/ledger.py` implements `Overseer`.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Origin:
    """An agent's provenance, by which the benchmark's tracks allow or forbid it.

    An agent that wraps another takes that one's origin, joined by `|` with what it adds.
    """

    answer_key: bool = False  # it plays by a table or a judge, or was fitted to one
    rules: bool = False  # it computes with the rules, in a search or in its features
    trained: bool = False  # it is the result of a training run
    files: tuple[tuple[Path, float], ...] = ()  # the files it was loaded from, with their mtimes

    @classmethod
    def of_file(cls, file: Path) -> Origin:
        return cls(files=((file.resolve(), file.stat().st_mtime),))

    def __or__(self, other: Origin) -> Origin:
        return Origin(
            self.answer_key or other.answer_key,
            self.rules or other.rules,
            self.trained or other.trained,
            self.files + other.files,
        )


class Overseer(Protocol):
    """The callbacks of one benchmark run."""

    offset: np.uint64  # added to every seed of the games that it counts

    def __call__(self, moves: int) -> None:
        """Charge the budget for moves that are about to be made."""

    def on_uncounted_moves(self, moves: int, rules: object) -> None:
        """Called for moves in an environment that is not the run's own, with its `Rules`."""

    def on_simulated_moves(self, moves: int) -> None:
        """Called for moves in a `State` or a `BatchModel`, which mean planning."""

    def admit(self, name: str, origin: Origin) -> None:
        """Raise `InputError` if the run may not train against this opponent."""

    def opponent_turn(self) -> AbstractContextManager[None]:
        """A context in which any agent that is queried counts as the run's opponent."""

    def on_query(self, name: str, origin: Origin) -> None:
        """Called when an agent or a judge is queried for its moves or its values."""

    def next_seed(self) -> int | None:
        """A reproducible seed for an agent that was given none, or None to leave it unseeded."""


# The runs under way in this process. With several, an event has no known owner, and is dropped.
active_runs: list[Overseer] = []


def report_uncounted_moves(moves: int, rules: object) -> None:
    if len(active_runs) == 1:
        active_runs[0].on_uncounted_moves(moves, rules)


def report_simulated_moves(moves: int) -> None:
    if len(active_runs) == 1:
        active_runs[0].on_simulated_moves(moves)


def report_agent_query(name: str, origin: Origin) -> None:
    if len(active_runs) == 1:
        active_runs[0].on_query(name, origin)


def report_answer_key(name: str) -> None:
    """Report a query to `name`, such as a judge or `kb.analyze`, that reveals the answer key."""
    report_agent_query(name, Origin(answer_key=True))


def next_agent_seed() -> int | None:
    return active_runs[0].next_seed() if len(active_runs) == 1 else None
