"""Where files live, and how they are read and written safely."""

from __future__ import annotations

import codecs
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock
import platformdirs

from . import drafts
from .errors import InputError, LockedFileError

PathLike = str | os.PathLike[str]
_stand_ins: dict[str, Path] = {}  # where `refresh` last put each file that was locked


def home() -> Path:
    """The per-user folder that holds solved tables."""
    chosen = os.environ.get("KNUCKLEBONES_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("knucklebones")


def shipped(folder: str) -> Path:
    """`configs` or `checkpoints`: inside the package in a wheel, and beside it in a clone."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put `path` into an OSError that names no file, as that of a full disk does not."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or drafts.is_draft(str(error.filename))):
            error.filename, error.filename2 = os.fspath(path), None
        raise


@contextmanager
def atomic_write(path: PathLike, *, if_exists: str | None = None) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk.

    A second writer is refused for as long as this is open, so open it before the work begins.
    With `if_exists`, a file that is already there is refused too, in those words.
    """
    given = Path(path)
    if given.is_dir():
        raise InputError(f"{given} is a folder. Give the name of a file to write.")
    if given.exists() and not given.is_file():  # a pipe or a device is written, never replaced
        with naming(given), given.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(given))
    target.parent.mkdir(parents=True, exist_ok=True)
    with naming(given), drafts.Draft(target) as draft:
        if if_exists and target.exists():
            raise InputError(if_exists)
        yield draft.stream
        draft.publish()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file atomically."""
    with atomic_write(path) as stream:
        stream.write(data)


def refresh(path: PathLike, data: bytes) -> None:
    """Write a file that a long job brings up to date. A lock on it costs a warning and no more."""
    key = os.path.realpath(path)
    earlier = _stand_ins.pop(key, None)
    if earlier:
        with suppress(OSError):
            earlier.unlink()
    try:
        write_bytes(path, data)
    except LockedFileError as error:
        _stand_ins[key] = error.kept
        if not earlier:
            logging.getLogger("knucklebones_env").warning("%s", error)


@contextmanager
def exclusive(lock_file: Path, refusal: str | None) -> Iterator[None]:
    """Hold a lock that ends with this process, or refuse at once if another process has it.

    With no words for a `refusal`, it waits its turn.
    """
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(timeout=0 if refusal else -1)
    except filelock.Timeout:
        raise InputError(refusal) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claim(folder: Path, kind: str, marker: str, *, lock: str, busy: str | None) -> Iterator[None]:
    """Hold a folder that is new, empty, or already a `kind`, as its file `marker` shows.

    Hidden files do not count. `lock` names the lock file, and `busy` is as for `exclusive`.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    # This comes first, so that no lock file lands among someone's own files.
    used = any(not entry.name.startswith(".") for entry in folder.iterdir())
    if used and not (folder / marker).exists():
        raise InputError(
            f"{folder} is not empty, and is not a {kind}: it holds other files, and no {marker}. "
            "Name a new or empty folder."
        )
    with exclusive(folder / lock, busy):
        yield


def text_encoding(head: bytes) -> str:
    """The codec for a text file that begins with `head` (4 bytes or more, where it has them)."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(head) >= 2 and (head[0] == 0) != (head[1] == 0):
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    return "utf-8-sig"


def read_text(path: PathLike, *, limit: int) -> str:
    """Read a text file of at most `limit` bytes, however an editor encoded it."""
    with Path(path).open("rb") as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit:,} bytes. Is it the right file?")
    encoding = text_encoding(data)
    # Older Windows editors save in the Western code page, with no mark.
    for candidate in (encoding, "cp1252") if encoding == "utf-8-sig" else (encoding,):
        with suppress(UnicodeDecodeError):
            return data.decode(candidate).replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path} is not a text file. Save it as UTF-8.")


def stamp(path: Path) -> tuple[int, ...]:
    """A cache's key for a file, which changes when the file is rewritten or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
