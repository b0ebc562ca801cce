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
from typing import ParamSpec, TypeVar

from ...errors import InputError, log
from ..base import Opponent

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")
_TIMED_CALLS = 3  # their median leaves out a first call that loads a model
_MIN_LATENCY = 1e-4  # seconds a query, below which no forecast is worth making
_LONG_WAIT = 120  # seconds


@dataclass
class QueryMeter:
    """Enforces a query budget, and warns early if an evaluation will take long.

    A query is one position shown to a user's agent. Those inside `with meter.running()` are
    counted.
    """

    forecast: Callable[[Opponent], int]  # about how many queries an agent will get
    advice: str  # ends the warning, and says how to make fewer queries
    max_queries: int | None = None
    queries: int = 0  # so far
    # Seconds a query, in each agent's first few calls.
    latencies: defaultdict[Opponent, list[float]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _active_meter.set(self)
        try:
            yield
        finally:
            _active_meter.reset(token)

    def warn_if_slow(self, agent: Opponent, latency: float) -> None:
        if latency < _MIN_LATENCY:
            return
        queries = min(self.forecast(agent), self.max_queries or sys.maxsize)
        if (wait := latency * queries) > _LONG_WAIT:
            span = f"{wait / 3600:,.1f} hours" if wait > 7200 else f"{wait / 60:.0f} minutes"
            log.warning(
                f"{agent.name} takes {latency:.2g} s a question and will be asked about "
                f"{queries:,}, which is {span} at this pace. {self.advice}"
            )


_active_meter: ContextVar[QueryMeter | None] = ContextVar("meter", default=None)


def metered(
    agent: Opponent, call: Callable[_Params, _Result], calls: int, batch_size: int
) -> Callable[_Params, _Result]:
    """Charge the active meter for `calls` calls of `batch_size` queries each, before they are made.

    It raises if that would exceed the budget. It returns `call`, wrapped in a timer until the
    agent's speed is known.
    """
    if (meter := _active_meter.get()) is None or not calls * batch_size:
        return call
    if meter.max_queries is not None and meter.queries + calls * batch_size > meter.max_queries:
        raise InputError(
            f"Stopped after {meter.queries:,} questions, since {agent.name} needs more than "
            f"max_questions ({meter.max_queries:,}) to finish. Raise it, or play fewer games."
        )
    meter.queries += calls * batch_size
    latencies = meter.latencies[agent]

    def timed(*args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        start = time.perf_counter()
        result = call(*args, **kwargs)
        if len(latencies) < _TIMED_CALLS:
            latencies.append((time.perf_counter() - start) / batch_size)
            if len(latencies) == _TIMED_CALLS:
                meter.warn_if_slow(agent, statistics.median(latencies))
        return result

    return timed if len(latencies) < _TIMED_CALLS else call
