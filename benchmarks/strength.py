"""The exact gap of training runs across seeds, and a plot of it against steps. Needs the table.

    python benchmarks/strength.py runs/ppo-* runs/td-* runs/mlp-* --plot docs/images/gap.png

Runs are grouped by their folder's name, up to the last dash.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter
from scipy import stats

import knucklebones_env as kb
from knucklebones_env.evaluation.intervals import mean_interval
from knucklebones_env.evaluation.regret import summed_regrets
from knucklebones_env.runs import checkpoints
from knucklebones_env.solver.table import Table


def gap(agent: str | Path, games: int) -> np.ndarray:
    """The gap in points, with its 95% bounds."""
    totals = summed_regrets(kb.load_opponent(agent), Table.open(), games, seed=1)
    return 100 * np.array(mean_interval(totals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--games", type=int, default=20_000)
    given = parser.parse_args()
    groups: dict[str, list[Path]] = {}
    for run in given.runs:
        groups.setdefault(run.name.rpartition("-")[0] or run.name, []).append(run)

    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, runs in groups.items():
        finals = np.array([gap(run, given.games) for run in runs])
        mean, half = (
            finals[:, 0].mean(),
            stats.sem(finals[:, 0]) * stats.t.ppf(0.975, len(runs) - 1),
        )
        each = " | ".join("{:.2f} [{:.2f}, {:.2f}]".format(*final) for final in finals)
        print(f"| `{name}` | {each} | {mean:.2f} ± {half:.2f} |")
        if given.plot:
            steps = list(checkpoints(runs[0]))[1:]
            curves = np.array([[gap(checkpoints(r)[s], 1000)[0] for s in steps] for r in runs])
            (line,) = axes.plot(steps, curves.mean(0), ".-", label=name)
            axes.fill_between(
                steps, curves.min(0), curves.max(0), color=line.get_color(), alpha=0.2
            )

    if given.plot:
        for name in ("greedy", "expectimax:3"):
            level = gap(name, 4000)[0]
            axes.axhline(level, color="grey", linestyle="--", linewidth=0.8)
            axes.text(1, level, name, transform=axes.get_yaxis_transform(), ha="right", va="bottom")
        axes.set(xlabel="steps", ylabel="gap to perfect play, in points", yscale="log", xlim=0)
        axes.set_yticks(ticks := [0.5, 1, 2, 5, 10, 20], map(str, ticks))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower left")
        figure.savefig(given.plot, dpi=110)


if __name__ == "__main__":
    main()
