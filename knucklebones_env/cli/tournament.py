"""`knucklebones tournament`."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ..progress import progress_bar
from .agents import AGENT_HELP, agent_rules, load_agent
from .common import ForceOption, JsonOption, RulesOption, SeedOption, print_json, stdout_to_stderr

_MAX_CHECKPOINTS = 12


def tournament(
    agents: Annotated[list[str], typer.Argument(help=AGENT_HELP)],
    games: Annotated[int, typer.Option(help="Games for each pair of agents.")] = 2000,
    seed: SeedOption = 0,
    checkpoints: Annotated[
        bool,
        typer.Option(
            "--checkpoints",
            help=f"Enter up to {_MAX_CHECKPOINTS} checkpoints of each run folder, evenly spread. "
            "A run folder on its own implies this.",
        ),
    ] = False,
    csv: Annotated[Path | None, typer.Option(help="Also write the table to this file.")] = None,
    force: ForceOption = False,
    rules: RulesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play a round robin, and rate the agents in Elo points."""
    from ..evaluation.ratings import tournament as run
    from ..files import atomic_write
    from ..views.card import draw_tournament, tournament_csv

    game_rules = agent_rules(agents, rules)
    if checkpoints or len(agents) == 1:
        agents = [each for spec in agents for each in _checkpoints_of(spec)]
    writing = atomic_write(csv.expanduser(), force=force) if csv else nullcontext()
    with writing as table, stdout_to_stderr():
        players = [load_agent(spec, game_rules) for spec in agents]
        with progress_bar("Playing") as progress:
            result = run(players, games=games, seed=seed, progress=progress)
        if table:
            table.write(tournament_csv(result))
    if as_json:
        print_json(result)
    else:
        print(draw_tournament(result))


def _checkpoints_of(spec: str) -> list[str]:
    """A run's checkpoints, evenly spaced from first to last. Any other `spec` stands alone."""
    from ..runs import checkpoints

    files = list(checkpoints(Path(spec).expanduser()).values())
    if len(files) > _MAX_CHECKPOINTS:
        last = _MAX_CHECKPOINTS - 1
        files = [files[k * (len(files) - 1) // last] for k in range(last + 1)]
    return [str(file) for file in files] or [spec]
