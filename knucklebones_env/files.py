"""Where files live, and how they are read and written safely."""

from __future__ import annotations

import io
import itertools
import json
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn, TextIO

import filelock
import platformdirs

from .errors import InputError, LockedFileError, log, refuse_newer

PathLike = str | os.PathLike[str]
DRAFTS = ".*.????????.tmp*"  # a glob for `atomic_write`'s temporary files and their locks
SHIPPED = "shipped:"  # a prefix that makes a word a shipped name, and never a path
_RETRY_DELAYS = (
    0.01,
    0.03,
    0.1,
    0.3,
)  # seconds: virus scanners hold a file only briefly
_fallback_files: dict[str, Path] = {}  # where `refresh` last put each file that was locked


def home() -> Path:
    """The per-user folder that holds solved tables."""
    chosen = os.environ.get("KNUCKLEBONES_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("knucklebones")


def shipped(folder: str) -> Path:
    """The path of `configs` or `checkpoints`: inside the package, or in a clone beside it."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def shipped_name(word: PathLike, kind: str, is_shipped: Callable[[str], object]) -> str | None:
    """Tell a shipped `kind`'s name from a path: return the name, or None for a path.

    A `word` that could be either is refused. `shipped:quick` is always the name, and `./quick` the
    path.
    """
    if not isinstance(word, str):
        return None
    name = word.removeprefix(SHIPPED)
    if not is_shipped(name):
        return None
    if name == word and os.path.exists(word):
        raise InputError(
            f"{word!r} is both a shipped {kind} and a {'folder' if os.path.isdir(word) else 'file'}"
            f" here. Write ./{word} for yours, or {SHIPPED}{word} for the shipped one."
        )
    return name


def refuse_existing(*paths: PathLike, force: bool) -> None:
    """Refuse to write where a file is, unless `force`. Call it before the work begins.

    A folder is refused even then. A pipe or a device passes, since writing to it loses nothing.
    """
    for path in paths:
        if os.path.isdir(path):
            raise InputError(f"{os.fspath(path)} is a folder. Give the name of a file to write.")
        if os.path.isfile(path) and not force:
            raise InputError(
                f"{os.fspath(path)} already exists. Choose another name, or replace it with "
                "--force (in Python, force=True)."
            )


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Make an `OSError` name `path`, if it names a temporary file or none, as on a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or Path(str(error.filename)).match(DRAFTS)):
            error.filename, error.filename2 = os.fspath(path), None
        raise


@contextmanager
def atomic_write(path: PathLike, *, force: bool = False) -> Iterator[BinaryIO]:
    """Write to a temporary file, which is synced and renamed to `path` if the block succeeds.

    An existing file is refused unless `force`. A second writer is refused for as long as this is
    open, so open it before the work begins. If the rename is not possible, the data is kept under
    another name, which a `LockedFileError` gives.
    """
    given = Path(path)
    refuse_existing(given, force=force)
    if given.exists() and not given.is_file():  # a pipe or a device is written, never replaced
        with naming(given), given.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(given))
    target.parent.mkdir(parents=True, exist_ok=True)
    with naming(given), _temporary_file(target) as temporary:
        with temporary.open("xb") as stream:
            with suppress(OSError):
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists() and not force:
            _keep_beside(temporary, target, "was made by another program meanwhile", "Keep either")
        _replace(temporary, target)


@contextmanager
def _temporary_file(target: Path) -> Iterator[Path]:
    """Lock `target`'s temporary path. It is always the same, so a retry cleans up after a kill."""
    # At 4 bytes a character, 50 of them still fit in a name.
    name = f".{target.name[:50]}.{zlib.crc32(os.fsencode(target.name)):08x}.tmp"
    temporary, lock = target.with_name(name), target.with_name(f"{name}.lock")
    busy = (
        f"Another process is already writing {target}. "
        "Wait for it to finish, or choose another name."
    )
    with ExitStack() as locks:
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            locks.enter_context(exclusive(lock, busy))
        try:
            temporary.unlink(missing_ok=True)
            yield temporary
        finally:
            for file in (temporary, lock):
                with suppress(OSError):
                    file.unlink()


def _replace(temporary: Path, target: Path) -> None:
    """`os.replace` with retries, since on Windows a file that is open cannot be replaced."""
    for delay in _RETRY_DELAYS:
        with suppress(PermissionError):
            return os.replace(temporary, target)
        time.sleep(delay)
    cause = "cannot be replaced: another program has it open, or it is protected"
    _keep_beside(temporary, target, cause, "Close that program")


def _keep_beside(temporary: Path, target: Path, cause: str, fix: str) -> NoReturn:
    names = (target.with_stem(f"{target.stem}-new{n}") for n in itertools.count(1))
    spare = temporary.replace(next(name for name in names if not name.exists()))
    error = LockedFileError(f"{target} {cause}. The new version is {spare}. {fix}.")
    error.kept = spare
    raise error


def write_bytes(path: PathLike, data: bytes, *, force: bool = False) -> None:
    """Write a whole file atomically. One that exists is refused unless `force`."""
    with atomic_write(path, force=force) as stream:
        stream.write(data)


def refresh(path: PathLike, data: bytes) -> None:
    """Overwrite a file that a long job keeps up to date, such as its metrics.

    If another program holds it open, the job must not fail: this warns once, and keeps the latest
    version beside it until the file is free.
    """
    key = os.path.realpath(path)
    earlier = _fallback_files.pop(key, None)
    if earlier:
        with suppress(OSError):
            earlier.unlink()
    try:
        write_bytes(path, data, force=True)
    except LockedFileError as error:
        _fallback_files[key] = error.kept
        if not earlier:
            log.warning("%s", error)


@contextmanager
def exclusive(lock_file: Path, refusal: str | None) -> Iterator[None]:
    """Hold an inter-process file lock, which is released even if this process is killed.

    If another process has it, raise `InputError(refusal)` at once, or wait if `refusal` is None.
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
    """Create and lock an output folder, unless it holds someone else's files.

    It must be new, empty apart from hidden files, or already a `kind`, as its file `marker` shows.
    `lock` names the lock file, and `busy` is `exclusive`'s `refusal`.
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


def read_bytes(path: PathLike, *, limit: int) -> bytes:
    """Read a whole file, or refuse it if it is over `limit` bytes."""
    with Path(path).open("rb") as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit:,} bytes. Is it the right file?")
    return data


