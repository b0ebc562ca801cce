"""Turns a file and its overrides into a validated `Config`. Read resolve.py first.

sources.py   reads the layers that resolve.py merges: a file, and overrides
own_code.py  the learners and the network that a config may name
faults.py    error messages, each with its key, line and fix
stored.py    migrates a config that an earlier version stored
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
