"""`knucklebones gif`."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..files import refuse_existing
from .agents import agent_rules, load_agent
from .common import ForceOption, RulesOption, SeedOption, stdout_to_stderr

if TYPE_CHECKING:
    from ..records.format import GameRecord


def gif(
    source: Annotated[
        str, typer.Argument(help="A file of game records; with --against, an agent.")
    ],
    against: Annotated[
        str | None, typer.Option(help="Play SOURCE against this agent, and draw that.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The GIF to write.")] = Path("knucklebones.gif"),
    game: Annotated[int, typer.Option(min=1, max=10**9, help="The file's first game to draw.")] = 1,
    games: Annotated[int, typer.Option(min=1, max=50, help="How many games to draw.")] = 1,
    seconds: Annotated[float, typer.Option(help="How long a move is shown.")] = 0.8,
    seed: SeedOption = 0,
    force: ForceOption = False,
    rules: RulesOption = None,
) -> None:
    """Draw recorded games, or a match between two agents, as a GIF.

    Example: knucklebones gif champion --against greedy --out match.gif
    """
    if out.suffix.lower() != ".gif":
        raise InputError(f"--out is {out}, which is no GIF. Give a name that ends in .gif.")
    if not 0.05 <= seconds <= 60:
        raise InputError(f"--seconds must be from 0.05 to 60, not {seconds}.")
    refuse_existing(out.expanduser(), force=force)
    from ..views.animation import write_gif

    if against is not None:
        if game != 1:
            raise InputError("--game picks from a file of records. For other games, change --seed.")
        records = _played(source, against, games, seed, rules)
    elif rules:
        raise InputError("A record carries its own rules. Drop --rules, or add --against AGENT.")
    else:
        records = _read(Path(source).expanduser(), game, games)
    write_gif(out.expanduser(), records, seconds=seconds, force=force)
    print(out)


def _played(
    agent: str, against: str, games: int, seed: int, rules: list[str] | None
) -> list[GameRecord]:
    from ..records.datasets import play_records

    game_rules = agent_rules([agent, against], rules)
    with stdout_to_stderr():
        one, other = load_agent(agent, game_rules), load_agent(against, game_rules)
        return list(play_records(one, other, games=games, seed=seed))


def _read(file: Path, game: int, games: int) -> list[GameRecord]:
    from ..records.format import read_records

    if not file.is_file():
        raise InputError(
            f"There is no file {file}. Give a file of game records, or for a match name the other "
            "agent too, as in: knucklebones gif champion --against greedy"
        )
    last = game + games - 1
    records = list(islice(read_records(file), game - 1, last))
    if len(records) < games:
        raise InputError(f"{file} has no game {last}. Lower --game or --games.")
    return records
