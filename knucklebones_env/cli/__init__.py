"""The `knucklebones` command. Each command is the function named after its module.

Start at `main`, below, which turns bad input into a message and exit status 2. `common.py` has the
shared options, and `agents.py` loads the agents that are named on the command line. Commands only
parse and print. Each imports the layer that does its work when it runs, so `--help` stays quick.
"""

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
from ..errors import InputError, is_out_of_memory
from . import console

app = typer.Typer(
    help="Knucklebones: a solved reinforcement-learning benchmark.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)
# A command is a module that holds a function of its own name. A private one may be slow to import.
_NAMES = [module.name for module in iter_modules(__path__) if not module.name.startswith("_")]
_MODULES = {name: import_module(f".{name}", __name__) for name in _NAMES}
COMMANDS = tuple(name for name, module in _MODULES.items() if hasattr(module, name))
for _name in COMMANDS:
    # A position may begin with "-", and must not be taken for an option.
    _settings = {"ignore_unknown_options": _name == "analyze"}
    app.command(context_settings=_settings)(getattr(_MODULES[_name], _name))
# A hang-up stops these as Ctrl-C does. The others could not be resumed, so they run to their end.
_STOPPED_BY_HANGUP = ("benchmark", "judge", "play", "serve", "solve", "sweep", "train")
_FIXES: dict[int | None, str] = {
    errno.ENOSPC: "Make room on the disk",
    errno.EDQUOT: "Make room within your disk quota",
    errno.EFBIG: "Make room on the disk or raise the limit on file size",
}


def _print_version(requested: bool) -> None:
    if requested:
        print(__version__)
        raise typer.Exit


@app.callback()
def _common_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    context.with_resource(
        console.handling_hangups(stop=context.invoked_subcommand in _STOPPED_BY_HANGUP)
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with 2 and a plain message if its input is at fault."""
    with console.prepared_streams():
        try:
            app(args=arguments, prog_name="knucklebones")
        except InputError as error:
            _fail(str(error))
        except Exception as error:
            if is_out_of_memory(error):
                _fail(
                    f"Memory ran out ({str(error).strip() or type(error).__name__}). Ask for less "
                    "at a time, free some memory, or raise its limit (see `ulimit -v`)."
                )
            if not isinstance(error, OSError):
                raise
            cause = os.strerror(error.errno) if error.errno else str(error)
            fix = _FIXES.get(error.errno, "Check the path and its permissions")
            place = f"{error.filename}: " if error.filename else ""
            _fail(f"{place}{cause}. {fix}, and run the command again.")


def _fail(message: str) -> None:
    try:
        print(end="", flush=True)
    except OSError:
        console.discard(sys.stdout)
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
