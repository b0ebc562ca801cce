"""`knucklebones solve`."""

from __future__ import annotations

from typing import Annotated

import typer

from ..progress import progress_bar
from .common import JsonOption, RulesOption, parse_rules, print_json


def solve(
    faces: Annotated[
        int | None, typer.Option(help="The faces of the die: 2 to 6.  [default: 6]")
    ] = None,
    save_every: Annotated[
        float,
        typer.Option(min=0, help="Seconds between saves, from which a stopped solve resumes."),
    ] = 60,
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Solve the game exactly, and store its table of values.

    Other commands then find the table, and give exact gaps in place of estimates. The classic game
    with six faces takes some minutes and 6.7 GB. The variations can be solved only with fewer
    faces.
    """
    game_rules = parse_rules(rules, faces=faces)
    from ..solver.solve import solve as run

    with progress_bar("Solving") as progress:
        table = run(game_rules, save_every=save_every, report=progress)
    header = table.header
    if as_json:
        print_json(
            {
                "first_player": round(table.first_player, 7),
                "faces": header.faces,
                "rules": game_rules.options(),
                "sweeps": header.sweeps,
                "bellman_error": header.bellman_error,
                "path": str(table.path),
                "bytes": table.path.stat().st_size,
            }
        )
    else:
        game = (
            f"With {header.faces} faces"
            if game_rules.classic
            else f"Under the rules '{game_rules}'"
        )
        print(f"{game} the starter's expected score is {table.first_player:.5f}.")
        print(
            f"After {header.sweeps} sweeps the largest Bellman error is {header.bellman_error:.1e}."
        )
        print(f"The table is {table.path}")
