"""CPU time to load records as arrays, as a ratio to the time that it took to write them.

    python benchmarks/records.py --peer OLDER_CHECKOUT

With a peer, it also compares the time to write them. Values need `knucklebones solve --faces 3`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import knucklebones_env as kb

CASES = {
    "random": ("random", {"values": False}),
    "greedy": ("greedy", {"values": False}),
    "greedy, 3 faces, values": ("greedy", {"rules": {"faces": 3}}),
    "random, open hand": ("random", {"rules": {"open_hand": True}}),
    "random, betting": ("random", {"rules": {"betting": True}}),
    "greedy, probabilities": ("greedy", {"values": False, "probabilities": True}),
}


def seconds(work) -> float:
    """The least of three runs. The first also loads the kernels."""
    times = []
    for _ in range(3):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def writing(case: str, games: int, file: Path) -> float:
    agent, options = CASES[case]

    def write() -> None:
        file.unlink(missing_ok=True)  # not `force`, which a peer may lack
        kb.record_games(agent, agent, file, games=games, **options)

    return seconds(write)


def peers_writing(checkout: Path, case: str, games: int) -> float:
    command = [sys.executable, __file__, "--games", str(games), "--write-only", case]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    return float(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=10_000)
    parser.add_argument("--peer", type=Path, help="a checkout of an earlier version")
    parser.add_argument("--write-only", choices=CASES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "games.jsonl")
        if arguments.write_only:
            print(writing(arguments.write_only, arguments.games, file))
            return
        for case, (_, options) in CASES.items():
            wrote = writing(case, arguments.games, file)
            loaded = seconds(partial(kb.load_arrays, file))
            line = f"{case:24} writes in {wrote:.2f} s, loads in {loaded / wrote:.2f} x that"
            if arguments.peer and "probabilities" not in options:
                peer = peers_writing(arguments.peer, case, arguments.games)
                line += f"; writing takes {wrote / peer:.2f} x the peer's time"
            print(line, flush=True)


if __name__ == "__main__":
    main()
