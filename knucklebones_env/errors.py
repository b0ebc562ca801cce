"""The error that bad input raises, and wording that its messages share."""

from __future__ import annotations

import difflib
import operator
import reprlib
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any


class InputError(ValueError):
    """Something that the user can fix. The message names the cause and the fix."""


class NewerFormatError(InputError):
    """A stored file comes from a later version. It is sound, so it must never be replaced."""


def brief(value: object) -> str:
    """Quote a user's value, cut to a length that suits a message."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 80
    return shortener.repr(value)


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them all."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name)[:100].lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or refuse it if it is not a whole number from `low` to `high`."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {brief(value)}.")
    return number


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say how to install `extra` if one of its `modules` is missing."""
    for module in modules:
        try:
            found = find_spec(module) is not None
        except (ImportError, ValueError):
            found = False
        if not found:
            raise InputError(
                f"{purpose} needs {module}, which comes with the '{extra}' extra. Install it with: "
                f'pip install "knucklebones-env[{extra}]" (in a clone: pip install ".[{extra}]").'
            )
