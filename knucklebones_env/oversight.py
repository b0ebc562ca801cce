"""How agents, judges and environments tell a benchmark run, layers above, what they do."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Origin:
    """Where an agent's play comes from. The benchmark's tracks go by this, and never by a name.

    An agent that wraps another takes that one's origin, joined by `|` with what it adds.
    """

    answer_key: bool = False  # it plays by a table or a judge, or was fitted to one
    rules: bool = False  # it computes with the rules, in a search or in its features
    trained: bool = False  # it is the result of a training run
    files: tuple[tuple[Path, float], ...] = ()  # those that it was read from, and their times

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
    offset: np.uint64  # added to every seed of the games that it counts

    def __call__(self, moves: int) -> None:
        """Count moves that are about to be made."""

    def uncounted(self, moves: int, rules: object) -> None:
        """Hear of moves in an environment that it does not count, which has these `Rules`."""

    def simulated(self, moves: int) -> None:
        """Hear of moves in a `State` or a `BatchModel`."""

    def admit(self, name: str, origin: Origin) -> None:
        """Refuse an opponent that the run may not train against."""

    def replying(self) -> AbstractContextManager[None]:
        """Within this, any agent that is asked for a move is taken to be in the opponent's seat."""

    def asked(self, name: str, origin: Origin) -> None:
        """Hear that an agent or a judge is asked for its moves or its values."""

    def next_seed(self) -> int | None:
        """For an agent that was given none."""


# The runs under way in this process. With several, nobody can tell whose a move is.
open_runs: list[Overseer] = []


def report_uncounted_moves(moves: int, rules: object) -> None:
    if len(open_runs) == 1:
        open_runs[0].uncounted(moves, rules)


def report_simulated_moves(moves: int) -> None:
    if len(open_runs) == 1:
        open_runs[0].simulated(moves)


def tell_of_agent(name: str, origin: Origin) -> None:
    if len(open_runs) == 1:
        open_runs[0].asked(name, origin)


def tell_of_answer_key(name: str) -> None:
    tell_of_agent(name, Origin(answer_key=True))


def seed_from_the_run() -> int | None:
    return open_runs[0].next_seed() if len(open_runs) == 1 else None
