"""Finds the solved tables in the per-user folder."""

from __future__ import annotations

from typing import TypeAlias

from ..game.options import Rules
from .classic.table import Table
from .general.variation import VariationTable
from .size import require_solvable
from .storage import MissingTableError, table_path

AnyTable: TypeAlias = Table | VariationTable


def table_type(rules: Rules) -> type[AnyTable]:
    return Table if rules.classic else VariationTable


def open_table(rules: Rules) -> AnyTable:
    """Open the table of `rules`.

    If there is none, MissingTableError gives the command that makes it, or says that the game is
    too large.
    """
    if not table_path(rules).is_file():
        require_solvable(rules, MissingTableError)
    return table_type(rules).of(rules)
