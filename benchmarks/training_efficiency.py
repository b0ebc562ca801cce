"""How well the `selfplay` config uses a machine: its cores, its multipliers, and any GPU.

    python benchmarks/training_efficiency.py [KEY=VALUE ...]
    python benchmarks/training_efficiency.py --device cuda

Learners on 1, 2, 4 and more threads take turns with NumPy's product of two large matrices, so that
all meet the same load. Each figure is a median over the turns. With `--device`, the torch path is
then timed there and checked against the CPU's, and so is the JAX view if JAX is installed.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import torch
from threadpoolctl import threadpool_limits

import knucklebones_training as training
from knucklebones_env.machine import cores
from knucklebones_env.networks.export import Export
from knucklebones_env.runs import checkpoints
from knucklebones_training.learners.base import make_learner
from knucklebones_training.learners.ppo import compiled, compiled_update
from knucklebones_training.learners.ppo.policy import TorchPolicy
from knucklebones_training.learners.ppo.update import make_batch, update
from knucklebones_training.loading import load_config

SIDE = 1536  # of the matrices


def product_rate(threads: int) -> float:
    a, b, out = np.ones((3, SIDE, SIDE), np.float32)
    with threadpool_limits(threads):
        began = time.perf_counter()
        np.matmul(a, b, out=out)
        seconds = time.perf_counter() - began
    time.sleep(0.15)  # BLAS's threads spin for a while before they sleep
    return 2 * SIDE**3 / seconds


def step_rate(learner) -> float:
    steps, began = learner.steps, time.perf_counter()
    learner.play_round()
    return (learner.steps - steps) / (time.perf_counter() - began)


def operations_per_step(learner) -> float:
    """Those of the dense layers alone, and of the moves that each pass needs.

    The first layer, which adds rows of a table, and the optimizer's products count for nothing.
    """
    config, weights = learner.config, learner.export().weights
    forward = 2 * sum(w.size for n, w in weights.items() if w.ndim == 2 and n != "inputs.weight")
    legal = 1 if config.policy.kind == "flat" else learner.games.observe()[1].sum(axis=1).mean()
    backward = 2 * (1 if config.policy.kind == "gated" else legal)
    return forward * (legal + config.ppo.epochs * (legal + backward) + 3 * config.ppo.critic_epochs)


def serial_share(learner, iterations: int = 5) -> float:
    """The share of one thread's time that is spent outside the two kernels which threads share."""
    shared = []

    def timed(kernel):
        def run(*arguments):
            began = time.thread_time()
            result = kernel(*arguments)
            shared.append(time.thread_time() - began)
            return result

        return run

    with (
        mock.patch.object(compiled, "self_play", timed(compiled.self_play)),
        mock.patch.object(compiled_update, "run_tasks", timed(compiled_update.run_tasks)),
    ):
        began = time.thread_time()
        for _ in range(iterations):
            learner.play_round()
        return 1 - sum(shared) / (time.thread_time() - began)


def on_the_cpu(overrides: list[str], turns: int) -> float:
    """Prints the figures, and gives the best rate."""
    counts = sorted({min(2**k, cores()) for k in range(7)})
    learners = [make_learner(load_config("selfplay", [*overrides, f"threads={n}"])) for n in counts]
    for learner in learners:
        step_rate(learner)  # compiles
    found = [[*map(step_rate, learners), *map(product_rate, counts)] for _ in range(turns)]
    steps, products = np.median(found, axis=0).reshape(2, -1)
    operations = operations_per_step(learners[0])
    print(f"A step takes {operations:,.0f} floating-point operations.")
    for threads, rate, peak in zip(counts, steps, products, strict=True):
        print(
            f"{threads} thread(s): {rate:,.0f} steps/s, {rate / steps[0]:.2f} x one. "
            f"{rate * operations / 1e9:.1f} GFLOP/s, {rate * operations / peak:.0%} of the "
            f"product's {peak / 1e9:.1f}, which is {peak / products[0]:.2f} x one"
        )
    print("The same weights:", len({learner.export().to_bytes() for learner in learners}) == 1)
    print(f"Serial share: {serial_share(learners[0]):.1%}")
    memory = psutil.Process().memory_info().rss
    print(f"Memory, with all {len(counts)} learners: {memory / 1e9:.2f} GB")
    return steps.max()


def gradient_error(overrides: list[str], device: str) -> float:
    """The largest difference between the kernels' gradient and torch's there, as a share of it."""
    learner = make_learner(load_config("selfplay", overrides))
    learner.play_round()
    network, ppo = learner.network, learner.config.ppo
    batch, minibatches = make_batch(learner._rollout, ppo), [np.arange(ppo.batch_size)]
    learner._policy.update(torch.optim.SGD(network.parameters(), lr=0), ppo, batch, minibatches)
    ours = torch.cat([weight.grad.flatten() for weight in network.parameters()])
    policy = TorchPolicy(network.to(device), ppo, learner.spread, one_shard=True)
    update(policy, torch.optim.SGD(network.parameters(), lr=0), ppo, batch, minibatches)
    theirs = torch.cat([weight.grad.flatten() for weight in network.parameters()]).cpu()
    return float((ours - theirs).abs().max() / ours.abs().max())


def resume_error(overrides: list[str]) -> float:
    """The largest difference between the exported weights of a resumed run and an unbroken one."""
    settings = [*overrides, "total_steps=1e5", "evaluation.games=2", "evaluation.gap_games=2"]
    with tempfile.TemporaryDirectory() as folder:
        whole = Export.load(training.train("selfplay", folder, settings)).weights
        saved = checkpoints(Path(folder))
        saved[max(saved)].unlink()
        Path(folder, "policy.safetensors").unlink()
        resumed = Export.load(training.train("selfplay", folder, settings, resume=True)).weights
    return max(float(np.abs(whole[name] - resumed[name]).max()) for name in whole)


def on_a_device(overrides: list[str], device: str, turns: int, cpu_rate: float) -> None:
    there = [*overrides, f"device={device}"]
    learner = make_learner(load_config("selfplay", there))
    rate = np.median([step_rate(learner) for _ in range(1 + turns)][1:])
    print(f"{device}: {rate:,.0f} steps/s, {rate / cpu_rate:.2f} x the CPU's best")
    print(f"Its gradient differs from the kernels' by {gradient_error(overrides, device):.1e}")
    print(f"A resumed run's export differs from the unbroken run's by {resume_error(there):.1e}")
    if importlib.util.find_spec("pgx"):
        subprocess.run([sys.executable, Path(__file__).with_name("jax_speed.py")], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--device", choices=["cpu", "cuda", "mps"], help="cpu tries the checks")
    parser.add_argument("--turns", type=int, default=15)
    given = parser.parse_args()
    best = on_the_cpu(given.overrides, given.turns)
    if given.device:
        on_a_device(given.overrides, given.device, given.turns, best)


if __name__ == "__main__":
    main()
