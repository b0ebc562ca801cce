"""The exceptions that bad input raises, the checks that raise them, and the package's logger."""

from __future__ import annotations

import difflib
import logging
import numbers
import operator
import reprlib
from collections.abc import Collection, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

log = logging.getLogger("knucklebones_env")
# Torch, threading and the dynamic loader report a lack of memory only in their messages.
_NO_MEMORY = (
    "allocate memory",
    "out of memory",
    "bad_alloc",
    "failed to map segment",
    "cannot map zero-fill pages",
    "can't start new thread",
)


class InputError(ValueError):
    """Something that the user can fix. The message names the cause and the fix."""


class NewerFormatError(InputError):
    """A stored file comes from a later version. It is not damaged, so it must never be replaced."""


class MissingExtraError(InputError, ModuleNotFoundError):
    """An optional dependency is not installed. The message says how to install it."""


class LockedFileError(InputError):
    """A finished file could not replace its target, and was saved beside it instead."""

    kept: Path  # where the new version is


def refuse_newer(source: object, version: object, newest: int, part: str = "") -> None:
    """Raise `NewerFormatError` if the format `version` stored in `source` is above `newest`.

    `part` names the format, if `source` has several. A version that is not a number passes: that is
    damage, which the caller reports in its own words.
    """
    if isinstance(version, int | float) and version > newest:
        label = f"{part} {brief(version)}".lstrip()
        raise NewerFormatError(
            f"{source} has a newer format ({label}) than this version reads. "
            "Upgrade knucklebones-env."
        )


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


def as_whole(value: Any) -> int | None:
    """`value` as an int if it is a whole number, as 7, np.uint8(7) and 5e5 are. True is not."""
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        return None
    try:
        return operator.index(value)
    except TypeError:
        whole = isinstance(value, numbers.Real) and float(value).is_integer()
        return int(value) if whole else None


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or refuse it if it is not a whole number from `low` to `high`."""
    number = as_whole(value)
    if number is None or number < low or (high is not None and number > high):
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {brief(value)}.")
    return number


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float, or refuse it if it is not a number from `low` to `high`."""
    if isinstance(value, bool) or not (
        isinstance(value, numbers.Real) and low <= float(value) <= high
    ):
        raise InputError(f"{name} must be a number from {low} to {high}, not {brief(value)}.")
    return float(value)


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise `MissingExtraError` if one of `modules`, which `purpose` needs, is not installed."""
    for module in modules:
        try:
            installed = find_spec(module) is not None
        except (ImportError, ValueError):
            installed = False
        if not installed:
            raise MissingExtraError(
                f"{purpose} needs {module}, which comes with the '{extra}' extra. Install it with: "
                f'pip install "knucklebones-env[{extra}]" (in a clone: pip install ".[{extra}]").'
            )


def require_choice(name: str, given: object, known: Collection[str]) -> None:
    """Refuse `given` unless it is one of `known`. `name` says what it should have been."""
    if not isinstance(given, str) or given not in known:
        raise InputError(f"{brief(given)} is not a {name}. {suggest(given, known)}")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in _NO_MEMORY)
