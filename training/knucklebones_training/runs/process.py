"""Sets this process up for training, and puts it back afterwards."""

from __future__ import annotations

import ctypes
import logging
import platform
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from knucklebones_env.machine import cores

_MOST_THREADS = 4  # layers this small gain nothing from more
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def tuned_for_training(threads: int) -> Iterator[None]:
    """Give torch `threads` threads (0: choose), and keep NumPy's from spinning beside them."""
    if platform.libc_ver()[0] == "glibc":
        # By default every freed tensor goes back to the system, and faults in again page by page.
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        library.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
    before = torch.get_num_threads()
    with threadpool_limits(1, user_api="blas"):
        torch.set_num_threads(threads or min(cores(), _MOST_THREADS))
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into an event, so that a round can finish and be saved."""
    asked = threading.Event()

    def handle(number: int, frame: Any) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()
        logging.getLogger("knucklebones_env").warning("Stopping after this round.")

    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
