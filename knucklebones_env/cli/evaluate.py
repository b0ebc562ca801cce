"""`knucklebones evaluate`."""

from __future__ import annotations

from typing import Annotated

import typer

from .agents import AGENT_HELP, agent_rules, load_agent
from .common import (
    JsonOption,
    RulesOption,
    SeedOption,
    agents_print_aside,
    print_json,
    progress_bar,
)


def evaluate(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    against: Annotated[
        list[str] | None, typer.Option(help="An opponent. Repeatable. Without it: the full card.")
    ] = None,
    games: Annotated[int, typer.Option(help="Against each opponent.")] = 4000,
    seed: SeedOption = 0,
    adjust: Annotated[bool, typer.Option(help="Also give luck-adjusted scores.")] = True,
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score an agent against baselines, and against perfect play."""
    from ..evaluation.card import evaluate as run
    from ..views.card import draw_card

    chosen = agent_rules([agent], rules)
    with agents_print_aside():
        player = load_agent(agent, chosen)
        opponents = [load_agent(spec, chosen) for spec in against] if against else None
        with progress_bar("Evaluating") as advance:
            card = run(player, opponents, games=games, seed=seed, adjust=adjust, progress=advance)
    if as_json:
        print_json(card)
    else:
        print(draw_card(card))
