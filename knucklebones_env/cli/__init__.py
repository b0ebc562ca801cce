"""The `knucklebones` command. Each module holds one command, and imports its work when called."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError

app = typer.Typer(
    help="Knucklebones: a solved reinforcement-learning benchmark.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)
# A command is a module that holds a function of its own name.
_MODULES = {name: import_module(f".{name}", __name__) for _, name, _ in iter_modules(__path__)}
COMMANDS = tuple(name for name, module in _MODULES.items() if hasattr(module, name))
for _name in COMMANDS:
    # A position may begin with "-", and must not be taken for an option.
    _settings = {"ignore_unknown_options": _name == "analyze"}
    app.command(context_settings=_settings)(getattr(_MODULES[_name], _name))


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with 2 and a plain message if its input is at fault."""
    try:
        app(args=arguments, prog_name="knucklebones")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        full = error.errno in (errno.ENOSPC, errno.EFBIG)
        fix = "Make room on the disk" if full else "Check the path and its permissions"
        _fail(f"{error.filename or 'A file'}: {cause}. {fix}, and run the command again.")


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
