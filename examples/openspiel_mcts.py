"""OpenSpiel's MCTS bot meets one of our opponents there, and then takes a seat here.

Needs the `openspiel` extra. Usage: python openspiel_mcts.py [SEED] [SIMULATIONS]
"""

import sys

import numpy as np
import pyspiel
from open_spiel.python.algorithms import evaluate_bots, mcts

import knucklebones_env as kb
from knucklebones_env import openspiel

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
SIMULATIONS = int(sys.argv[2]) if len(sys.argv) > 2 else 30
GAMES = 40


class Lead(mcts.Evaluator):
    """Values a position by the lead in score. Random rollouts would take ten times as long."""

    def evaluate(self, state):
        lead = np.tanh((state.snapshot.scores[0] - state.snapshot.scores[1]) / 40)
        return np.array([lead, -lead])

    def prior(self, state):
        if state.is_chance_node():
            return state.chance_outcomes()
        return [(action, 1 / len(state.legal_actions())) for action in state.legal_actions()]


game, rng = pyspiel.load_game("python_knucklebones"), np.random.RandomState(SEED)
bot = mcts.MCTSBot(game, 0.3, SIMULATIONS, Lead(), solve=False, random_state=rng)

bots = [bot, openspiel.Bot(game, "random", seed=SEED)]
returns = [evaluate_bots.evaluate_bots(game.new_initial_state(), bots, rng) for _ in range(10)]
print(f"In OpenSpiel it won {sum(own > 0 for own, _ in returns)} of 10 games against our random.")

result = kb.evaluate(bot, against="greedy", games=GAMES, seed=SEED, adjust=False)["results"][0]
print("Against greedy: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
gap = kb.gap(bot, games=GAMES, seed=SEED)
kind = "by the table" if gap["exact"] else "estimated"
print("Gap: {points:.2f} points (95% interval {low:.2f} to {high:.2f}),".format(**gap), kind)
