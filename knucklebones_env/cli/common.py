"""Options and output that the commands share."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Annotated, TextIO

import typer

from ..errors import InputError
from ..game.options import RULE_OPTIONS, Rules

RulesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--rules",
        metavar="KEY=VALUE",
        help="A rule option, such as faces=3 or lines=true. Repeatable. "
        f"The keys are {', '.join(RULE_OPTIONS)}.",
    ),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Fixes the dice and all random choices.")]


def parse_rules(assignments: Sequence[str] | None, **given: object) -> Rules:
    """The rules from `--rules` options, and from flags such as `--faces` where they are `given`."""
    from ..yaml_input import as_typed, parse_assignment

    options = {name: value for name, value in given.items() if value is not None}
    for assignment in assignments or ():
        name, value = parse_assignment(assignment, "--rules lines=true")
        value = as_typed(value)
        if options.setdefault(name, value) != value:
            raise InputError(f"The rule option {name} is given twice, differently. Keep one.")
    return Rules.from_options(options)


def config_overrides(overrides: Sequence[str] | None, rules: Sequence[str] | None) -> list[str]:
    """A config's `key=value` overrides, followed by each `--rules` option as `rules.key=value`."""
    return [*(overrides or ()), *(f"rules.{rule}" for rule in rules or ())]


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def stdout_to_stderr() -> AbstractContextManager[TextIO]:
    """Send what a user's own agent prints to standard error, away from the results."""
    return redirect_stdout(sys.stderr)
