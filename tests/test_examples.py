"""The examples that need only the `train` extra really learn. `make examples` runs the rest."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["maskable_ppo", "torch_ppo"])
@pytest.mark.slow
def test_the_example_beats_random(name, tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    figures = re.fullmatch(r"Against random: (\S+) \(95% interval (\S+) to (\S+)\)\n", done.stdout)
    score, low, high = map(float, figures.groups())
    # Well over 0.5, so that no agent passes by luck.
    assert 0.6 < low < score < high
