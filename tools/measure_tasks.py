"""Measures the benchmark's tasks: how long and lucky they are, and the references' gaps.

    python tools/measure_tasks.py              # prints each task's length and reference gaps
    python tools/measure_tasks.py --write      # and adds any task that tasks-1.json lacks

Scores are normalised by the stored gaps, so a task that is already there is never written again.
"""

import argparse
import json

import numpy as np

from knucklebones_env.agents.load import as_opponent
from knucklebones_env.agents.playout import batches
from knucklebones_env.benchmark.protocol import CURRENT
from knucklebones_env.evaluation.gap import measure_gap
from knucklebones_env.files import write_bytes

GAMES = {"random": 40_000, "greedy": 10_000, "expectimax:3": 4000}
LENGTH_GAMES = 2000
SEED = 0


def length(perfect) -> float:
    """The mean number of moves in a game of perfect play."""
    moves = []
    for batch in batches(perfect.rules, LENGTH_GAMES, SEED):
        batch.on_moves = moves.append
        batch.play_out((perfect, perfect))
    return float(np.sum(moves) / LENGTH_GAMES)


def measure(task: str) -> dict:
    judge, gaps = CURRENT.answer_key(task), {}
    for name in CURRENT.references:
        gap = measure_gap(as_opponent(name, judge.rules), judge, GAMES[name], SEED, capped=False)
        gaps[name] = {key: round(gap[key], 3) for key in ("points", "low", "high", "games")}
    return {"moves": round(length(as_opponent("perfect", judge.rules)), 1), "gaps": gaps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=sorted(CURRENT.tasks))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    file = CURRENT.measured_file
    stored = json.loads(file.read_bytes()) if file.exists() else {"seed": SEED, "tasks": {}}
    print("| Task | Moves |", " | ".join(f"`{name}`" for name in CURRENT.references), "|")
    for task in arguments.tasks:
        found = measure(task)
        gaps = [
            f"{g['points']:.1f} ± {(g['high'] - g['low']) / 2:.1f}" for g in found["gaps"].values()
        ]
        print(f"| `{task}` | {found['moves']:.0f} |", " | ".join(gaps), "|", flush=True)
        if arguments.write:
            stored["tasks"].setdefault(task, found)
            write_bytes(file, json.dumps(stored, indent=1).encode() + b"\n", force=True)


if __name__ == "__main__":
    main()
