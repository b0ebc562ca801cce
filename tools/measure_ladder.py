"""Measures the browser game's agents that have no card, and stores their scores.

Checkpoints and the variations' champions are read from their cards, so a new one needs no run of
this. The classic game needs its solved table.
"""

import argparse
import json

import knucklebones_env as kb
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.files import SHIPPED, write_bytes
from knucklebones_env.judges import find
from knucklebones_env.web.ladder import SCORES_FILE, SCRIPTED, yardstick

SEED = 0
GAP_GAMES, CHAMPION_GAP_GAMES = 20_000, 1000
GAMES, BETTING_MATCHES = 4000, 1000


def against_perfect_play(name: str) -> float:
    games = CHAMPION_GAP_GAMES if name == "champion" else GAP_GAMES
    return round(0.5 - kb.gap(SHIPPED + name, games=games, seed=SEED)["points"] / 100, 4)


def against_the_search(name: str, rules: kb.Rules) -> float:
    pair = sorted((name, yardstick(rules)), key=SCRIPTED.index)
    agents = (kb.load_opponent(SHIPPED + each, **rules.options()) for each in pair)
    games = BETTING_MATCHES if rules.betting else GAMES
    score = float(play_match(*agents, games=games, seed=SEED).scores.mean())
    return round(score if pair[0] == name else 1 - score, 3)


def scores(rules: kb.Rules) -> dict[str, float]:
    if rules.classic:
        find.require_judge(rules, exact=True)
        found = {name: against_perfect_play(name) for name in (*SCRIPTED, "champion")}
    else:
        others = (name for name in SCRIPTED if name != yardstick(rules))
        found = {name: against_the_search(name, rules) for name in others}
    return found | {yardstick(rules): 0.5}


if __name__ == "__main__":
    measured = {str(rules): rules for rules in find.SHIPPED}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", nargs="+", choices=measured, default=list(measured))
    stored = json.loads(SCORES_FILE.read_bytes())
    stored |= {title: scores(measured[title]) for title in parser.parse_args().rules}
    write_bytes(SCORES_FILE, (json.dumps(stored, indent=1) + "\n").encode(), force=True)
