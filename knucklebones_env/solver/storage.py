"""The file format of a table, under any rules. All numbers are little-endian.

Format 1 has three parts:

- A header of 4,096 bytes: the line `knucklebones table`, the fields of `Header` as JSON, spaces,
  and a CRC-32 of all that.
- The values, as unsigned fixed-point numbers. A *brick* is 4,096 consecutive values. For the
  classic game, classic/index.py gives their order and classic/table.py their type. A variation's
  are in the order of general/space.py, in 32 bits, and a win is 2**30 - 1.
- A CRC-32 for each brick. The header's `checksum` is the CRC-32 of these.
"""

from __future__ import annotations

import functools
import json
import mmap
import os
import zlib
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, refuse_newer
from ..files import home, stamp
from ..game.layout import Ints
from ..game.options import SWITCHES, RuleOptions, Rules

FORMAT_VERSION = 1
HEADER_BYTES = 4096
BRICK = 4096  # values to a checksum
TableValues: TypeAlias = NDArray[np.unsignedinteger]  # flat, in fixed point: uint16 or uint32

_MAGIC = b"knucklebones table\n"
_CHECK_AT_ONCE = 2**28  # bytes; a larger table has each brick checked when it is first read


class MissingTableError(InputError):
    """The game has not been solved here, or its solve has not finished."""


class DamagedTableError(InputError):
    """The file is not what was written."""


def table_path(rules: Rules | int) -> Path:
    """Where the table of `rules`, or of the classic game with that many faces, belongs."""
    rules = as_rules(rules)
    parts = [switch for switch in SWITCHES if getattr(rules, switch)] + [f"faces-{rules.faces}"]
    if rules.purse:
        purse = "".join(map(str, rules.purse))
        parts += [f"purse-{purse}", f"stake-{rules.stake}", f"games-{rules.games}"]
    return home() / f"{'-'.join(parts)}.table"


def draft_path(rules: Rules) -> Path:
    """Where a solve saves its progress: on the table's own disk, if a link leads to another."""
    return Path(os.path.realpath(table_path(rules))).with_suffix(".partial")


def as_rules(rules: Rules | int) -> Rules:
    return rules if isinstance(rules, Rules) else Rules(faces=rules)


def solve_command(rules: Rules) -> str:
    """The shell command that solves `rules`, for error messages."""
    if rules.classic:
        return "knucklebones solve" + ("" if rules == Rules() else f" --faces {rules.faces}")
    return "knucklebones solve" + rule_flags(rules)


def rule_flags(rules: Rules) -> str:
    """The `--rules` flags that select `rules`, each with a space before it."""
    # A shell may read a bare list's brackets as a pattern.
    changes = (f'"{change}"' if "[" in change else change for change in rules.changes())
    return "".join(f" --rules {change}" for change in changes)


def brick_checksums(values: TableValues, bricks: Iterable[int]) -> NDArray[np.uint32]:
    by_brick = values.reshape(-1, BRICK)
    return np.array([zlib.crc32(by_brick[brick].data) for brick in bricks], "<u4")


@dataclass(frozen=True)
class Header:
    """What the first 4,096 bytes of a table, or of its draft, say about it."""

    faces: int
    sweeps: int
    complete: bool  # false in the draft of a solve in progress
    bellman_error: float = 0.0  # the largest, in wins
    checksum: int = 0  # CRC-32 of the bricks' own checksums
    format: int = FORMAT_VERSION
    rules: RuleOptions | None = None  # every option of a variation; not stored for the classic

    @classmethod
    def of(cls, rules: Rules, sweeps: int, complete: bool = False) -> Header:
        options = None if rules.classic else rules.options()
        return cls(rules.faces, sweeps, complete, rules=options)

    def fits(self, rules: Rules) -> bool:
        """Whether this is the header of a table of `rules`."""
        return (self.faces, self.rules) == (rules.faces, Header.of(rules, 0).rules)

    def to_bytes(self) -> bytes:
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        text = (_MAGIC + json.dumps(fields).encode()).ljust(HEADER_BYTES - 4)
        return text + zlib.crc32(text).to_bytes(4, "little")

    @classmethod
    def read(cls, path: Path) -> Header | None:
        """The header of a file, or None if it is damaged. A newer format raises an error."""
        with path.open("rb") as stream:
            data = stream.read(HEADER_BYTES)
        try:
            fields = json.loads(data[len(_MAGIC) : HEADER_BYTES - 4])
            version = fields["format"]
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        refuse_newer(path, version, FORMAT_VERSION)
        try:
            header = cls(**fields)
        except TypeError:
            return None
        return header if header.to_bytes() == data else None


