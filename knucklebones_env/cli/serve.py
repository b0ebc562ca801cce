"""`knucklebones serve`."""

from __future__ import annotations

import gc
import sys
from contextlib import suppress
from typing import Annotated

import typer

from ..errors import require_extra
from .common import RulesOption, parse_rules


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            help="Add an opponent: a run folder, export, ONNX file or expectimax:N. Repeatable."
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets a phone join.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name that browsers may use for it. Repeatable."),
    ] = None,
    rules: RulesOption = None,
) -> None:
    """Play in the browser, with a coach and a review."""
    game_rules = parse_rules(rules)
    require_extra("web", "The browser game", "starlette", "uvicorn")
    from ..web.server import Server

    server = Server(
        host, port, agents=agent or (), rules=game_rules, allowed_hosts=allow_host or ()
    )
    gc.freeze()  # a full collection over all that Numba has loaded would hold up a move
    if server.warning:
        print(server.warning, file=sys.stderr)
    if server.shared:
        print("There is no login: anyone who can reach this machine can play.", file=sys.stderr)
    with suppress(KeyboardInterrupt):
        print(f"Knucklebones is at {server.url} (Ctrl-C stops it)", flush=True)
        server.run()
