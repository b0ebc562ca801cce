"""How much of an agent's exploitability `train best_response` finds, where the truth is known.

    python benchmarks/tightness.py --steps 2e6

Each row is one run from seed 0, scored as docs/exact.md advises: the low end of the luck-adjusted
interval over 4,000 games. Needs the train extra. Any small table that is missing is solved.
"""

import argparse
import tempfile
from pathlib import Path

import knucklebones_env as kb
from knucklebones_env.solver.solve import solve
from knucklebones_training import train

CASES = [
    ({"faces": 2}, "greedy"),
    ({"faces": 2, "lines": True}, "greedy"),
    ({"faces": 3}, "greedy"),
]


def adjusted(player, agent: str, rules: dict) -> dict:
    """Points above an even score."""
    found = kb.evaluate(player, agent, rules=rules, games=4000)["results"][0]["adjusted"]
    return {key: 100 * (found[key] - 0.5) for key in ("score", "low")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=float, default=2e6, help="of each training run")
    steps = parser.parse_args().steps
    print("| Rules | Agent | Exact | Trained bound | Share | `perfect` takes |")
    print("|---|---|--:|--:|--:|--:|")
    for rules, agent in CASES:
        solve(kb.Rules(**rules))
        exact = kb.best_response(agent, rules).exploitability
        overrides = {
            "total_steps": steps,
            "opponents.fixed": agent,
            "seed": 0,
            "evaluation.games": 2,
        }
        overrides |= {f"rules.{name}": value for name, value in rules.items()}
        with tempfile.TemporaryDirectory() as folder:
            run = train("best_response", Path(folder, "run"), overrides)
            bound = adjusted(run, agent, rules)["low"]
        perfect = adjusted("perfect", agent, rules)["score"]
        row = f"{exact:.2f} | {bound:.2f} | {bound / exact:.0%} | {perfect:.2f}"
        print(f"| {kb.Rules(**rules)} | `{agent}` | {row} |", flush=True)


if __name__ == "__main__":
    main()
