"""`knucklebones analyze`."""

from __future__ import annotations

from typing import Annotated

import typer

from .common import JsonOption, RulesOption, parse_rules, print_json, require_classic


def analyze(
    position: Annotated[str, typer.Argument(help="The mover's rows first: 455,-,12/-,66,3")],
    die: Annotated[int, typer.Option(help="The face that the mover has rolled.")],
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each row's expected score in a classic position."""
    chosen = parse_rules(rules)
    require_classic("analyze", chosen)
    from ..evaluation.analysis import analyze as run
    from ..views.card import draw_analysis

    analysis = run(position, die, faces=chosen.faces)
    if as_json:
        print_json({"values": analysis.values, "exact": analysis.exact})
        return
    print(draw_analysis(position, die, analysis.values, chosen.faces))
    print("Each value is the mover's expected score: a win counts 1 and a draw 1/2.")
    if analysis.exact:
        print("The values are exact.")
    else:
        print("The values are the champion's estimates. For exact ones, run `knucklebones solve`.")
