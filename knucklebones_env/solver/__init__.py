"""Exact values by value iteration: of perfect play, of best responses and of fixed policies.

A value is an expected score, where a win counts 1 and a draw 1/2. A *table* is the file that holds
the value of every position under perfect play. Read solve.py first.

- solve.py runs a solve, on one of the two backends of backends.py.
- classic/ solves the classic game, and is fast enough for six faces.
- general/ solves any small game, under any rules.
- policies/ evaluates fixed policies and best responses, over the state spaces of general/.
- storage.py is a table's file format, and stored.py opens the table of a set of rules.
- size.py estimates a game's size, and refuses one that is too large.
"""

from .size import is_solvable
from .storage import MissingTableError, solve_command
from .stored import open_table

__all__ = ["MissingTableError", "is_solvable", "open_table", "solve_command"]
