"""Shares a large batch among the cores. Games are independent, so the results are the same."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numba
from numpy.typing import NDArray

from ..machine import cores

PART = 8192  # games: a part takes several times as long as waking a thread does
_REST = 20  # times the seconds that helpers have lost, so they cost a busy machine 5% at most


class _WorkerPool:
    """Helper threads, which sleep between calls. The caller works too, and does what they leave."""

    def __init__(self) -> None:
        self.size = min(cores(), numba.config.NUMBA_NUM_THREADS) - 1
        self.rests_until = 0.0
        self._pool = ThreadPoolExecutor(max(1, self.size), "knucklebones")

    def share(self, count: int, work: Callable[[int, int], object]) -> None:
        parts = min(count // PART, 4 * (self.size + 1))
        waiting = list(range(parts))

        def take_parts() -> int:
            done = 0
            while True:
                try:
                    part = waiting.pop()
                except IndexError:
                    return done
                work(count * part // parts, count * (part + 1) // parts)
                done += 1

        helpers = []
        with suppress(RuntimeError):  # no thread can be started, or Python is exiting
            for _ in range(min(self.size, parts - 1)):
                helpers.append(self._pool.submit(take_parts))
        began = time.perf_counter()
        try:
            mine = take_parts()
        finally:
            waiting.clear()
            finished = time.perf_counter()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        # On a busy machine a helper can lose its core in mid-part, and hold the caller up.
        now = time.perf_counter()
        lost = (now - finished) - (finished - began) * (parts - mine) / max(mine, 1)
        if mine and lost > 0:
            self.rests_until = now + _REST * min(lost, 0.1)


_workers: _WorkerPool | None = None


def _forget_workers() -> None:
    global _workers
    _workers = None


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_forget_workers)


def parallel_for(count: int, work: Callable[[int, int], object]) -> None:
    """Call `work(start, stop)` on ranges that cover `count` games, side by side if they are many.

    `work` must spend its time in kernels or NumPy, and touch only the games of its range.
    """
    global _workers
    if count >= 2 * PART:
        workers = _workers = _workers or _WorkerPool()
        if workers.size and time.perf_counter() >= workers.rests_until:
            workers.share(count, work)
            return
    work(0, count)


def by_rows(kernel: Callable[..., object], shared: tuple[Any, ...], *arrays: NDArray[Any]) -> None:
    """Call `kernel(*shared, *arrays)`, in parts if need be. `arrays` have a row for each game."""
    count = len(arrays[0])
    if count < 2 * PART:
        kernel(*shared, *arrays)
    else:
        parallel_for(count, lambda start, stop: kernel(*shared, *(a[start:stop] for a in arrays)))