def read_text(path: PathLike, *, limit: int) -> str:
    """Read a text file of at most `limit` bytes, which a person may have edited.

    A legacy code page can only be guessed at, so its letters beyond ASCII become U+FFFD. The caller
    decides where that matters: in a comment it does not.
    """
    data = read_bytes(path, limit=limit)
    return _as_text(io.BytesIO(data), data, errors="replace").read()


@contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Stream a text file that may be too large to hold. A legacy code page is refused."""
    with Path(path).open("rb") as stream:
        try:
            yield _as_text(stream, stream.peek(), errors="strict")
        except UnicodeDecodeError:
            raise InputError(
                f"{path} is not a text file in UTF-8 or UTF-16. Save it as UTF-8."
            ) from None


def _as_text(stream: BinaryIO, head: bytes, *, errors: str) -> TextIO:
    """Decode as `json.loads` does: as UTF-8, UTF-16 or UTF-32, by the first bytes, `head`."""
    return io.TextIOWrapper(stream, json.detect_encoding(head), errors)


def stamp(path: Path) -> tuple[int, ...]:
    """A cache key for a file, which changes when the file is rewritten or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def read_versioned(path: Path, newest: int, damaged: InputError, *, limit: int) -> dict[str, Any]:
    """Read a JSON object whose `format` is from 1 to `newest`. No other key is checked.

    A later format raises `NewerFormatError`, and any other content raises `damaged`.
    """
    data = read_bytes(path, limit=limit)
    try:
        fields: dict[str, Any] = json.loads(data)
        version = fields["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged from None
    refuse_newer(path, version, newest)
    if version not in range(1, newest + 1):
        raise damaged
    return fields


def folders_with(path: Path, *markers: str) -> Iterator[Path]:
    """The folders at or below `path` that hold a file in `markers`, but not their subfolders."""
    for folder, subfolders, files in os.walk(path):
        marked = not set(markers).isdisjoint(files)
        subfolders[:] = (
            [] if marked else sorted(name for name in subfolders if not name.startswith("."))
        )
        if marked:
            yield Path(folder)
