"""Seconds that our configs take, beside those of the configs that they outdo in another checkout.

    python benchmarks/time_to_strength.py OLDER_CHECKOUT --out runs/timed

Ours are trained whole, on every core, and their gaps measured; solve the game first to make those
exact. The peer's time is its steps at its steady rate, so `--peer-steps` may cut its run short.
Times are those that the runs log, which leave out starting Python.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import yaml

import knucklebones_env as kb
from knucklebones_env.runs import read_metrics

PEERS = {"fast": "td", "demo": "quick"}


def train(config: str, out: Path, *overrides: str, checkout: Path | None = None) -> list:
    paths = {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'training'}"} if checkout else {}
    command = [sys.executable, "-m", "knucklebones_env", "train", config, *overrides, "--out", out]
    subprocess.run(command, check=True, cwd=checkout, env=os.environ | paths, stdout=sys.stderr)
    return read_metrics(out)


def peers_seconds(config: str, checkout: Path, out: Path, cut: float | None) -> float:
    file = checkout / "configs" / f"{config}.yaml"
    steps = float(yaml.safe_load(file.read_text())["total_steps"])
    train(config, out / f"compile-{config}", "total_steps=1", checkout=checkout)
    rows = train(config, out / f"peer-{config}", f"total_steps={cut or steps}", checkout=checkout)
    return steps * rows[-1]["seconds"] / rows[-1]["steps"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--peer-steps", type=float, help="whole millions")
    parser.add_argument("--only", choices=PEERS)
    given = parser.parse_args()
    out = given.out.resolve()
    for ours in [given.only] if given.only else PEERS:
        peer = peers_seconds(PEERS[ours], given.checkout.resolve(), out, given.peer_steps)
        train(ours, out / f"compile-{ours}", "total_steps=1")
        seconds = train(ours, out / f"{ours}-0")[-1]["seconds"]
        print(f"{ours}: {seconds:.0f} s, {seconds / peer:.2f} x {PEERS[ours]}'s {peer:.0f} s")
        print(kb.gap(out / f"{ours}-0", games=20_000, seed=2), flush=True)


if __name__ == "__main__":
    main()
