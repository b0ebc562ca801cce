"""Gives every baseline the same trials of its learning rate, on a task outside the suite.

    python tools/tune_baselines.py runs/tuning

It prints the table of docs/benchmark.md. The best rates belong in benchmark/baselines.py.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from knucklebones_env.benchmark.baselines import UNTUNED

TASK = "classic-5"
RATES = (0.002, 0.005, 0.012)


def trial(method: str, rate: float, out: Path) -> float:
    """The gap of one run at the protocol's budget. A finished one is not run again."""
    config, changes = UNTUNED[method]
    command = [sys.executable, "-m", "knucklebones_env", "benchmark", config, *changes]
    command += [f"optimizer.learning_rate={rate}", "--tasks", TASK, "--seeds", "1", "--json"]
    command += ["--out", str(out / f"{method}-{rate}")]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)["runs"][0]["gap"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    for method in UNTUNED:
        gaps = [trial(method, rate, out) for rate in RATES]
        cells = [f"**{gap:.2f}**" if gap == min(gaps) else f"{gap:.2f}" for gap in gaps]
        print(f"| `{method}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
