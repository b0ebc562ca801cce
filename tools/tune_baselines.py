"""Gives every model-free baseline the same search, on the protocol's tuning tasks and seed.

    python tools/tune_baselines.py runs/tuning [ROW ...]

It is a coordinate search over six settings. Each in turn is moved one rung down and one rung up its
ladder, and onward for as long as the score rises, so the value kept has a worse one on either side.
Trials are stored as they end, one file for each row, and the same command goes on from there.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from knucklebones_env.benchmark.baselines import baseline_config
from knucklebones_env.benchmark.folder import FINISHED
from knucklebones_env.benchmark.harness import Harness
from knucklebones_env.benchmark.protocol import CURRENT, MODEL_FREE
from knucklebones_env.files import write_bytes
from knucklebones_training.benchmark import config_learner, task_config

Settings = dict[str, float]
Ladders = dict[str, tuple[list[float], float]]  # a setting's rungs, and the one to start from

SEED = CURRENT.first_tuning_seed
TRIAL = replace(CURRENT, halvings=0, final_games=2000)  # only its last agent is measured
RATES = [0.0003, 0.0006, 0.0012, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08]
LAMBDAS = [0.0, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 1.0]
THIRDS = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
HALVES = [0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64]
DOUBLINGS = [2**k for k in range(21)]
WEIGHTS = [1, 3, 10, 30, 100, 300, 1000, 3000, 10000]


def _ppo(rate: float, gae_lambda: float, entropy: float, value_weight: float) -> Ladders:
    return {
        "optimizer.learning_rate": (RATES, rate),
        "ppo.gae_lambda": (LAMBDAS, gae_lambda),
        "ppo.entropy": (THIRDS, entropy),
        "ppo.value_weight": (WEIGHTS, value_weight),
        "ppo.n_steps": (DOUBLINGS, 8),
        "ppo.n_envs": (DOUBLINGS, 512),
    }


# Widths, minibatch sizes and epochs are not searched, since they buy score with CPU time.
SEARCHES: dict[str, Ladders] = {
    "selfplay-8x": _ppo(0.01, 0.9, 0.1, 100),
    "selfplay-flat": _ppo(0.0025, 0.6, 0.03, 30),
    "q-lambda": {
        "optimizer.learning_rate": (RATES, 0.005),
        "q.trace": (LAMBDAS, 0.4),
        "q.temperature": (HALVES, 0.04),
        "q.n_steps": (DOUBLINGS, 8),
        "q.n_envs": (DOUBLINGS, 512),
        "optimizer.final_fraction": (THIRDS, 0.03),
    },
    "sb3": {
        "optimizer.learning_rate": (RATES, 0.005),
        "sb3.gae_lambda": (LAMBDAS, 0.8),
        "sb3.entropy": (THIRDS, 0.01),
        "sb3.n_steps": (DOUBLINGS, 8),
        "sb3.clip_range": (HALVES, 0.16),
        "opponents.snapshot_every": (DOUBLINGS[::2], 2**14),
    },
}


def final_gap(row: str, settings: Settings, task: str) -> float:
    typed = [f"{key}={value}" for key, value in settings.items()]
    fitted = task_config(baseline_config(row), typed, task, CURRENT.budget)
    learn = config_learner(fitted.model_dump_json())
    run = Harness(task, SEED, CURRENT.budget, MODEL_FREE, protocol=TRIAL).run(learn)
    if run["status"] != FINISHED:
        raise SystemExit(f"{row} {' '.join(typed)} failed on {task}. {run['error']}")
    return round(run["marks"][-1]["gap"], 3)


def search(ladders: Ladders, score_of: Callable[[Settings], float]) -> Settings:
    best = {key: start for key, (_, start) in ladders.items()}
    for key, (ladder, start) in ladders.items():
        scores, rung = {}, ladder.index(start)
        while untried := [near for near in (rung, rung - 1, rung + 1) if near not in scores]:
            if not 0 < rung < len(ladder) - 1:
                raise SystemExit(f"The best {key}, {ladder[rung]}, ends its ladder. Extend it.")
            scores |= {near: score_of(best | {key: ladder[near]}) for near in untried}
            rung = max(scores, key=scores.get)
        best[key] = ladder[rung]
    return best


def tune(row: str, file: Path) -> None:
    about = {"config": row, "seed": SEED, "budget": TRIAL.budget, "games": TRIAL.final_games}
    trials = json.loads(file.read_bytes())["trials"] if file.exists() else []

    def save(**more: Settings) -> None:
        text = json.dumps(about | more | {"trials": trials}, indent=1)
        write_bytes(file, f"{text}\n".encode(), force=True)

    def score_of(settings: Settings) -> float:
        if not any(trial["settings"] == settings for trial in trials):
            gaps = {task: final_gap(row, settings, task) for task in CURRENT.tuning}
            score = round(fmean(CURRENT.score(*each) for each in gaps.items()), 4)
            trials.append({"settings": settings, "gaps": gaps, "score": score})
            print(row, *settings.values(), gaps, score, flush=True)
            save()
        return next(trial["score"] for trial in trials if trial["settings"] == settings)

    best = search(SEARCHES[row], score_of)
    save(best=best)
    chosen = " ".join(f"{key}={value}" for key, value in best.items())
    print(f"{row}: {len(trials)} trials, from {trials[0]['score']} to {score_of(best)}: {chosen}")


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
