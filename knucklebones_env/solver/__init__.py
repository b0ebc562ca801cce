"""Exact values by value iteration: of perfect play, of best responses and of fixed policies.

Read `solve.py` first. It runs either `classic/`, which is fast enough for six faces, or `general/`,
which takes any small game. `storage.py` is the table's file, and `policies/` measures agents.
"""

from .size import is_solvable
from .storage import MissingTableError, solve_command
from .stored import open_table

__all__ = ["MissingTableError", "is_solvable", "open_table", "solve_command"]
