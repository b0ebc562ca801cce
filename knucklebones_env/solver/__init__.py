"""Exact values: solved tables, and the values of best responses and of fixed policies."""

from .lookup import open_table, solved_rules
from .size import is_solvable
from .storage import MissingTableError, solve_command

__all__ = ["MissingTableError", "is_solvable", "open_table", "solve_command", "solved_rules"]
