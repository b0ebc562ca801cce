"""Plays the round robins that place checkpoints on the browser game's ladder, and stores them.

There is one for each set of rules that has shipped checkpoints.
"""

import json
from itertools import combinations

import knucklebones_env as kb
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.files import write_bytes
from knucklebones_env.judges.find import SHIPPED
from knucklebones_env.web.ladder import ROUND_ROBINS, SCRIPTED

SEED = 0
GAMES, BETTING_MATCHES = 4000, 1000  # for each pair


def round_robin(rules: kb.Rules) -> dict[str, dict[str, float]]:
    games = BETTING_MATCHES if rules.betting else GAMES
    scores = {name: dict.fromkeys(SCRIPTED, 0.5) for name in SCRIPTED}
    for one, other in combinations(SCRIPTED, 2):
        agents = (kb.load_opponent(name, **rules.options()) for name in (one, other))
        score = float(play_match(*agents, games=games, seed=SEED).scores.mean())
        scores[one][other], scores[other][one] = round(score, 3), round(1 - score, 3)
    return scores


if __name__ == "__main__":
    measured = {str(rules): round_robin(rules) for rules in SHIPPED}
    write_bytes(ROUND_ROBINS, (json.dumps(measured, indent=1) + "\n").encode(), force=True)
