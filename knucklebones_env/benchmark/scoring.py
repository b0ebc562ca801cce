"""Measures a run's gap at its marks, without disturbing the learner's clock or RNGs."""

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
from .streams import preserve_global_rngs
from .task import Task


class Scorer:
    """Measures one run's agents, and collects its learning curve. Making it starts the clock."""

    def __init__(self, task: Task) -> None:
        self._task, self.judge = task, task.protocol.answer_key(task.name)
        self.pending_marks = task.protocol.marks(task.budget)
        self.marks: list[Mark] = []
        self.queries = 0  # batches of positions put to the agent, which show that it has not hung
        self._clock_start = _clocks()

    def measure(self, agent: object, *, final: bool) -> Measurement:
        """The exact gap of `agent`, with the moves and the time that its learner has had so far.

        A `final` measurement plays more games.
        """
        task, elapsed = self._task, _clocks() - self._clock_start
        games = task.protocol.final_games if final else task.protocol.mark_games
        with self._measuring(agent) as player:
            seed = task.protocol.measuring_seed(task.seed)
            gap = measure_gap(player, self.judge, games, seed, capped=False)
        return {
            "steps": task.steps,
            "seconds": round(elapsed[0], 2),
            "cpu_seconds": round(elapsed[1], 2),
            "gap": gap["points"],
            "low": gap["low"],
            "high": gap["high"],
            "games": gap["games"],
            "forfeits": gap["forfeits"],
        }

    def record(self, measurement: Measurement | None, up_to: int) -> None:
        """Store `measurement` at each pending mark up to `up_to` moves. None skips those marks."""
        while self.pending_marks and self.pending_marks[0] <= up_to:
            if measurement:
                self.marks.append({"mark": self.pending_marks[0], **measurement})
            del self.pending_marks[0]

    def probe(self, agent: object) -> Ints | None:
        """[position]: the agent's actions in fixed positions, or None if two tries differ."""
        with self._measuring(agent) as player:
            one, other = (probe_games(player.rules) for _ in range(2))
            moves = player.choose(one, one.all_indices)
            return moves if np.array_equal(moves, player.choose(other, other.all_indices)) else None

    def to_run(self, status: Status) -> Run:
        """The run so far, in the form that is stored."""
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
            "marks": list(self.marks),
        }

    @contextmanager
    def _measuring(self, agent: object) -> Iterator[_QueryCounter]:
        """The agent as a player, at no cost to the learner's clock, move count or global RNGs.

        If it uses what its track forbids, this raises after the block, where the agent cannot catch
        the error.
        """
        elapsed, ledger = _clocks() - self._clock_start, self._task.ledger
        with ledger.measuring(), preserve_global_rngs():
            player = as_opponent(agent, self.judge.rules)
            ledger.on_query(player.name, player.origin)
            yield _QueryCounter(player, self)
        self._clock_start = _clocks() - elapsed
        if ledger.invalid:
            raise InputError(ledger.invalid)


class _Clocks(event.Listener):  # type: ignore[misc]
    """A call gives [wall, CPU] seconds, less the time that Numba spent compiling or loading.

    Only the first run would pay for that, so it would make runs' times unequal.
    """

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
    """Wraps the measured agent, to count its calls in `Scorer.queries`."""

    def __init__(self, inner: Opponent, scorer: Scorer) -> None:
        super().__init__(inner.name, inner.rules, 0)
        self._inner, self._scorer = inner, scorer

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        self._scorer.queries += 1
        return self._inner.choose(games, index, masks)
