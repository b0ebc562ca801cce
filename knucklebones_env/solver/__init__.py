"""Exact values: solved tables, and the values of best responses and of fixed policies."""

from .size import is_solvable
from .storage import MissingTableError, solve_command
from .stored import open_table

__all__ = ["MissingTableError", "is_solvable", "open_table", "solve_command"]
