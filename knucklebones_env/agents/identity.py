"""Fingerprints: the SHA-256 hashes by which cards and records identify an agent."""

from __future__ import annotations

import hashlib
from pathlib import Path

from .base import Opponent


def file_fingerprint(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def derived_fingerprint(settings: str, *parts: Opponent) -> str | None:
    """The fingerprint of an agent that is defined by `settings` and the agents that it wraps.

    It is None if any of those `parts` has none.
    """
    inner = [part.fingerprint() for part in parts]
    if None in inner:
        return None
    return hashlib.sha256(" ".join([settings, *map(str, inner)]).encode()).hexdigest()
