"""What forgetting the change of sign costs: the program in docs/turn-based.md, with and without it.

Usage: python benchmarks/turn_based.py [SEEDS]
"""

import re
import sys
from pathlib import Path

import torch

import knucklebones_env as kb
from knucklebones_env.reports.seeds import compare_settings, statistics_table
from knucklebones_env.reports.tables import text_table

PAGE = Path(__file__).parents[1] / "docs" / "turn-based.md"
SIGN = "sign = 1 if agent == next_agent else -1"


def program(with_sign):
    """The page's functions, by name."""
    code = "".join(re.findall(r"(?ms)^```python\n(.*?)^```", PAGE.read_text("utf-8")))
    assert SIGN in code
    names = {}
    exec(code.partition("card =")[0].replace(SIGN, SIGN if with_sign else "sign = 1"), names)
    return names


def score(with_sign, seed):
    net = program(with_sign)["train"](seed)
    return kb.evaluate(net, "random", games=4000, seed=seed, adjust=False)["results"][0]["score"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
    kinds = {"with the sign": True, "without it": False}
    scores = {name: [score(kind, seed) for seed in seeds] for name, kind in kinds.items()}
    found = compare_settings(scores, lower_is_better=False)
    print(text_table(statistics_table(found, "score against random")))
