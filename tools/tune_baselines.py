"""Gives every model-free baseline the same search, on a task and a seed outside the study's.

    python tools/tune_baselines.py runs/tuning [ROW ...]

It is a coordinate search over six settings. Each in turn is moved one rung down and one rung up its
ladder, and onward for as long as the gap falls, so the value kept has a worse one on either side.
Trials are stored as they end, one file for each row, and the same command goes on from there.
"""

import argparse
import json
from pathlib import Path

import knucklebones_env as kb
from knucklebones_env.files import write_bytes
from knucklebones_training.learners.base import make_learner
from knucklebones_training.loading import load_config

TASK, RULES, SEED = "classic-5", {"faces": 5}, 100
BUDGET, GAMES = 2**20, 2000

RATES = [0.0003, 0.0006, 0.0012, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08]
LAMBDAS = [0.0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1.0]
ENTROPIES = [0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
DOUBLINGS = [2**k for k in range(21)]

# A row's config, and for each setting its ladder and the rung that the search starts from.
SEARCHES = {
    "sb3": (
        "sb3",
        {
            "optimizer.learning_rate": (RATES, 0.0025),
            "sb3.gae_lambda": (LAMBDAS, 0.8),
            "sb3.entropy": (ENTROPIES, 0.01),
            "sb3.n_steps": (DOUBLINGS, 8),
            "sb3.clip_range": ([0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.0], 0.2),
            "opponents.snapshot_every": (DOUBLINGS[::2], 2**16),
        },
    ),
}


def final_gap(config: str, settings: dict) -> float:
    """As the benchmark would find it: that of the last agent whose moves are within the budget."""
    run = {"rules": RULES, "seed": SEED, "total_steps": BUDGET, "threads": 1, "device": "cpu"}
    learner = make_learner(load_config(config, run | settings))
    learner.move_budget = BUDGET
    while learner.moves <= BUDGET:
        agent = learner.agent()
        learner.play_round()
    return round(kb.gap(agent, games=GAMES, seed=SEED)["points"], 3)


def search(ladders: dict, gap_of) -> dict:
    """The best settings found, where `gap_of(settings)` is the result of a trial."""
    best = {key: start for key, (_, start) in ladders.items()}
    for key, (ladder, start) in ladders.items():
        gaps, rung = {}, ladder.index(start)
        while untried := [near for near in (rung, rung - 1, rung + 1) if near not in gaps]:
            if not 0 < rung < len(ladder) - 1:
                raise SystemExit(f"The best {key}, {ladder[rung]}, ends its ladder. Extend it.")
            gaps |= {near: gap_of(best | {key: ladder[near]}) for near in untried}
            rung = min(gaps, key=gaps.get)
        best[key] = ladder[rung]
    return best


def tune(row: str, file: Path) -> None:
    config, ladders = SEARCHES[row]
    about = {"config": config, "task": TASK, "seed": SEED, "budget": BUDGET, "games": GAMES}
    trials = json.loads(file.read_bytes())["trials"] if file.exists() else []

    def save(**more) -> None:
        write_bytes(file, f"{json.dumps(about | more | {'trials': trials}, indent=1)}\n".encode())

    def gap_of(settings: dict) -> float:
        if not any(trial["settings"] == settings for trial in trials):
            trials.append({"settings": settings, "gap": final_gap(config, settings)})
            print(row, *settings.values(), "gap", trials[-1]["gap"], flush=True)
            save()
        return next(trial["gap"] for trial in trials if trial["settings"] == settings)

    best = search(ladders, gap_of)
    save(best=best)
    chosen = " ".join(f"{key}={value}" for key, value in best.items())
    print(f"{row}: {len(trials)} trials, from {trials[0]['gap']} to {gap_of(best)} with {chosen}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("rows", nargs="*", help=f"by default {', '.join(SEARCHES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(SEARCHES):
        parser.error(f"{', '.join(unknown)} has no search. Name one of {', '.join(SEARCHES)}.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for row in arguments.rows or SEARCHES:
        tune(row, arguments.out / f"{row}.json")


if __name__ == "__main__":
    main()
