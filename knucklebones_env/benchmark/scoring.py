"""Measures a run's gap at its marks, outside the learner's clock and random streams."""

from __future__ import annotations

import gc
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from .. import __version__
from ..agents.base import Opponent
from ..agents.load import as_opponent
from ..evaluation.gap import measure_gap
from ..game.batch import Games
from ..game.layout import Ints, Masks
from ..judges.base import Judge
from .folder import FINISHED, Run
from .protocol import FINAL_GAMES, MARK_GAMES, marks, measuring_seed


class Scorer:
    """The learner's clock starts when this is made."""

    def __init__(self, task: str, seed: int, budget: int, judge: Judge) -> None:
        self.task, self.seed, self.budget, self.judge = task, seed, budget, judge
        self.due = marks(budget)
        self.rows: list[dict[str, Any]] = []
        self.questions = 0  # batches put to the agent, as a sign of life
        self._began = _clocks()

    def measure(self, agent: Any, steps: int, up_to: int) -> None:
        """Give `agent`, which has had `steps` moves, every mark that is due up to `up_to`."""
        reached = [mark for mark in self.due if mark <= up_to]
        if not reached:
            return
        spent = _clocks() - self._began
        if agent is not None:
            games = FINAL_GAMES if reached[-1] == self.budget else MARK_GAMES
            with streams_kept():
                player = _Watched(as_opponent(agent, self.judge.rules), self._asked)
                gap = measure_gap(player, self.judge, games, measuring_seed(self.seed))
            row = {"steps": steps, "seconds": round(spent[0], 2), "cpu_seconds": round(spent[1], 2)}
            row |= {"gap": gap["points"], "low": gap["low"], "high": gap["high"], "games": games}
            self.rows += [{"mark": mark, **row} for mark in reached]
        del self.due[: len(reached)]
        self._began = _clocks() - spent

    def run(self, status: str = FINISHED, **more: Any) -> Run:
        named = {"task": self.task, "seed": self.seed, "status": status, "version": __version__}
        return named | more | {"marks": self.rows}

    def _asked(self) -> None:
        self.questions += 1


def _clocks() -> Any:
    return np.array([time.perf_counter(), time.process_time()])


class _Watched(Opponent):
    def __init__(self, inner: Opponent, asked: Callable[[], None]) -> None:
        super().__init__(inner.name, inner.rules, 0)
        self._inner, self._asked = inner, asked

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        self._asked()
        return self._inner.choose(games, index, masks)


@contextmanager
def streams_kept() -> Iterator[None]:
    """Put every random generator of Python, NumPy and torch back as it was.

    An agent often shares a generator with its learner, in a closure or deep in a library. So they
    are found through the garbage collector, the global ones among them.
    """
    objects, torch = gc.get_objects(), sys.modules.get("torch")
    kinds: tuple[type, ...] = (random.Random, np.random.RandomState, np.random.BitGenerator)
    wanted = {kind for kind in set(map(type, objects)) if issubclass(kind, kinds)}
    wanted.discard(random.SystemRandom)
    with ExitStack() as undo:
        for found in [each for each in objects if type(each) in wanted]:
            if isinstance(found, random.Random):
                undo.callback(found.setstate, found.getstate())
            elif isinstance(found, np.random.RandomState):
                undo.callback(found.set_state, found.get_state(legacy=False))
            else:
                undo.callback(setattr, found, "state", found.state)
        if torch is not None:
            # The collector does not list torch's generators, but it lists what holds them.
            held, kind = gc.get_referents(*objects), torch.Generator
            for own in [each for each in held if type(each) is kind]:
                undo.callback(own.set_state, own.get_state())
            if torch.cuda.is_initialized():
                undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield
