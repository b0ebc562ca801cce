"""Imports a user's agent, learner or network, which is named as `module:attribute`.

Importing runs a module's code, so this is for what the user types and never for a file's content.
"""

from __future__ import annotations

import importlib
import operator
import os
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from .errors import InputError, brief

_SPEC = re.compile(r"(.*[/\\])?([^/\\:]+?)(?:\.py)?:([^\W\d][\w.]*)")


class UserCode(NamedTuple):
    """A parsed `module:attribute`. `folder` is absolute, so another process finds the same code."""

    spec: str
    folder: str
    module: str
    attribute: str

    @classmethod
    def parse(cls, spec: str) -> UserCode | None:
        """Read `package.module:attribute` or `folder/file.py:attribute`. None if it is neither."""
        if not (parts := _SPEC.fullmatch(spec.strip())):
            return None
        return cls(spec, os.path.abspath(os.path.expanduser(parts[1] or ".")), parts[2], parts[3])

    @classmethod
    def of(cls, spec: str, what: str) -> UserCode:
        """`parse`, but raising `InputError` for any other text. `what` is "learner" or the like."""
        if not (code := cls.parse(spec)):
            raise InputError(
                f"{brief(spec)} does not name a {what}. Write module:Class, as in my_{what}:Mine."
            )
        return code

    @contextmanager
    def loading(self, what: str, wanted: str) -> Iterator[Any]:
        """Import the attribute and yield it, for the `with` block to check.

        Any failure, in the import or in the block, becomes an `InputError`. For its message, `what`
        is "agent" or the like, and `wanted` says what the attribute must be.
        """
        if self.folder not in sys.path:  # as under `python -m`
            sys.path.insert(0, self.folder)
        try:
            if all(part.isidentifier() for part in self.module.split(".")):
                yield pkgutil.resolve_name(f"{self.module}:{self.attribute}")
            else:  # a file such as my-learner.py, whose name `resolve_name` refuses
                yield operator.attrgetter(self.attribute)(importlib.import_module(self.module))
        except (Exception, SystemExit) as error:
            fix = f"The module must import from this folder, and name {wanted}."
            if isinstance(error, SystemExit):
                fix = "It ended the program. Put a script's work under if __name__ == '__main__'."
            raise InputError(
                f"The {what} {self.spec} did not load: {type(error).__name__}: {error}. {fix}"
            ) from error
