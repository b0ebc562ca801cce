"""Counts and times the queries put to users' own agents, which may be slow or cost money."""

from __future__ import annotations

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ...errors import InputError, log
from ..base import Opponent

_TIMED_CALLS = 3  # their median leaves out a first call that loads a model
_SLOW = 1e-4  # seconds a query, below which no forecast is worth making
_LONG_WAIT = 120  # seconds


@dataclass
class QueryMeter:
    forecast: Callable[[Opponent], int]  # about how many queries an agent will get
    advice: str  # how to ask fewer
    most: int | None = None
    asked: int = 0
    paces: defaultdict[Opponent, list[float]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _running.set(self)
        try:
            yield
        finally:
            _running.reset(token)

    def warn_if_slow(self, agent: Opponent, pace: float) -> None:
        if pace < _SLOW:
            return
        queries = min(self.forecast(agent), self.most or sys.maxsize)
        if (wait := pace * queries) > _LONG_WAIT:
            span = f"{wait / 3600:,.1f} hours" if wait > 7200 else f"{wait / 60:.0f} minutes"
            log.warning(
                f"{agent.name} takes {pace:.2g} s a question and will be asked about "
                f"{queries:,}, which is {span} at this pace. {self.advice}"
            )


_running: ContextVar[QueryMeter | None] = ContextVar("meter", default=None)


def metered(agent: Opponent, call: Callable[..., Any], calls: int, size: int) -> Callable[..., Any]:
    """`call`, which is about to be made `calls` times, with `size` queries in each."""
    if (meter := _running.get()) is None or not calls * size:
        return call
    if meter.most is not None and meter.asked + calls * size > meter.most:
        raise InputError(
            f"Stopped after {meter.asked:,} questions, since {agent.name} needs more than "
            f"max_questions ({meter.most:,}) to finish. Raise it, or play fewer games."
        )
    meter.asked += calls * size
    paces = meter.paces[agent]

    def timed(*arguments: Any) -> Any:
        began = time.perf_counter()
        answer = call(*arguments)
        if len(paces) < _TIMED_CALLS:
            paces.append((time.perf_counter() - began) / size)
            if len(paces) == _TIMED_CALLS:
                meter.warn_if_slow(agent, statistics.median(paces))
        return answer

    return timed if len(paces) < _TIMED_CALLS else call
