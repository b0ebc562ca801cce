"""Keeps a command's work safe from its console, which may close, hang up or lack a character."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from types import FrameType
from typing import TextIO, cast


def discard(stream: TextIO) -> None:
    """Send a broken stream nowhere, since Python would fail on it once more as it exits."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _BestEffortStream:
    """Ignores write errors, so that a long job outlives whoever was reading its progress."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            discard(self._stream)
        return len(text)


@contextmanager
def prepared_streams() -> Iterator[None]:
    """Set up standard output for results, and standard error for progress that may be lost.

    Output escapes the characters that its encoding lacks. It is line-buffered, so that a closed
    pipe is met inside Click, which exits quietly, and not at Python's exit.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    with redirect_stderr(cast(TextIO, _BestEffortStream(sys.stderr or io.StringIO()))):
        yield


@contextmanager
def handling_hangups(*, stop: bool) -> Iterator[None]:
    """Treat SIGHUP as Ctrl-C if `stop`, and otherwise ignore it. Under `nohup`, change nothing."""
    hangup = getattr(signal, "SIGHUP", None)
    main = threading.current_thread() is threading.main_thread()
    if hangup is None or not main or signal.getsignal(hangup) != signal.SIG_DFL:
        yield
        return
    received = False

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal received
        # The terminal and the shell each send one, and a second Ctrl-C would cut the saving short.
        first, received = not received, True
        if stop and first:
            interrupt = signal.getsignal(signal.SIGINT)
            (interrupt if callable(interrupt) else signal.default_int_handler)(signal.SIGINT, frame)

    signal.signal(hangup, handle)
    try:
        yield
    finally:
        signal.signal(hangup, signal.SIG_DFL)
