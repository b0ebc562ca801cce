"""What this machine has to spare, so that a job too large for it is refused before it starts."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import psutil

from .errors import InputError

_CGROUP = Path("/sys/fs/cgroup")


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def free_memory() -> int:
    """Bytes that can be allocated without swapping, within a container's limit if there is one."""
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError, KeyError):  # no cgroup, or its limit is "max"
        limit = int((_CGROUP / "memory.max").read_text())
        usage = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        free = min(free, limit - int(usage["anon"]))
    return free


def require_memory(needed: int, purpose: str, fix: str) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {gigabytes(needed)} of memory, and {gigabytes(free)} is free. "
            f"{fix}"
        )


def gigabytes(size: int) -> str:
    return f"{size / 1e9:,.2f} GB"