class TableFile:
    """A finished table, read by memory map. No value comes from a brick that fails its checksum.

    A subclass knows the layout: it calls `_map` with the size, and turns positions into indices for
    `_read`.
    """

    exact = True

    def __init__(self, path: Path, rules: Rules) -> None:
        self.path, self.rules = path, rules
        header = Header.read(path)
        if header is None or not header.fits(rules) or not header.complete:
            raise self._damaged("its header is wrong")
        self.header = header

    def _map(self, bricks: int, dtype: np.dtype[np.unsignedinteger]) -> None:
        end = HEADER_BYTES + bricks * BRICK * dtype.itemsize
        if self.path.stat().st_size != end + 4 * bricks:
            raise self._damaged("it is cut off, or of the wrong size")
        with self.path.open("rb") as stream:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self._values = np.frombuffer(mapped, dtype, bricks * BRICK, HEADER_BYTES)
        self._checksums = np.frombuffer(mapped, "<u4", bricks, end)
        if zlib.crc32(self._checksums.data) != self.header.checksum:
            raise self._damaged("its checksum does not match")
        self._unchecked = np.ones(bricks, np.bool_)
        if end <= _CHECK_AT_ONCE:
            self.check()

    @classmethod
    def of(cls, rules: Rules) -> Self:
        """Open the table of `rules` in the per-user folder, or raise MissingTableError."""
        path = table_path(rules)
        if not path.is_file():
            begun = draft_path(rules).exists()
            raise MissingTableError(
                f"There is no solved table at {path}"
                + (": its solve has not finished. Finish it" if begun else ". Make it")
                + f" with `{solve_command(rules)}`"
                + (", or use champion, which needs no table." if rules == Rules() else ".")
            )
        table_class: Callable[[Path, Rules], TableFile] = cls
        table = _open_cached(table_class, path, rules, stamp(path))
        assert isinstance(table, cls)
        return table

    def check(self, bricks: Ints | None = None) -> None:
        """Compare `bricks`, or all of them, with their checksums."""
        pending = (
            np.flatnonzero(self._unchecked) if bricks is None else bricks[self._unchecked[bricks]]
        )
        if len(pending):
            pending = np.unique(pending)
            if (brick_checksums(self._values, pending) != self._checksums[pending]).any():
                raise self._damaged("its checksum does not match")
            self._unchecked[pending] = False

    def _read(self, indices: Ints) -> TableValues:
        self.check(indices // BRICK)
        values: TableValues = self._values[indices]
        return values

    def _damaged(self, cause: str) -> DamagedTableError:
        return DamagedTableError(
            f"The table {self.path} is damaged: {cause}. "
            f"Make it again with `{solve_command(self.rules)}`."
        )

    def __reduce__(self) -> tuple[type[Self], tuple[Path, Rules]]:
        return type(self), (self.path, self.rules)


@functools.lru_cache(maxsize=16)
def _open_cached(
    table_class: Callable[[Path, Rules], TableFile],
    path: Path,
    rules: Rules,
    file_stamp: tuple[int, ...],
) -> TableFile:
    """Callers share an open table until its file changes, so that each brick is checked once."""
    return table_class(path, rules)
