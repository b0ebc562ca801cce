"""Orders the shipped agents by their measured strength under a set of rules."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from ..agents.valued import JUDGED
from ..files import shipped
from ..game.options import Rules

SCRIPTED = ("random", "greedy", "expectimax:2", "expectimax:3")  # weakest first
# {rules: {agent: {opponent: score}}}, which tools/measure_ladder.py writes
ROUND_ROBINS = Path(__file__).with_name("ladder.json")


def weakest_first(checkpoints: Iterable[str], rules: Rules) -> list[str]:
    """The scripted and judged agents, with `checkpoints` that play `rules` among them.

    A checkpoint stands above as many scripted agents as it outscores against the opponent on its
    card, and checkpoints that are level there go by their gaps. The judged agents search or solve,
    and so stand above every bare network.
    """
    places = {name: (rung + 0.5, 0.0) for rung, name in enumerate(SCRIPTED)}
    for name in checkpoints:
        scores = json.loads(ROUND_ROBINS.read_bytes())[str(rules)]
        card = json.loads((shipped("checkpoints") / name / "card.json").read_bytes())
        opponent, result = next(iter(card["against"].items()))
        outscored = sum(scores[each][opponent] < result["score"] for each in SCRIPTED)
        places[name] = (outscored, -card["gap"]["points"])
    return [*sorted(places, key=places.__getitem__), *JUDGED]
