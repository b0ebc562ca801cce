"""A learner's hyperparameters, which the user gives as `key=value` settings."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..errors import InputError, brief, suggest
from ..yaml_input import parse_assignment

_KINDS: dict[type, str] = {bool: "true or false", int: "a number", float: "a number"}


def read_settings(assignments: Sequence[str]) -> dict[str, object]:
    """Read `key=value` texts. A value is YAML, and if a key is repeated the last one wins."""
    return dict(parse_assignment(text, "lam=0.8") for text in assignments)


def as_arguments(learn: Callable[..., object], settings: Mapping[str, object]) -> dict[str, object]:
    """Check `settings` against the signature `learn(task, ...)`, and give them as its keywords.

    Where a parameter's default is a number or a boolean, its value must be one too.
    """
    signature = inspect.signature(learn)
    parameters = [*signature.parameters.values()][1:]
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    try:
        signature.bind("task", **settings)
    except TypeError as error:
        unknown = next((key for key in settings if key not in named), None)
        if unknown is None:
            raise InputError(
                f"The learner cannot be called with a task and its settings ({error}). It takes "
                "the task first. Give each other parameter as key=value, or give it a default."
            ) from None
        fix = suggest(unknown, named) if named else f"Add it, as in def learn(task, {unknown}=...)."
        raise InputError(f"{brief(unknown)} is not one of the learner's settings. {fix}") from None
    return {
        key: _match_default(named[key].default, key, value) if key in named else value
        for key, value in settings.items()
    }


def _match_default(default: object, key: str, value: object) -> object:
    wanted = _KINDS.get(type(default))
    if wanted and value is not None and _KINDS.get(type(value)) != wanted:
        raise InputError(f"{key} must be {wanted}, as its default is, not {brief(value)}.")
    if type(value) is int and (type(default) is float or type(default) is str):
        return type(default)(value)
    return value


def as_stored(settings: Mapping[str, object]) -> dict[str, object]:
    """`settings` after a round trip through JSON, so that they compare equal to stored ones."""

    def from_numpy(value: object) -> object:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise TypeError

    try:
        stored: dict[str, object] = json.loads(
            json.dumps({**settings}, allow_nan=False, default=from_numpy)
        )
    except (TypeError, ValueError):
        raise InputError(
            f"settings must be a dict of finite numbers, text and lists, not {brief(settings)}."
        ) from None
    return stored


def checked_flat(flat: object) -> bool | None:
    """A user's claim that their network is flat, or is not. None makes no claim."""
    if not isinstance(flat, bool | None):
        raise InputError(f"flat must be True or False, not {brief(flat)}.")
    return flat
