"""Whole runs of model-free PPO on the classic game: their gaps, against steps and CPU time.

    python benchmarks/selfplay_runs.py runs/selfplay selfplay selfplay@10e6 --seeds 0 1 2
    python benchmarks/selfplay_runs.py runs/selfplay selfplay-short+optimizer.name=adam
    python benchmarks/selfplay_runs.py runs/selfplay selfplay@1e6+policy.hidden=64,32,32
    python benchmarks/selfplay_runs.py runs/selfplay --plot docs/images/selfplay.png

A row is CONFIG[@STEPS][+KEY=VALUE...]. A run that the folder already holds is not repeated, and the
table shows all that it holds. The plot shows the rows that give their steps.
Solve the game first, to make the gaps exact.
The config `pufferlib` is that of pufferlib_peer.py, which says how to install it.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, ScalarFormatter
from scipy import stats

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.files import refuse_existing, write_bytes
from knucklebones_env.runs import read_metrics
from knucklebones_training.loading import load_config

GAMES, SEED = 20_000, 1
RESULT = "result.json"
# These leave the weights as they are, and the time to training alone.
SETTINGS = ("threads=1", "evaluation.every=1e9", "evaluation.games=2", "evaluation.gap_games=2")


def named(config: str) -> tuple[str, str | None]:
    """The config that a row's name stands for, and any learner from outside the package."""
    if config == "pufferlib":
        return "sb3", f"{Path(__file__).with_name('pufferlib_peer.py')}:Puffer"
    return config, None


def train(row: str, seed: int, run: Path) -> None:
    head, *overrides = row.split("+")
    config, _, steps = head.partition("@")
    overrides += [f"seed={seed}", *SETTINGS]
    config, learner = named(config)
    with tempfile.TemporaryDirectory() as folder:  # compiles, and loads the kernels
        training.train(config, folder, [*overrides, "total_steps=1"], learner=learner)
    overrides += [f"total_steps={steps}"] * bool(steps)
    began = time.process_time()
    training.train(config, run, overrides, learner=learner)
    result = {
        "row": row,
        "cpu": time.process_time() - began,
        "steps": read_metrics(run)[-1]["steps"],
    }
    write_bytes(run / RESULT, json.dumps(result).encode())


def measured(file: Path) -> dict:
    """A run's result, with its gap. An estimate is taken again, as the game may now be solved."""
    result = json.loads(file.read_text())
    if not result.get("exact"):
        result |= kb.gap(file.parent, games=GAMES, seed=SEED)
        write_bytes(file, json.dumps(result).encode(), force=True)
    return result


def mean(results: list[dict], key: str) -> float:
    return float(np.mean([result[key] for result in results]))


def print_row(row: str, results: list[dict]) -> None:
    cells = ["{points:.2f} [{low:.2f}, {high:.2f}]".format(**result) for result in results]
    if len(results) > 1:
        half = stats.sem([r["points"] for r in results]) * stats.t.ppf(0.975, len(results) - 1)
        cells.append(f"mean {mean(results, 'points'):.2f} ± {half:.2f}")
    note = "" if all(result["exact"] for result in results) else " (estimated)"
    print(f"{row}: {mean(results, 'cpu'):.0f} CPU s, gap {', '.join(cells)}{note}")


def plot(rows: dict[str, list[dict]], path: Path) -> None:
    """A line for each setting, through its runs of different lengths."""
    lines: dict[str, list] = {}
    for row, results in rows.items():
        if "@" in row:
            name = row.partition("@")[0]
            policy = load_config(named(name)[0], row.split("+")[1:]).policy
            label = f"{name}: {policy.kind} {policy.hidden}"
            point = [mean(results, key) for key in ("steps", "cpu", "points")]
            lines.setdefault(label, []).append(point)
    figure = Figure((9, 4.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    level = kb.gap("expectimax:3", games=1000, seed=SEED)["points"]
    for column, axes in enumerate(panels):
        for label, points in lines.items():
            ordered = np.array(sorted(points))
            axes.loglog(ordered[:, column], ordered[:, 2], "o-", label=None if column else label)
        axes.axhline(level, color="grey", linestyle="--", linewidth=0.8)
        axes.set_xlabel(("steps of a whole run", "CPU seconds of a whole run")[column])
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    axes.text(1, level, "expectimax:3", transform=axes.get_yaxis_transform(), ha="right", va="top")
    panels[0].set(ylabel="gap to perfect play, in points", yticks=[0.5, 1, 2, 5, 10, 20])
    panels[0].yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--force", action="store_true", help="replace the plot")
    given = parser.parse_args()
    if given.plot:
        refuse_existing(given.plot, force=given.force)
    for row in given.rows:
        for seed in given.seeds:
            if not ((run := given.out / row / f"seed-{seed}") / RESULT).exists():
                train(row, seed, run)
    rows: dict[str, list[dict]] = {}
    for file in sorted(given.out.glob(f"*/*/{RESULT}")):
        result = measured(file)
        rows.setdefault(result["row"], []).append(result)
    for row, results in rows.items():
        print_row(row, results)
    if given.plot:
        plot(rows, given.plot)


if __name__ == "__main__":
    main()
