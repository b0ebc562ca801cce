"""Small things that several test files use."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
SWITCHES = ("lines", "open_hand", "betting")
COMBINATIONS = [
    dict.fromkeys(on, True) for n in range(4) for on in itertools.combinations(SWITCHES, n)
]
every_combination = pytest.mark.parametrize(
    "rules", COMBINATIONS, ids=lambda rules: "+".join(rules) or "classic"
)


def shared_case(name):
    path = ROOT.parent / "shared" / "cases" / name
    if not path.is_file():
        pytest.skip(f"the outside cases ({name}) are not beside this checkout")
    return path


def solve_once(**options):
    """Put a table in this worker's home. The first worker that needs it solves it for all."""
    from knucklebones_env import Rules
    from knucklebones_env.solver.solve import solve
    from knucklebones_env.solver.storage import table_path

    rules = Rules(**options)
    own = table_path(rules)
    shared = Path(os.environ["SHARED_TABLES"], own.name)
    with filelock.FileLock(f"{shared}.lock"):
        if shared.exists() and not own.exists():
            shutil.copy(shared, own)
        table = solve(rules)
        if not shared.exists():
            shutil.copy(own, shared)
    return table


def random_judge(rules):
    """For open hand, with weights that were never trained."""
    from knucklebones_env import Rules
    from knucklebones_env.judges.learned import learned_judge
    from knucklebones_env.networks.architecture import Architecture
    from knucklebones_env.networks.export import Export

    rules, shape, random = Rules(**rules), Architecture("rounds", (16, 8)), np.random.default_rng(0)
    weights = {name: random.normal(0, 0.17, size) for name, size in shape.shapes(rules).items()}
    return learned_judge(Export(rules, shape, {k: w.astype("f4") for k, w in weights.items()}))


def random_legal(masks, random):
    """A legal action for a mask, or for each of a batch; 0 where there is none."""
    return (np.asarray(masks) * (1 + random.random(np.shape(masks)))).argmax(axis=-1)


def play_aec(env, random, moves=10**6):
    """Play on at random, and give all that was seen."""
    seen = []
    for agent in env.agent_iter(moves):
        observation, reward, terminated, _, info = env.last()
        seen.append((agent, observation["observation"].tolist(), reward, terminated, dict(info)))
        env.step(None if terminated else random_legal(observation["action_mask"], random))
    return seen


def python(code, *arguments, without=(), **options):
    """Run `code` in a new interpreter, in which the modules `without` cannot be imported."""
    blocked = "".join(f"sys.modules[{name!r}] = None\n" for name in without)
    command = [sys.executable, "-c", f"import sys\n{blocked}{code}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def command_line(*arguments):
    return [sys.executable, "-m", "knucklebones_env", *map(str, arguments)]
