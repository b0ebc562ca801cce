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
    from ..game.snapshot import State
    from ..views.text import draw_text

    analysis = run(position, die, faces=chosen.faces)
    if as_json:
        print_json({"values": analysis.values, "exact": analysis.exact})
        return
    best = max(value for value in analysis.values if value is not None)
    notes = [
        "full" if v is None else f"{v:.4f}  " + ("best" if v == best else f"{v - best:+.4f}")
        for v in analysis.values
    ]
    state = State.start(position, faces=chosen.faces).roll(die)
    print(draw_text(state, ("mover", "other"), notes))
    print("Each value is the mover's expected score: a win counts 1 and a draw 1/2.")
    if analysis.exact:
        print("The values are exact.")
    else:
        print("The values are the champion's estimates. For exact ones, run `knucklebones solve`.")
