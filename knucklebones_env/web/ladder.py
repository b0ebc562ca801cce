"""What the page says of each shipped agent: how it plays, and its measured strength.

An agent's strength is its mean score (0 to 1) against a reference opponent, the `yardstick`. A
checkpoint's comes from its card.json, and any other agent's from ladder.json, which
tools/measure_ladder.py writes.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..agents.checkpoints import checkpoint_files, checkpoint_names
from ..files import shipped
from ..game.options import Rules
from ..judges.find import SHIPPED

SCRIPTED = ("random", "greedy", "expectimax:2", "expectimax:3")
SCORES_FILE = Path(__file__).with_name("ladder.json")  # {rules: {agent: score}}


class About(NamedTuple):
    kind: str  # a word or two, which stand beside its name in a menu
    description: str


_NETWORK = "network"
_ABOUT = {
    "random": About("scripted", "Makes any legal move."),
    "greedy": About("scripted", "Takes the best lead now, and never looks ahead."),
    "beginner": About(_NETWORK, "A small network, stopped early in its training."),
    "mlp": About(_NETWORK, "A plain network, trained by ordinary PPO."),
    "quick": About(_NETWORK, "A network that was trained for two minutes."),
    "ppo": About(_NETWORK, "A network that knows the rules, trained by PPO."),
    "td": About(_NETWORK, "A network that values the position after each move."),
    "selfplay": About(
        _NETWORK, "A network that learned by self-play, without being told the rules."
    ),
    "lines": About(_NETWORK, "A network trained for the Lines variation."),
    "open_hand": About(_NETWORK, "A network trained for the Open hand variation."),
    "betting": About(_NETWORK, "A network trained for the Betting variation."),
    "champion-net": About(_NETWORK, "A network fitted to the solved game's values."),
    "champion": About("search", "Searches ahead with a trained network's values."),
    "perfect": About("solved game", "Makes the best move, from the solved game's table."),
}


def about(name: str) -> About:
    kind, _, depth = name.partition(":")
    if kind == "expectimax":
        return About("search", f"Looks {depth} moves ahead for the best expected lead.")
    return _ABOUT.get(name, About(_NETWORK, "A trained network."))


def yardstick(rules: Rules) -> str:
    """The reference opponent: perfect play in the classic game, and a search in the variations."""
    return "perfect" if rules.classic else "expectimax:2"


@functools.cache
def strengths(rules: Rules) -> dict[str, float]:
    """{agent: score against the yardstick}. It is empty for rules without a shipped judge."""
    if rules not in SHIPPED:
        return {}
    # The card of a variation's judge gives its score with search, which is `champion`'s.
    folders = {} if rules.classic else {"champion": shipped("checkpoints") / SHIPPED[rules]}
    for name in checkpoint_names():
        if file := checkpoint_files(name).get(rules):
            folders[name] = file.parent
    cards = {name: folder / "card.json" for name, folder in folders.items()}
    scores = {name: _card_score(card, rules) for name, card in cards.items() if card.is_file()}
    stored = msgspec.json.decode(SCORES_FILE.read_bytes(), type=dict[str, dict[str, float]])
    return scores | stored[str(rules)]


def _card_score(file: Path, rules: Rules) -> float:
    card = msgspec.json.decode(file.read_bytes())
    if rules.classic:  # the gap is 50 minus the percentage score against perfect play
        return float(0.5 - card["gap"]["points"] / 100)
    return float(card["against"][yardstick(rules)]["score"])
