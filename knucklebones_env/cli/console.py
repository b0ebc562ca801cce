"""Keeps a command's work safe from its console, which may close, hang up or lack a character."""

from __future__ import annotations

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

# Nobody is reading any more. Windows reports a closed pipe as EINVAL.
_GONE = (errno.EPIPE, errno.EIO, errno.EBADF, errno.EINVAL, errno.ECONNRESET)


class SturdyStream:
    """A text stream that never raises. After its first failure it drops what it is given."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._guarded():
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                codec = self._stream.encoding
                self._stream.write(text.encode(codec, "backslashreplace").decode(codec))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        with self._guarded():
            self._stream.flush()

    def check(self) -> None:
        """Raise if output was lost that somebody wanted, as on a full disk."""
        self.flush()
        if self.failure and self.failure.errno not in _GONE:
            raise OSError(self.failure.errno, self.failure.strerror, "Standard output")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error
            # Python flushes once more as it exits, and libraries write to the descriptor itself.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def sturdy_streams() -> Iterator[SturdyStream]:
    """Make standard output and standard error sturdy, and give the first."""
    # A standard descriptor that is closed would be given to the next file that is opened.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    with ExitStack() as stack:
        nowhere = stack.enter_context(open(descriptor, "w", encoding="utf-8"))
        out, err = SturdyStream(sys.stdout or nowhere), SturdyStream(sys.stderr or nowhere)
        stack.enter_context(redirect_stdout(cast(TextIO, out)))
        stack.enter_context(redirect_stderr(cast(TextIO, err)))
        stack.callback(err.flush)
        yield out


def output_closed() -> bool:
    """Whether standard output has lost its reader, so that asking questions is pointless."""
    sys.stdout.flush()
    return getattr(sys.stdout, "failure", None) is not None


@contextmanager
def hangups(*, stop: bool) -> Iterator[None]:
    """Take a hang-up as Ctrl-C if `stop`, and otherwise work on. `nohup` is respected."""
    hangup = getattr(signal, "SIGHUP", None)
    main = threading.current_thread() is threading.main_thread()
    if hangup is None or not main or signal.getsignal(hangup) != signal.SIG_DFL:
        yield
        return
    heard = False

    def handle(number: int, frame: Any) -> None:
        nonlocal heard
        # The terminal and the shell each send one, and a second Ctrl-C would cut the saving short.
        first, heard = not heard, True
        if stop and first:
            interrupt = signal.getsignal(signal.SIGINT)
            (interrupt if callable(interrupt) else signal.default_int_handler)(signal.SIGINT, frame)

    signal.signal(hangup, handle)
    try:
        yield
    finally:
        signal.signal(hangup, signal.SIG_DFL)
