"""Agents named on the command line, where `module:attribute` is allowed beside names and paths.

Importing runs a module's code, so this is for what the user types and never for a file's content.
"""

from __future__ import annotations

import importlib
import operator
import os
import re
import sys
from typing import TYPE_CHECKING

from ..errors import InputError
from ..game.options import Rules

if TYPE_CHECKING:
    from ..opponents.base import Opponent

AGENT_HELP = "A name, an export, a run folder, an ONNX file or module:attribute."


def load_agent(spec: str, rules: Rules) -> Opponent:
    from ..opponents.base import Opponent
    from ..opponents.foreign import Foreign
    from ..opponents.lookup import as_opponent

    parts = re.fullmatch(r"([^\W\d][\w.]*?)(?:\.py)?:([^\W\d][\w.]*)", spec)
    if not parts or parts[1].lower() == "expectimax" or os.path.exists(spec):
        return as_opponent(spec, rules)
    if os.getcwd() not in sys.path:  # as under `python -m`
        sys.path.insert(0, os.getcwd())
    try:
        agent = operator.attrgetter(parts[2])(importlib.import_module(parts[1]))
        agent = agent() if isinstance(agent, type) else agent
    except Exception as error:
        raise InputError(
            f"The agent {spec} did not load: {type(error).__name__}: {error}. The module must "
            "import from this folder, and name a function, an object or a class with no arguments."
        ) from error
    return as_opponent(agent, rules) if isinstance(agent, Opponent) else Foreign(agent, rules, spec)
