"""The gap of training runs across seeds, and a plot of it against seconds or steps.

    python benchmarks/strength.py runs/ppo-* runs/td-* runs/dqn-* --plot gap.png

Runs are grouped by their folder's name, up to the last dash. The curves are what each run logged.
The table measures each final policy again, on other dice.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, ScalarFormatter
from scipy import stats

import knucklebones_env as kb
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import read_metrics

_SEED = 1


def curve(run: Path, axis: str) -> np.ndarray:
    rows = [row for row in read_metrics(run) if "gap" in row and row["steps"]]
    if not rows:
        raise SystemExit(f"{run} has logged no gap. Its rules need a judge.")
    return np.array([[row[axis], row["gap"]] for row in rows]).T


def print_row(name: str, runs: list[Path], games: int) -> None:
    finals = [kb.gap(run, games=games, seed=_SEED) for run in runs]
    cells = ["{points:.2f} [{low:.2f}, {high:.2f}]".format(**final) for final in finals]
    if len(runs) > 1:
        points = [final["points"] for final in finals]
        half = stats.sem(points) * stats.t.ppf(0.975, len(runs) - 1)
        cells.append(f"{np.mean(points):.2f} ± {half:.2f}")
    last = [read_metrics(run)[-1] for run in runs]
    steps, seconds = (np.mean([row[key] for row in last]) for key in ("steps", "seconds"))
    note = "" if all(final["exact"] for final in finals) else " (estimated)"
    print(f"| `{name}` | {steps / 1e6:.1f}M | {seconds:.0f} | {' | '.join(cells)}{note} |")


def plot(groups: dict[str, list[Path]], axis: str, rules: kb.Rules, path: Path) -> None:
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, runs in groups.items():
        color = None
        for run in runs:
            label = None if color else name
            color = axes.plot(*curve(run, axis), ".-", color=color, label=label)[0].get_color()
    for name in ("greedy", "expectimax:3"):
        level = kb.gap(name, rules=rules.options(), games=1000, seed=_SEED)["points"]
        axes.axhline(level, color="grey", linestyle="--", linewidth=0.8)
        axes.text(1, level, name, transform=axes.get_yaxis_transform(), ha="right", va="bottom")
    axes.set(xlabel=axis, ylabel="gap to perfect play, in points", yscale="log", xlim=0)
    low, high = axes.get_ylim()
    axes.set_yticks([tick for tick in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if low <= tick <= high])
    axes.yaxis.set_major_formatter(ScalarFormatter())
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right center")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--axis", choices=["seconds", "steps"], default="seconds")
    parser.add_argument("--games", type=int, default=20_000)
    parser.add_argument("--force", action="store_true", help="replace the plot if it exists")
    given = parser.parse_args()
    if given.plot and given.plot.exists() and not given.force:
        parser.error(f"{given.plot} already exists. Choose another name, or add --force.")
    rules = {Export.load(run).rules for run in given.runs}
    if len(rules) > 1:
        raise SystemExit("These runs play different rules. Give those of one set at a time.")
    groups: dict[str, list[Path]] = {}
    for run in given.runs:
        groups.setdefault(run.name.rpartition("-")[0] or run.name, []).append(run)
    for name, runs in groups.items():
        print_row(name, runs, given.games)
    if given.plot:
        plot(groups, given.axis, rules.pop(), given.plot)


if __name__ == "__main__":
    main()
