"""How agents and environments tell a benchmark run, which lies layers above, what they do."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from .origin import Origin


class Overseer(Protocol):
    offset: np.uint64  # added to every seed of the games that it counts

    def __call__(self, moves: int) -> None:
        """Count moves that are about to be made."""

    def uncounted(self, moves: int) -> None:
        """Hear of moves in an environment that it does not count."""

    def admit(self, name: str, origin: Origin) -> None:
        """Refuse an opponent that the run may not train against."""

    def replying(self) -> AbstractContextManager[None]:
        """Within this, any agent that is asked for a move is taken to be in the opponent's seat."""

    def asked(self, name: str, origin: Origin) -> None:
        """Hear that an agent is asked for its moves or its values."""


# The runs under way in this process. With several, nobody can tell whose a move is.
open_runs: list[Overseer] = []


def tell_of_moves(moves: int) -> None:
    if len(open_runs) == 1:
        open_runs[0].uncounted(moves)


def tell_of_agent(name: str, origin: Origin) -> None:
    if len(open_runs) == 1:
        open_runs[0].asked(name, origin)
