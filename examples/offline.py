"""Offline RL: clone a player from its records, and estimate the clone's score without playing.

Usage: python offline.py [SEED]. It needs no extra.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
RULES = {"faces": 2}
PLAYER, OPPONENT = "mixed:0.7:greedy", "random"
GAMES = 10_000  # half to clone from, and half to estimate with


class Clone:
    """A softmax over the rows, with a weight for a row's dice, those facing it, and the die."""

    def __init__(self):
        self.weights = np.zeros(4**4 * 2)

    def features(self, observations):
        counts = observations[:, :36].reshape(-1, 2, 3, 6)[..., :2].astype(int)  # side, row, face
        duels = counts[:, 0] @ [1, 4] + counts[:, 1] @ [16, 64]
        return 2 * duels + observations[:, 37:38].astype(int)

    def softmax(self, features, masks):
        odds = np.exp(self.weights[features]) * masks
        return odds / odds.sum(axis=1, keepdims=True)

    def probabilities(self, observations, masks):
        return self.softmax(self.features(observations), masks)

    def fit(self, observations, masks, actions):
        """Raise the likelihood of the recorded moves."""
        features, taken = self.features(observations), np.eye(3)[actions]
        counts = np.bincount(features.ravel(), masks.ravel(), len(self.weights)) + 10
        for _ in range(20):
            d_logits = taken - self.softmax(features, masks)
            self.weights += (
                2 * np.bincount(features.ravel(), d_logits.ravel(), len(counts)) / counts
            )


solve = [sys.executable, "-m", "knucklebones_env", "solve", "--faces", "2"]
subprocess.run(solve, check=True, stdout=subprocess.DEVNULL)  # for the gap
options = {"rules": RULES, "games": GAMES, "seed": SEED, "values": False, "probabilities": True}
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "games.jsonl")
    kb.record_games(PLAYER, OPPONENT, file, **options)
    data = kb.load_arrays(file, player=0)
early = data["games"] < GAMES // 2
clone = Clone()
clone.fit(*(data[key][early] for key in ("observations", "masks", "actions")))
clone.weights *= 1.4  # surer of the player's habits than the player is, and so another policy

# Weighted importance sampling: a game counts by how much likelier the clone is to play it.
held_out = {key: column[~early] for key, column in data.items()}
taken = np.arange(len(held_out["actions"])), held_out["actions"]
probs = clone.probabilities(held_out["observations"], held_out["masks"])
ratios = probs[taken] / held_out["probabilities"][taken]
weights = np.exp(np.bincount(held_out["games"] - GAMES // 2, np.log(ratios)))
weights /= weights.sum()
scores = (held_out["rewards"][held_out["terminated"]] + 1) / 2
estimate = weights @ scores
margin = 1.96 * np.linalg.norm(weights * (scores - estimate))

truth = kb.policy_values(clone, against=OPPONENT, rules=RULES)
print(f"The recorded player scored {scores.mean():.3f} against {OPPONENT}.")
print(f"The clone's score, estimated: {estimate:.3f} +/- {margin:.3f}", end=" ")
print(f"(its {len(scores):,} games weigh as {1 / (weights @ weights):,.0f})")
print(f"The clone's score, exact: {truth.score:.3f}")
gap = kb.gap(clone, rules=RULES, seed=SEED)
print("Gap: {points:.2f} points (95% interval {low:.2f} to {high:.2f})".format(**gap))
