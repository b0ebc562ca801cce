"""The solved table on disk, and look-ups in it. docs/formats.md specifies the file."""

from __future__ import annotations

import functools
import json
import mmap
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, whole_number
from ..files import home
from ..game.duels import Positions, duels
from ..game.jit import kernel
from ..game.options import MAX_FACES
from ..game.state import Floats, Ints
from .index import BRICK, FINISHED, TILE, Cells, Index, index, locate, result
from .values import best, roll_values

FORMAT_VERSION = 1
HEADER_BYTES = 4096
_MAGIC = b"knucklebones table\n"
_CHECK_AT_ONCE = 2**28  # bytes; a larger table has each brick checked when it is first read


def table_path(faces: int) -> Path:
    return home() / f"faces-{faces}.table"


def number_format(faces: int) -> tuple[np.dtype[Any], int]:
    """The type of a table's values, and the value of a win.

    Small games run long, so rounding adds up over many more moves. They get more bits.
    """
    return (np.dtype("<u4"), 2**28) if faces <= 4 else (np.dtype("<u2"), 2**16 - 2)


def brick_checksums(cells: Cells, bricks: Iterable[int]) -> NDArray[np.uint32]:
    by_brick = cells.reshape(-1, BRICK)
    return np.array([zlib.crc32(by_brick[brick].data) for brick in bricks], "<u4")


@dataclass(frozen=True)
class Header:
    faces: int
    sweeps: int
    complete: bool
    bellman_error: float = 0.0
    checksum: int = 0  # CRC-32 of the bricks' own checksums
    format: int = FORMAT_VERSION

    def to_bytes(self) -> bytes:
        text = (_MAGIC + json.dumps(asdict(self)).encode()).ljust(HEADER_BYTES - 4)
        return text + zlib.crc32(text).to_bytes(4, "little")

    @classmethod
    def read(cls, path: Path) -> Header | None:
        """None if the file does not begin with a whole header."""
        with path.open("rb") as stream:
            data = stream.read(HEADER_BYTES)
        try:
            fields = json.loads(data[len(_MAGIC) : HEADER_BYTES - 4])
            newer = fields["format"] > FORMAT_VERSION
            header = None if newer else cls(**fields)
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        if header is None:
            raise InputError(
                f"{path} has a newer format ({fields['format']}) than this version reads. "
                "Upgrade knucklebones-env, or set KNUCKLEBONES_HOME to another folder."
            )
        return header if header.to_bytes() == data else None


class MissingTableError(InputError):
    """The game has not been solved here, or its solve has not finished."""


class DamagedTableError(InputError):
    """The file is not what was written."""


@kernel
def _find(index: Index, one: int, positions: Positions, places: Ints, results: Ints) -> None:
    for i in range(len(positions)):
        a, b = index.slot[positions[i, 0]], index.slot[positions[i, 1]]
        c = index.slot[positions[i, 2]]
        # A brick on a diagonal holds a position more than once, and the copies may round apart.
        a, b, c = max(a, b, c), a + b + c - max(a, b, c) - min(a, b, c), min(a, b, c)
        brick, along_a, along_b, along_c = locate(index.brick, a // TILE, b // TILE, c // TILE)
        within = a % TILE * along_a + b % TILE * along_b + c % TILE * along_c
        places[i] = FINISHED if brick == FINISHED else brick * BRICK + within
        results[i] = result(index.lead[a] + index.lead[b] + index.lead[c], one)


class Table:
    """Exact values, read by memory map. No value is returned from a brick that fails its check."""

    exact = True

    def __init__(self, path: Path, faces: int) -> None:
        self.path, self.duels = path, duels(faces)
        header = Header.read(path)
        if header is None or header.faces != faces or not header.complete:
            raise self._damaged("its header is wrong")
        self.header = header
        self._index = index(faces)
        dtype, self._one = number_format(faces)
        bricks = len(self._index.tiles)
        end = HEADER_BYTES + bricks * BRICK * dtype.itemsize
        if path.stat().st_size != end + 4 * bricks:
            raise self._damaged("it is cut off, or of the wrong size")
        with path.open("rb") as stream:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._cells = np.frombuffer(mapped, dtype, bricks * BRICK, HEADER_BYTES)
        self._checksums = np.frombuffer(mapped, "<u4", bricks, end)
        if zlib.crc32(self._checksums.data) != header.checksum:
            raise self._damaged("its checksum does not match")
        self._unchecked = np.ones(bricks, np.bool_)
        if end <= _CHECK_AT_ONCE:
            self.check()

    @classmethod
    def open(cls, faces: int = MAX_FACES) -> Table:
        """The table in the per-user folder."""
        path = table_path(whole_number("faces", faces, 2, MAX_FACES))
        if not path.is_file():
            begun = path.with_suffix(".partial").exists()
            raise MissingTableError(
                f"There is no solved table at {path}"
                + (": its solve has not finished. Finish it" if begun else ". Make it")
                + f" with `{_solve_command(faces)}`"
                + (", or use champion, which needs no table." if faces == MAX_FACES else ".")
            )
        status = path.stat()
        return _opened(path, faces, (status.st_ino, status.st_size, status.st_mtime_ns))

    def check(self, bricks: Ints | None = None) -> None:
        """Compare `bricks`, or all of them, with their checksums."""
        due = np.flatnonzero(self._unchecked) if bricks is None else bricks[self._unchecked[bricks]]
        if len(due):
            due = np.unique(due)
            if (brick_checksums(self._cells, due) != self._checksums[due]).any():
                raise self._damaged("its checksum does not match")
            self._unchecked[due] = False

    def after_move(self, positions: Positions) -> Floats:
        places, values = np.empty((2, len(positions)), np.int64)
        _find(self._index, self._one, np.ascontiguousarray(positions), places, values)
        stored = places != FINISHED
        self.check(places[stored] // BRICK)
        values[stored] = self._cells[places[stored]]
        return (values / self._one).astype(np.float32)

    @property
    def first_player(self) -> float:
        """The starter's expected score under perfect play."""
        # The mean over the first roll has less rounding in it than the one stored value.
        return float(best(roll_values(self, np.zeros((1, 3), np.int16))).mean(dtype=np.float64))

    def _damaged(self, cause: str) -> DamagedTableError:
        return DamagedTableError(
            f"The table {self.path} is damaged: {cause}. "
            f"Make it again with `{_solve_command(self.duels.faces)}`."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.path, self.duels.faces)


@functools.lru_cache(maxsize=4)
def _opened(path: Path, faces: int, version_of_file: tuple[int, ...]) -> Table:
    """Callers share an open table, so that each brick is checked once."""
    return Table(path, faces)


def _solve_command(faces: int) -> str:
    return "knucklebones solve" + ("" if faces == MAX_FACES else f" --faces {faces}")
