"""Where files live, and how they are read and written safely."""

from __future__ import annotations

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock
import platformdirs

from .errors import InputError

PathLike = str | os.PathLike[str]


def home() -> Path:
    """The per-user folder that holds solved tables."""
    chosen = os.environ.get("KNUCKLEBONES_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("knucklebones")


def shipped(folder: str) -> Path:
    """`configs` or `checkpoints`: inside the package in a wheel, and beside it in a clone."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename, error.filename2 = str(target), None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file atomically."""
    with atomic_write(path) as stream:
        stream.write(data)


@contextmanager
def exclusive(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold a lock that ends with this process, or refuse at once if another process has it."""
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(refusal) from None
    try:
        yield
    finally:
        lock.release()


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
