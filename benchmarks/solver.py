"""Time, memory and disk of a full solve, beside another solver's if one is given.

    python benchmarks/solver.py --peer "./solve {folder}/table"

Each runs alone, in an empty folder that is removed afterwards. Needs a POSIX system.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(command: list[str], folder: Path) -> float:
    began = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"KNUCKLEBONES_HOME": str(folder)})
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{shlex.join(command)} failed.")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    disk = sum(file.stat().st_size for file in folder.iterdir())
    print(f"{seconds:.0f} s, {memory / 1e9:.2f} GB of memory, {disk / 1e9:.2f} GB of disk")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a command that solves the game into {folder}")
    parser.add_argument("--faces", default="6")
    parser.add_argument("--keep", type=Path, help="solve into this empty folder, and keep it")
    arguments = parser.parse_args()
    ours = [sys.executable, "-m", "knucklebones_env", "solve", "--faces", arguments.faces]
    with tempfile.TemporaryDirectory() as folder:
        seconds = measure(ours, arguments.keep or Path(folder))
    if arguments.peer:
        with tempfile.TemporaryDirectory() as folder:
            peer = [part.replace("{folder}", folder) for part in shlex.split(arguments.peer)]
            print(f"speed: {measure(peer, Path(folder)) / seconds:.2f} x the peer's")


if __name__ == "__main__":
    main()
