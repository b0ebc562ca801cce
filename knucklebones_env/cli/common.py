"""Options and output that the commands share."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..game.options import Rules

RulesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--rules", metavar="KEY=VALUE", help="A rule option, such as lines=true. Repeatable."
    ),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Fixes the dice and all random choices.")]


def parse_rules(assignments: Sequence[str] | None, **given: Any) -> Rules:
    """Rules from `--rules` options, and from those of `given` that are not None."""
    from ..yaml_input import as_typed, parse_assignment

    options = {name: value for name, value in given.items() if value is not None}
    for assignment in assignments or ():
        name, value = parse_assignment(assignment, "--rules lines=true")
        value = as_typed(value)
        if options.setdefault(name, value) != value:
            raise InputError(f"The rule option {name} is given twice, differently. Keep one.")
    return Rules.from_options(options)


def config_overrides(overrides: Sequence[str] | None, rules: Sequence[str] | None) -> list[str]:
    """`key=value` arguments, and then `--rules` options as keys under `rules`."""
    return [*(overrides or ()), *(f"rules.{rule}" for rule in rules or ())]


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def agents_print_aside() -> AbstractContextManager[Any]:
    """Send what a user's own agent prints to standard error, away from the results."""
    return redirect_stdout(sys.stderr)
