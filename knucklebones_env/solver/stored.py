"""Finds the solved tables in the per-user folder."""

from __future__ import annotations

from contextlib import suppress
from typing import TypeAlias

from ..errors import InputError
from ..files import home
from ..game.options import Rules
from .classic.table import Table
from .general.variation import VariationTable
from .size import require_solvable
from .storage import Header, MissingTableError, table_path

AnyTable: TypeAlias = Table | VariationTable


def table_type(rules: Rules) -> type[AnyTable]:
    return Table if rules.classic else VariationTable


def open_table(rules: Rules) -> AnyTable:
    """Raises MissingTableError, with the command that makes the table or the reason none does."""
    if not table_path(rules).is_file():
        require_solvable(rules, MissingTableError)
    return table_type(rules).of(rules)


def solved_rules() -> list[Rules]:
    """The rules that have a finished table. Its values are checked only when it is opened."""
    found = []
    for path in sorted(home().glob("*.table")):
        with suppress(InputError, OSError, TypeError):
            if (header := Header.read(path)) and header.complete:
                rules = Rules.from_options(header.rules or {"faces": header.faces})
                if path == table_path(rules):
                    found.append(rules)
    return found
