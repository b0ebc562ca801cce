"""Time and memory of the exact best response to a 128 x 128 MLP, beside those of the MLP alone.

    python benchmarks/best_response.py --faces 3
    python benchmarks/best_response.py --card runs/small   # `evaluate --exact` beside a bare one

No method that asks about every position can take less than the network does. Needs torch, and a
POSIX system.
"""

import argparse
import resource
import sys
import time

import torch

import knucklebones_env as kb


class Agent:
    def __init__(self, entries: int) -> None:
        layers = [torch.nn.Linear(entries, 128), torch.nn.ReLU(), torch.nn.Linear(128, 128)]
        self.net = torch.nn.Sequential(*layers, torch.nn.ReLU(), torch.nn.Linear(128, 3))
        self.asked, self.seconds = 0, 0.0

    @torch.no_grad()
    def probabilities(self, observations, masks):
        began = time.perf_counter()
        logits = self.net(torch.from_numpy(observations))
        probs = logits.masked_fill(torch.from_numpy(masks) == 0, -torch.inf).softmax(1).numpy()
        self.asked += len(probs)
        self.seconds += time.perf_counter() - began
        return probs


def card(agent: str) -> None:
    """The time of `evaluate --exact`, as a multiple of that of the best response that it holds."""

    def timed(measure, **options) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        measure(agent, **options)
        return time.perf_counter() - wall, time.process_time() - cpu

    kb.evaluate("random", "greedy", rules={"faces": 2}, games=2, exact=True)  # loads the kernels
    kb.evaluate(agent, "random", games=2)  # solves the game, and loads the agent's kernels
    first = timed(kb.best_response, error=1e-4)
    whole = timed(kb.evaluate, exact=True)
    bare = min(first, timed(kb.best_response, error=1e-4))  # so that a slow start flatters nothing
    print(f"best_response(error=1e-4): {bare[0]:.1f} s, and {bare[1]:.1f} s of CPU")
    print(f"evaluate --exact: {whole[0] / bare[0]:.2f} x, and {whole[1] / bare[1]:.2f} x the CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=3)
    parser.add_argument("--card", metavar="AGENT", help="an export or a run of a small game")
    given = parser.parse_args()
    if given.card:
        return card(given.card)
    faces = given.faces
    torch.manual_seed(0)
    agent = Agent(len(kb.State.start().observation()["observation"]))
    began, used = time.perf_counter(), time.process_time()
    response = kb.best_response(agent, {"faces": faces})
    seconds, used = time.perf_counter() - began, time.process_time() - used
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = peak * (1 if sys.platform == "darwin" else 1024)
    print(f"score {response.score:.6f}, within {response.error:.0e} after {response.sweeps} sweeps")
    print(
        f"{agent.asked:,} positions, {seconds:.0f} s ({used:.0f} s of CPU), {memory / 1e9:.2f} GB"
    )
    print(f"time: {seconds / agent.seconds:.2f} x that of the network alone")


if __name__ == "__main__":
    main()
