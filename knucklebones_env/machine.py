"""This machine's cores and memory, so that a job too large for it is refused before it starts."""

from __future__ import annotations

import ctypes
import functools
import platform
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from .errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # glibc's parameters for `mallopt`
_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# By controller (cgroup v2, then v1): the limit's file, and memory.stat's key for anonymous memory.
_MEMORY_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def cores() -> int:
    """How many cores this process may use, within a container's quota if there is one."""
    from joblib import cpu_count  # slow to import, and few commands ask

    return int(cpu_count())


def free_memory() -> int:
    """Bytes that can be allocated without swapping, within a container's and `ulimit`'s limits."""
    headroom: list[int] = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                headroom.append(limit - taken)
    # psutil sees the host, while Docker and Slurm limit our control group or one above it.
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, own_group = line.split(":", 2)
        for group in (Path(own_group), *Path(own_group).parents):
            with suppress(OSError, ValueError, KeyError):  # it sets no limit on memory
                limit_file, usage_key = _MEMORY_FILES[controller]
                folder = _CGROUP / controller / group.relative_to("/")
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                headroom.append(int((folder / limit_file).read_text()) - int(usage[usage_key]))
    return max(0, min(headroom))


def require_memory(needed: int, purpose: str, fix: str) -> None:
    """Refuse a job that needs more bytes than are free. `purpose` and `fix` word the message."""
    if needed > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {gigabytes(needed)} of memory, and {gigabytes(free)} is free. "
            f"{fix}"
        )


@functools.cache
def keep_freed_memory() -> None:
    """Have glibc keep up to 256 MiB of freed memory for reuse, for the rest of this process.

    By default a large freed array goes back to the system, and faults in again page by page. That
    can take half the time of a network's forward pass.
    """
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        library.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def gigabytes(size: int) -> str:
    return f"{size / 1e9:,.2f} GB"
