"""Where the built-in agents stand on the text problems, and how few problems tell them apart.

Each agent is set against the one above it. A count is what a two-sided test at 5% needs for a power
of 80%: n = (1.96 + 0.84)^2 x variance / difference^2. By regret, both answer the same problems. By
wins, they play each other, and the true difference is taken from their luck-adjusted score.
"""

import argparse

import numpy as np
from scipy.stats import norm

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.agents.playout import Batch
from knucklebones_env.text.frozen import shuffled

LADDER = ["random", "greedy", "expectimax:3", "ppo", "champion"]
REACH = (norm.ppf(0.975) + norm.ppf(0.8)) ** 2


def moves_each(players, games=200):
    moves = []
    batch = Batch(kb.Rules(), np.arange(games), 0, paired=False)
    batch.play_out(players, lambda _, __, index, ___: moves.append(len(index)))
    return sum(moves) / (2 * games)


def main(names, games):
    problems, (positions, _) = text.problems(), shuffled(None, "test", 0)
    print("agent | regret | best moves | on 300 | moves | score | games | moves by wins")
    weaker = None
    for agent in map(kb.load_opponent, names):
        answers = [f"Answer: {action + 1}" for action in positions.actions(agent)]
        found, few = text.score(problems, answers), text.score(problems[:300], answers[:300])
        regrets = positions.regrets(agent).astype(float)
        row = [
            agent.name,
            "{regret:.3f} [{low:.3f}, {high:.3f}] | {best_moves:.1%}".format(**found),
        ]
        row.append("{regret:.3f} [{low:.3f}, {high:.3f}]".format(**few))
        if weaker:
            apart = weaker[1] - regrets
            (match,) = kb.evaluate(agent, weaker[0], games=games)["results"]
            variance = (match["wins"] + match["draws"] / 4) / games - match["score"] ** 2
            needed = REACH * variance / (match["adjusted"]["score"] - 0.5) ** 2
            row.append(f"{REACH * apart.var() / apart.mean() ** 2:,.0f}")
            row.append("{score:.4f} [{low:.4f}, {high:.4f}]".format(**match["adjusted"]))
            row.append(f"{needed:,.0f} | {needed * moves_each((agent, weaker[0])):,.0f}")
        print(" | ".join(row), flush=True)
        weaker = agent, regrets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=LADDER, help="Agents, the weakest first.")
    parser.add_argument("--games", type=int, default=4000)
    main(**vars(parser.parse_args()))
