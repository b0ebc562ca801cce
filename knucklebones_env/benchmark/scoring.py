"""Measures a run's gap at its marks, outside the learner's clock and random streams."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba.core import event
from numpy.typing import NDArray

from .. import __version__
from ..agents.base import Opponent
from ..agents.external.probe import probe_games
from ..agents.load import as_opponent
from ..errors import InputError, as_whole
from ..evaluation.gap import measure_gap
from ..game.batch import Games
from ..game.layout import Ints, Masks
from .folder import Mark, Measurement, Run, Status
from .streams import streams_kept
from .task import Task


class Scorer:
    """The learner's clock starts when this is made. `due` lists the marks still to come."""

    def __init__(self, task: Task) -> None:
        self._task, self.judge = task, task.protocol.answer_key(task.name)
        self.due = task.protocol.marks(task.budget)
        self.rows: list[Mark] = []
        self.queries = 0  # batches of positions put to the agent, as a sign of life
        self._began = _clocks()

    def measure(self, agent: object, *, final: bool) -> Measurement:
        """The exact gap of `agent`, with the moves and the time that its learner has had so far."""
        task, spent = self._task, _clocks() - self._began
        games = task.protocol.final_games if final else task.protocol.mark_games
        with self._measuring(agent) as player:
            dice = task.protocol.measuring_seed(task.seed)
            gap = measure_gap(player, self.judge, games, dice, capped=False)
        return {
            "steps": task.steps,
            "seconds": round(spent[0], 2),
            "cpu_seconds": round(spent[1], 2),
            "gap": gap["points"],
            "low": gap["low"],
            "high": gap["high"],
            "games": gap["games"],
            "forfeits": gap["forfeits"],
        }

    def settle(self, row: Measurement | None, up_to: int) -> None:
        """Record `row` at each remaining mark up to `up_to` moves. With None, skip those marks."""
        while self.due and self.due[0] <= up_to:
            if row:
                self.rows.append({"mark": self.due[0], **row})
            del self.due[0]

    def sample(self, agent: object) -> Ints | None:
        """[position]: the agent's moves in fixed positions, or None if it is stochastic."""
        with self._measuring(agent) as player:
            one, other = (probe_games(player.rules) for _ in range(2))
            moves = player.choose(one, one.everyone)
            return moves if np.array_equal(moves, player.choose(other, other.everyone)) else None

    def run(self, status: Status) -> Run:
        task, searched = self._task, as_whole(np.floor(self._task.searched))
        return {
            "task": task.name,
            "seed": task.seed,
            "status": status,
            "version": __version__,
            "steps": task.steps,
            "searched": searched and max(0, searched),
            "device": _device(),
            "notes": task.ledger.notes(),
            "marks": list(self.rows),
        }

    @contextmanager
    def _measuring(self, agent: object) -> Iterator[_QueryCounter]:
        """The agent as a player, at no cost to the learner's clock, count or global generators.

        One that turns out to play by what its track forbids is refused, whatever it catches.
        """
        spent, ledger = _clocks() - self._began, self._task.ledger
        with ledger.measuring(), streams_kept():
            player = as_opponent(agent, self.judge.rules)
            ledger.asked(player.name, player.origin)
            yield _QueryCounter(player, self)
        self._began = _clocks() - spent
        if ledger.invalid:
            raise InputError(ledger.invalid)


class _Clocks(event.Listener):  # type: ignore[misc]
    """Wall and CPU seconds, less Numba's compiling and loading, which only a first run pays for."""

    def __init__(self) -> None:
        self._depth, self._paused, self._paused_at = 0, np.zeros(2), np.zeros(2)
        event.register("numba:compiler_lock", self)

    def __call__(self) -> NDArray[np.float64]:
        return np.subtract([time.perf_counter(), time.process_time()], self._paused)

    def on_start(self, _: event.Event) -> None:
        if not self._depth:
            self._paused_at = self()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._paused += self() - self._paused_at


_clocks = _Clocks()


def _device() -> str:
    torch = sys.modules.get("torch")
    return "cuda" if torch and torch.cuda.is_initialized() else "cpu"


class _QueryCounter(Opponent):
    def __init__(self, inner: Opponent, scorer: Scorer) -> None:
        super().__init__(inner.name, inner.rules, 0)
        self._inner, self._scorer = inner, scorer

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        self._scorer.queries += 1
        return self._inner.choose(games, index, masks)
