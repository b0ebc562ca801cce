"""`knucklebones play`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError, brief
from ..files import SHIPPED, refresh, shipped_name, write_bytes
from .agents import agent_rules
from .common import ForceOption, RulesOption

if TYPE_CHECKING:
    from ..play.live import LiveGame

_FIRST = {"roll": None, "you": 0, "opponent": 1}


def play(
    opponent: Annotated[
        str, typer.Option(help="An agent, or human for two people.", show_default="greedy")
    ] = SHIPPED + "greedy",
    first: Annotated[str, typer.Option(help="Who starts: roll, you or opponent.")] = "roll",
    seed: Annotated[
        int | None, typer.Option(min=0, help="Fixes the dice and all random choices.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Save the game to this file as a record, after every move.")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="End with the game's luck, skill and worst moves.")
    ] = False,
    rules: RulesOption = None,
    force: ForceOption = False,
) -> None:
    """Play a game in the terminal."""
    if first not in _FIRST:
        raise InputError(f"--first must be roll, you or opponent, not {brief(first)}.")
    from ..agents.load import as_opponent
    from ..play.live import LiveGame
    from ..play.terminal import offer_review, play_in_terminal
    from ..views.scene import YOU

    human = shipped_name(opponent, "opponent", lambda name: name.strip().lower() == "human")
    game_rules = agent_rules([] if human else [opponent], rules)
    agent = None if human else as_opponent(opponent, game_rules, seed)
    names = (YOU, agent.name) if agent else ("Player 1", "Player 2")
    game = LiveGame.begin(game_rules, names, (None, agent), first=_FIRST[first], seed=seed)
    with _saving(game, save.expanduser() if save else None, force) as on_move:
        play_in_terminal(game, on_move)
    offer_review(game, review)


@contextmanager
def _saving(game: LiveGame, path: Path | None, force: bool) -> Iterator[Callable[[], None]]:
    """Yields a callback for after each move, which keeps the game on disk in case of a kill."""
    if path is None:
        yield lambda: None
        return

    def line() -> bytes:
        return game.record.to_json().encode() + b"\n"

    def save_progress() -> None:
        with suppress(OSError):  # the last write says so, if the trouble lasts
            refresh(path, line())

    write_bytes(path, line(), force=force)
    try:
        yield save_progress
    finally:
        write_bytes(path, line(), force=True)
        print(f"Saved the game as {path}.")
