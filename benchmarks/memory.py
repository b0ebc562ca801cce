"""The memory of a long training run, and of writing many records, each in a process of its own."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-m", "knucklebones_env"]


def watch(arguments: list[str], seconds: float) -> None:
    """Print the most memory seen in each sixth of the run, which is stopped after `seconds`."""
    process = psutil.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL)
    began, samples = time.monotonic(), []
    while process.poll() is None and time.monotonic() - began < seconds:
        samples.append(process.memory_info().rss / 1e9)
        time.sleep(0.25)
    if process.poll() is None:
        process.send_signal(signal.SIGTERM)
    process.wait()
    parts = (samples[k * len(samples) // 6 : (k + 1) * len(samples) // 6 + 1] for k in range(6))
    peaks = " ".join(f"{max(part):.3f}" for part in parts)
    print(f"{arguments[0]}: {time.monotonic() - began:.0f} s; GB in each sixth: {peaks}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "record"])
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--config", default="ppo")
    parser.add_argument("overrides", nargs="*")
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        if given.job == "train":
            arguments = ["train", given.config, *given.overrides]
        else:
            arguments = ["record", "greedy", "random", "--games", "1000000", "--no-values"]
        watch([*arguments, "--out", str(out)], 60 * given.minutes)
        if given.job == "train":
            print("last checkpoint:", max((out / "checkpoints").glob("*.safetensors")).stem)


if __name__ == "__main__":
    main()
