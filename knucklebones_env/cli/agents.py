"""Agents named on the command line, where `module:attribute` is allowed beside names and paths.

Importing runs a module's code, so this is for what the user types and never for a file's content.
"""

from __future__ import annotations

import importlib
import operator
import os
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError
from ..game.options import Rules
from .common import parse_rules

if TYPE_CHECKING:
    from ..agents.base import Opponent

AGENT_HELP = (
    "A name, an export, a run folder, an ONNX file or module:attribute. "
    "After sample: a policy is played by its probabilities."
)


def agent_rules(specs: Sequence[str], assignments: Sequence[str] | None) -> Rules:
    """The rules of `--rules`; without any, those of the first export among `specs`."""
    from ..agents.load import first_rules

    return (None if assignments else first_rules(specs)) or parse_rules(assignments)


def load_agent(spec: str, rules: Rules) -> Opponent:
    from ..agents.load import as_opponent, is_name, split_prefixes, with_prefixes

    prefixes, inner = split_prefixes(spec)
    if is_name(inner) or os.path.exists(os.path.expanduser(inner)):
        return as_opponent(spec, rules)
    if prefixes[-1:] == ["sample"] and ":" not in inner and os.path.exists("sample.py"):
        prefixes, inner = prefixes[:-1], f"sample:{inner}"  # a module that has the prefix's name
    parts = re.fullmatch(r"([^\W\d][\w.]*?)(?:\.py)?:([^\W\d][\w.]*)", inner)
    if not parts:
        return as_opponent(spec, rules)
    if os.getcwd() not in sys.path:  # as under `python -m`
        sys.path.insert(0, os.getcwd())
    try:
        agent = operator.attrgetter(parts[2])(importlib.import_module(parts[1]))
        agent = agent() if isinstance(agent, type) else agent
    except Exception as error:
        raise InputError(
            f"The agent {inner} did not load: {type(error).__name__}: {error}. The module must "
            "import from this folder, and name a function, an object or a class with no arguments."
        ) from error
    opponent = as_opponent(agent, rules)
    if opponent is not agent:
        opponent.name = inner
    return with_prefixes(prefixes, opponent)
