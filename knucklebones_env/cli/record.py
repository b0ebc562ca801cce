"""`knucklebones record`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .agents import AGENT_HELP, load_agent
from .common import RulesOption, SeedOption, parse_rules, progress_bar


def record(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(help="The other player.")],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    games: Annotated[int, typer.Option(help="Starters alternate.")] = 1000,
    seed: SeedOption = 0,
    values: Annotated[bool, typer.Option(help="Add exact values, if the table is there.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    rules: RulesOption = None,
) -> None:
    """Write games between two agents as records, for replay or offline RL."""
    from ..evaluation.datasets import record_games

    chosen, out = parse_rules(rules), out.expanduser()
    if out.exists() and not force:
        raise InputError(f"{out} already exists. Choose another --out, or pass --force.")
    first, second = load_agent(agent, chosen), load_agent(opponent, chosen)
    with progress_bar("Recording") as advance:
        written = record_games(
            first, second, out, games=games, seed=seed, values=values, progress=advance
        )
    print(f"Wrote {written['games']:,} games to {out}")
    if values and not written["values"]:
        print("They have no exact values: those need classic rules and `knucklebones solve`.")
