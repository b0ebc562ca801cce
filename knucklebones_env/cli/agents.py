"""Agents named on the command line, where `module:attribute` is allowed beside names and paths."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..game.options import Rules
from ..user_code import UserCode
from .common import parse_rules

if TYPE_CHECKING:
    from ..agents.base import Opponent

AGENT_HELP = (
    "A shipped agent such as greedy, a run folder, an export, an ONNX file or module:attribute. "
    "sample:AGENT draws a policy's moves from its probabilities."
)


def agent_rules(specs: Sequence[str], assignments: Sequence[str] | None) -> Rules:
    """The rules of `--rules`; without any, those of the first export among `specs`."""
    from ..agents.load import first_rules

    return (None if assignments else first_rules(specs)) or parse_rules(assignments)


def load_agent(spec: str, rules: Rules) -> Opponent:
    """`as_opponent`, except that `spec` may also be `module:attribute`, which is imported.

    A class is called with no arguments. Shipped names and existing paths take precedence.
    """
    from ..agents.load import agent_name, as_opponent, split_prefixes, with_prefixes

    prefixes, inner = split_prefixes(spec)
    if agent_name(inner) or os.path.exists(os.path.expanduser(inner)):
        return as_opponent(spec, rules)
    if prefixes[-1:] == ["sample"] and ":" not in inner and os.path.exists("sample.py"):
        prefixes, inner = prefixes[:-1], f"sample:{inner}"  # a module that has the prefix's name
    if not (code := UserCode.parse(inner)):
        return as_opponent(spec, rules)
    with code.loading("agent", "a function, an object or a class with no arguments") as attribute:
        agent = attribute() if isinstance(attribute, type) else attribute
    opponent = as_opponent(agent, rules)
    if opponent is not agent:
        opponent.name = inner
    return with_prefixes(prefixes, opponent)
