"""The hashes that tell agents apart on a card."""

from __future__ import annotations

import hashlib
from pathlib import Path

from .base import Opponent


def file_fingerprint(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def derived_fingerprint(settings: str, *parts: Opponent) -> str | None:
    """For an agent that `settings` and the agents inside it define. Unknown if one of them is."""
    inner = [part.fingerprint() for part in parts]
    if None in inner:
        return None
    return hashlib.sha256(" ".join([settings, *map(str, inner)]).encode()).hexdigest()
