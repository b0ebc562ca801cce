"""A registry of adapters for other libraries' agents, such as OpenSpiel's bots.

An adapter calls `add_framework` when it is imported. So that a user need not import it, it may also
have an entry point in the group `knucklebones.frameworks`, named for the library's module. That is
loaded only once the library itself has been imported.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Any, NamedTuple

from ...game.options import Rules


class Framework(NamedTuple):
    """How to recognise and adapt one library's agents."""

    matches: Callable[[object], bool]  # whether an object is one of them
    rules: Callable[[Any], Rules | None]  # those that the agent was made for, if it shows them
    # (agent, rules, seed) -> an `Opponent`, or an object with the methods of a user's own agent
    adapt: Callable[[Any, Rules, int | None], object]


_frameworks: list[Framework] = []


def add_framework(framework: Framework) -> None:
    _frameworks.append(framework)


def framework_of(agent: object) -> Framework | None:
    """The adapter that recognises `agent`, if there is one."""
    for adapter in _adapters():
        if sys.modules.get(adapter.name):
            adapter.load()
    return next((framework for framework in _frameworks if framework.matches(agent)), None)


@functools.cache
def _adapters() -> metadata.EntryPoints:
    return metadata.entry_points(group="knucklebones.frameworks")
