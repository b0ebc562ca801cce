"""Training steps a second, as a ratio to MaskablePPO's defaults on the single Gymnasium env.

Ours is timed over a whole short run, with its checkpoints and evaluations. Both may use every core.
"""

import argparse
import tempfile
import time

import gymnasium
from sb3_contrib import MaskablePPO

import knucklebones_training as training
from knucklebones_env.networks.export import Export


def defaults() -> float:
    model = MaskablePPO("MlpPolicy", gymnasium.make("knucklebones_env:Knucklebones-v0"), seed=0)
    model.learn(2048)
    began = time.perf_counter()
    model.learn(6 * 2048)
    return 6 * 2048 / (time.perf_counter() - began)


def ours(config: str, steps: int, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        training.train(config, folder, {"total_steps": steps, "threads": threads})
        return Export.load(folder).origin["steps"] / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=["selfplay", "ppo"])
    parser.add_argument("--threads", type=int, default=0, help="ours; 0 takes every core")
    given, peer = parser.parse_args(), defaults()
    print(f"MaskablePPO's defaults: {peer:,.0f} steps/s")
    for config in given.configs:
        ours(config, 1, given.threads)  # compiles
        speed = ours(config, 2_000_000, given.threads)
        print(f"{config}: {speed:,.0f} steps/s, {speed / peer:.1f} x the defaults")


if __name__ == "__main__":
    main()
