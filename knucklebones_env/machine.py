"""What this machine has to spare, so that a job too large for it is refused before it starts."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .errors import InputError

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_NO_LIMIT = (OSError, ValueError, KeyError)  # the file is not there, or it says "max"
# The file with a group's limit, and the line of memory.stat that cannot be paged out: v2, and v1.
_MEMORY_FILES = (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss"))


def cores() -> int:
    """How many cores this process may use, within a container's quota if there is one."""
    from joblib import cpu_count  # slow to import, and few commands ask

    return int(cpu_count())


def free_memory() -> int:
    """Bytes that can be allocated without swapping, within a container's and `ulimit`'s limits."""
    room: list[int] = [psutil.virtual_memory().available, *ulimit_room()]
    for group in _memory_groups():
        for limit, held in _MEMORY_FILES:
            with suppress(*_NO_LIMIT):
                usage = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                room.append(int((group / limit).read_text()) - int(usage[held]))
    return max(0, min(room))


def ulimit_room() -> Iterator[int]:
    """The bytes left under `ulimit -v` and under `ulimit -d`, for each that is set."""
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _memory_groups() -> Iterator[Path]:
    """The folders of this process's control groups and of all above them, whose limits bind too.

    A container may see its own group as the root, so that the deeper folders do not exist.
    """
    lines = []
    with suppress(OSError):
        lines = _MEMBERSHIP.read_text().splitlines()
    for line in lines or ["0::/"]:
        _, controllers, place = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            root, group = _CGROUP / ("memory" if controllers else ""), Path(place.lstrip("/"))
            yield from (root / each for each in (group, *group.parents))


def require_memory(needed: int, purpose: str, fix: str) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {gigabytes(needed)} of memory, and {gigabytes(free)} is free. "
            f"{fix}"
        )


def gigabytes(size: int) -> str:
    return f"{size / 1e9:,.2f} GB"
