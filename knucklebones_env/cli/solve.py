"""`knucklebones solve`."""

from __future__ import annotations

from typing import Annotated

import typer

from ..progress import progress_bar
from .common import JsonOption, RulesOption, parse_rules, print_json


def solve(
    faces: Annotated[int | None, typer.Option(help="2 to 6.  [default: 6]")] = None,
    save_every: Annotated[float, typer.Option(min=0, help="Seconds between saves.")] = 60,
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Solve the classic game or a small variation, and store the table of exact values."""
    chosen = parse_rules(rules, faces=faces)
    from ..solver.solve import solve as run

    with progress_bar("Solving") as advance:
        table = run(chosen, save_every=save_every, report=advance)
    header = table.header
    if as_json:
        print_json(
            {
                "first_player": round(table.first_player, 7),
                "faces": header.faces,
                "rules": chosen.options(),
                "sweeps": header.sweeps,
                "bellman_error": header.bellman_error,
                "path": str(table.path),
                "bytes": table.path.stat().st_size,
            }
        )
    else:
        game = f"With {header.faces} faces" if chosen.classic else f"Under the rules '{chosen}'"
        print(f"{game} the starter's expected score is {table.first_player:.5f}.")
        print(
            f"After {header.sweeps} sweeps the largest Bellman error is {header.bellman_error:.1e}."
        )
        print(f"The table is {table.path}")
