"""Splits a large batch among threads. Games are independent, so the results are the same."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numba
import numpy as np
from numpy.typing import NDArray

from ..machine import cores

CHUNK_SIZE = 8192  # the fewest games in a chunk: several times the cost of waking a thread
_BACKOFF = 20  # run serially for this many times what threads lost, so they cost 5% at most


class _WorkerPool:
    """Worker threads that take chunks from a shared list. The calling thread takes them too."""

    def __init__(self) -> None:
        self.size = min(cores(), numba.config.NUMBA_NUM_THREADS) - 1
        self.backoff_until = 0.0
        self._pool = ThreadPoolExecutor(max(1, self.size), "knucklebones")

    def run(self, count: int, body: Callable[[int, int], object]) -> None:
        num_chunks = min(count // CHUNK_SIZE, 4 * (self.size + 1))
        pending = list(range(num_chunks))

        def drain() -> int:
            done = 0
            while True:
                try:
                    chunk = pending.pop()
                except IndexError:
                    return done
                body(count * chunk // num_chunks, count * (chunk + 1) // num_chunks)
                done += 1

        futures = []
        with suppress(RuntimeError):  # no thread can be started, or Python is exiting
            for _ in range(min(self.size, num_chunks - 1)):
                futures.append(self._pool.submit(drain))
        started = time.perf_counter()
        try:
            own_chunks = drain()
        finally:
            pending.clear()
            finished = time.perf_counter()
            for future in futures:
                if not future.cancel():
                    future.result()
        # On a busy machine a worker can be preempted in mid-chunk, and hold the caller up.
        now = time.perf_counter()
        saved = (finished - started) * (num_chunks - own_chunks) / max(own_chunks, 1)
        lost = (now - finished) - saved
        if own_chunks and lost > 0:
            self.backoff_until = now + _BACKOFF * min(lost, 0.1)


_workers: _WorkerPool | None = None


def _drop_workers() -> None:
    global _workers
    _workers = None


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_drop_workers)


def parallel_for(count: int, body: Callable[[int, int], object]) -> None:
    """Call `body(start, stop)` on slices that cover range(count), in threads if it is large.

    `body` must touch only the games of its slice, and should spend its time in kernels or NumPy,
    which release the GIL.
    """
    global _workers
    if count >= 2 * CHUNK_SIZE:
        workers = _workers = _workers or _WorkerPool()
        if workers.size and time.perf_counter() >= workers.backoff_until:
            workers.run(count, body)
            return
    body(0, count)


def call_in_chunks(
    kernel: Callable[..., object], shared: tuple[object, ...], *arrays: NDArray[np.generic]
) -> None:
    """Call `kernel(*shared, *arrays)`, in threads if the batch is large.

    `arrays` have a row for each game, and are sliced into chunks. `shared` goes whole to each call.
    """
    count = len(arrays[0])
    if count < 2 * CHUNK_SIZE:
        kernel(*shared, *arrays)
    else:
        parallel_for(count, lambda start, stop: kernel(*shared, *(a[start:stop] for a in arrays)))
