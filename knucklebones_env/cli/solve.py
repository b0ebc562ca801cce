"""`knucklebones solve`."""

from __future__ import annotations

from typing import Annotated

import typer

from .common import JsonOption, RulesOption, parse_rules, print_json, progress_bar, require_classic


def solve(
    faces: Annotated[int | None, typer.Option(help="2 to 6.  [default: 6]")] = None,
    save_every: Annotated[float, typer.Option(min=0, help="Seconds between saves.")] = 60,
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Solve the classic game, and store the table of exact values."""
    chosen = parse_rules(rules, faces=faces)
    require_classic("solve", chosen)
    from ..solver.solve import solve as run

    with progress_bar("Solving") as advance:
        table = run(chosen.faces, save_every=save_every, report=advance)
    header = table.header
    if as_json:
        print_json(
            {
                "first_player": round(table.first_player, 7),
                "faces": header.faces,
                "sweeps": header.sweeps,
                "bellman_error": header.bellman_error,
                "path": str(table.path),
                "bytes": table.path.stat().st_size,
            }
        )
    else:
        print(
            f"With {header.faces} faces the starter's expected score is {table.first_player:.5f}."
        )
        print(
            f"After {header.sweeps} sweeps the largest Bellman error is {header.bellman_error:.1e}."
        )
        print(f"The table is {table.path}")
