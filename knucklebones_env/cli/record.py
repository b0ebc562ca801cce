"""`knucklebones record`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..progress import progress_bar
from .agents import AGENT_HELP, agent_rules, load_agent
from .common import ForceOption, RulesOption, SeedOption, stdout_to_stderr


def record(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    opponent: Annotated[
        str,
        typer.Argument(
            help="The other player. For either, mixed:0.2:AGENT moves at random 20% of the time."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
    games: Annotated[
        int, typer.Option(help="How many games. The agents take turns to start.")
    ] = 1000,
    seed: SeedOption = 0,
    values: Annotated[
        bool, typer.Option(help="Add each action's exact value, if these rules have been solved.")
    ] = True,
    estimates: Annotated[
        bool, typer.Option("--estimates", help="Without a table, add a learned judge's values.")
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add the mover's probability of each action.")
    ] = False,
    force: ForceOption = False,
    rules: RulesOption = None,
) -> None:
    """Record games between two agents, for replay or offline RL."""
    from ..judges.find import find_judge, how_to_get_one
    from ..records.datasets import record_games

    game_rules, out = agent_rules([agent, opponent], rules), out.expanduser()
    with stdout_to_stderr(), progress_bar("Recording") as progress:
        written = record_games(
            load_agent(agent, game_rules),
            load_agent(opponent, game_rules),
            out,
            games=games,
            seed=seed,
            values=values,
            estimates=estimates,
            probabilities=probabilities,
            progress=progress,
            force=force,
        )
    print(f"Wrote {written['games']:,} games to {out}")
    if written["estimates"]:
        print("Their values are a learned judge's, and are stored as `estimates`.")
    elif (values or estimates) and not written["values"]:
        fix = (
            "--estimates adds a learned judge's."
            if find_judge(game_rules)
            else how_to_get_one(game_rules)
        )
        print(f"They have no exact values: those need a table from `knucklebones solve`. {fix}")
