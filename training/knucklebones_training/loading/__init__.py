"""Turns a file and its overrides into a checked `Config`. Read resolve.py first.

sources.py reads the layers that it merges, own_code.py knows the learners, faults.py words what is
wrong, and stored.py brings an earlier version's config to today's form.
"""

from .faults import validate
from .own_code import OwnCode
from .resolve import load_config, resolve, stored_config
from .sources import Overrides, find_config, read_config, read_overrides
from .stored import kept_defaults

__all__ = [
    "Overrides",
    "OwnCode",
    "find_config",
    "kept_defaults",
    "load_config",
    "read_config",
    "read_overrides",
    "resolve",
    "stored_config",
    "validate",
]
