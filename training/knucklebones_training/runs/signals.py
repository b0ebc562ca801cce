"""Lets a run stop cleanly when it is asked to."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from knucklebones_env.errors import log

_HANG_UP = getattr(signal, "SIGHUP", None)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C, SIGTERM or SIGHUP into an event, so that the run can be saved.

    A second Ctrl-C or SIGTERM raises KeyboardInterrupt at once. Off the main thread, where Python
    allows no handlers, the event is never set.
    """
    requested = threading.Event()

    def handle(number: int, frame: FrameType | None) -> None:
        if requested.is_set():
            if number == _HANG_UP:  # a closing terminal sends several
                return
            raise KeyboardInterrupt
        requested.set()
        log.warning("Stopping after this iteration.")

    main = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if main else []
    if main and _HANG_UP and signal.getsignal(_HANG_UP) is signal.SIG_DFL:  # and not under nohup
        numbers.append(_HANG_UP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
