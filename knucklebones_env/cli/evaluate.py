"""`knucklebones evaluate`."""

from __future__ import annotations

import functools
from contextlib import ExitStack
from typing import Annotated

import typer

from ..progress import progress_bar
from .agents import AGENT_HELP, agent_rules, load_agent
from .common import JsonOption, RulesOption, SeedOption, print_json, stdout_to_stderr


def evaluate(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    against: Annotated[
        list[str] | None, typer.Option(help="An opponent. Repeatable. Without it: the full card.")
    ] = None,
    games: Annotated[int, typer.Option(help="Games against each opponent.")] = 4000,
    seed: SeedOption = 0,
    adjust: Annotated[bool, typer.Option(help="Also give luck-adjusted scores.")] = True,
    exact: Annotated[
        bool, typer.Option("--exact", help="In a small game: exploitability and exact scores too.")
    ] = False,
    rules: RulesOption = None,
    as_json: JsonOption = False,
    max_questions: Annotated[
        int | None, typer.Option(help="The most positions that your own agent is asked about.")
    ] = None,
) -> None:
    """Score an agent against baselines, and against perfect play."""
    from ..evaluation.card import evaluate as run
    from ..views.card import draw_card

    chosen = agent_rules([agent], rules)
    with stdout_to_stderr():
        player = load_agent(agent, chosen)
        opponents = [load_agent(spec, chosen) for spec in against] if against else None
        with ExitStack() as stack:
            # Exact measures come first and draw bars of their own, so this one waits until needed.
            bar = functools.cache(lambda: stack.enter_context(progress_bar("Evaluating")))
            card = run(
                player,
                opponents,
                games=games,
                seed=seed,
                adjust=adjust,
                exact=exact,
                max_questions=max_questions,
                progress=lambda done, total: bar()(done, total),
            )
    if as_json:
        print_json(card)
    else:
        print(draw_card(card))
