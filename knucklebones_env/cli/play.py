"""`knucklebones play`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError, brief
from .common import RulesOption, parse_rules

if TYPE_CHECKING:
    from ..views.live import LiveGame

_FIRST = {"roll": None, "you": 0, "opponent": 1}
_ADVISER = "expectimax:3"  # where no value function covers the rules


def play(
    opponent: Annotated[str, typer.Option(help="An agent, or human for two people.")] = "greedy",
    first: Annotated[str, typer.Option(help="Who starts: roll, you or opponent.")] = "roll",
    seed: Annotated[
        int | None, typer.Option(min=0, help="Fixes the dice and all random choices.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Write the game, finished or not, as a record.")
    ] = None,
    rules: RulesOption = None,
) -> None:
    """Play a game in the terminal."""
    chosen = parse_rules(rules)
    if first not in _FIRST:
        raise InputError(f"--first must be roll, you or opponent, not {brief(first)}.")
    from ..evaluation.records import write_records
    from ..opponents.lookup import as_opponent
    from ..views.live import LiveGame
    from ..views.scene import YOU
    from ..views.terminal import play_in_terminal

    agent = None if opponent.strip().lower() == "human" else as_opponent(opponent, chosen, seed)
    names = (YOU, agent.name) if agent else ("Player 1", "Player 2")
    game = LiveGame.begin(chosen, names, (None, agent), first=_FIRST[first], seed=seed)
    if save is not None and save.exists():  # better said before the game than after it
        kind = "folder" if save.is_dir() else "file"
        raise InputError(f"{save} is a {kind} that already exists. Give --save a new file's name.")
    play_in_terminal(game, _hint)
    if save is not None:
        write_records(save, [game.record])
        print(f"Saved the game as {save}.")


def _hint(game: LiveGame) -> str:
    from ..opponents.lookup import as_opponent
    from ..views.scene import choices
    from ..web.coach import advise

    advice = advise(game.state)
    if advice is None:
        face, row = choices(game.state)[game.ask(as_opponent(_ADVISER, game.state.rules, 0))]
        return f"Hint: {_ADVISER} would put the {face} in row {row + 1}."
    kind = "exact" if advice.exact else "the champion's estimate"
    lines = [f"Hint: your expected score ({kind}), with a draw as half a win."]
    for row, value in enumerate(advice.values):
        shown = "full" if value is None else f"{value:.1%}" + "  best" * (row in advice.best)
        lines.append(f"  row {row + 1}  {shown}")
    return "\n".join(lines)
