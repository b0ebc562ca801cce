"""Where an agent's play comes from. The benchmark's tracks go by this, and never by a name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    """An agent that wraps another takes that one's origin, joined by `|` with what it adds."""

    answer_key: bool = False  # it plays by a table or a judge, or was fitted to one
    rules: bool = False  # it computes with the rules, in a search or in its features
    trained: bool = False  # it is the result of a training run
    files: tuple[tuple[Path, float], ...] = ()  # those that it was read from, and their times

    @classmethod
    def of_file(cls, file: Path) -> Origin:
        return cls(files=((file.resolve(), file.stat().st_mtime),))

    def __or__(self, other: Origin) -> Origin:
        return Origin(
            self.answer_key or other.answer_key,
            self.rules or other.rules,
            self.trained or other.trained,
            self.files + other.files,
        )

    def join(self, others: Iterable[Origin]) -> Origin:
        return reduce(or_, others, self)
