"""Times `kb.tabular` or `kb.sample_positions` in a process of its own, and checks the result.

python benchmarks/positions.py tabular '{"faces": 3}'
python benchmarks/positions.py sample '{"faces": 3}' --split test

The peer for a sample is `kb.record_games` with `kb.load_arrays`, the other way to labelled moves.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

import knucklebones_env as kb


def timed(call):
    began = time.process_time()
    return call(), time.process_time() - began


def tabular(rules):
    kb.tabular({"faces": 2})  # compiles the kernels
    game, seconds = timed(lambda: kb.tabular(rules))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    best = np.fmax.reduce(game.values, axis=1)
    legal = np.flatnonzero(game.masks)
    ahead, ends = (game.transitions @ best)[legal], game.results.ravel()[legal]
    backed_up = np.where(game.moves_again.ravel()[legal], ahead, 1 - ahead)
    error = np.abs(np.where(np.isnan(ends), backed_up, ends) - game.values.ravel()[legal]).max()
    print(f"{len(game):,} states in {seconds:.1f} CPU s and {peak:.2f} GB.")
    print(f"First player's value {game.start @ best:.6f}. Largest Bellman error {error:.1e}.")


def sample(rules, split):
    def recorded():
        with tempfile.TemporaryDirectory() as folder:
            file, player = Path(folder, "games.jsonl"), "mixed:0.5:perfect"
            kb.record_games(player, player, file, rules=rules, games=2000)
            return len(kb.load_arrays(file)["observations"])

    kb.sample_positions(1, rules=rules)
    recorded()
    _, seconds = timed(lambda: kb.sample_positions(10**6, rules=rules, split=split))
    moves, peer = timed(recorded)
    ratio = peer / moves / (seconds / 10**6)
    print(f"A million positions in {seconds:.1f} CPU s: {ratio:.1f} times as fast as records.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("tabular", "sample"))
    parser.add_argument("rules", type=json.loads)
    parser.add_argument("--split", default="train")
    given = parser.parse_args()
    tabular(given.rules) if given.what == "tabular" else sample(given.rules, given.split)
