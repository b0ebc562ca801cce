"""Measures the shipped agents, and rewrites the README's leaderboard and each checkpoint's card.

Needs the solved table: run `knucklebones solve` first.
"""

import json
import re
from pathlib import Path

import yaml

import knucklebones_env as kb
from knucklebones_env.evaluation.intervals import mean_interval
from knucklebones_env.evaluation.regret import summed_regrets
from knucklebones_env.evaluation.suite import suite
from knucklebones_env.files import write_bytes
from knucklebones_env.networks.export import Export
from knucklebones_env.opponents.lookup import checkpoint_names
from knucklebones_env.solver.table import Table

ROOT = Path(__file__).resolve().parent.parent
GAMES, SEED = 20_000, 0
UNTRAINED = ("perfect", "champion", "expectimax:3", "expectimax:2", "greedy", "random")


def scores(name: str, against: list[str], rules: dict | None = None) -> dict[str, dict[str, float]]:
    results = kb.evaluate(name, against, games=GAMES, seed=SEED, rules=rules)["results"]
    return {
        r["opponent"]: {
            key: round(r.get("adjusted", r)[key], 4) for key in ("score", "low", "high")
        }
        for r in results
    }


def classic(name: str) -> dict:
    agent = kb.load_opponent(name)
    gap = mean_interval(summed_regrets(agent, Table.open(), GAMES, SEED))
    on_suite = suite().score(agent)
    return {
        "gap": {
            key: round(100 * x, 3) for key, x in zip(("points", "low", "high"), gap, strict=True)
        },
        "suite": {key: round(on_suite[key], 4) for key in ("regret", "best_moves")},
        "against": scores(name, ["greedy"]),
    }


def with_margin(middle: float, low: float, high: float, digits: int) -> str:
    return f"{middle:.{digits}f} ± {max((high - low) / 2, (high > low) * 10**-digits):.{digits}f}"


def main() -> None:
    measured, variations = {name: classic(name) for name in UNTRAINED}, []
    for name in checkpoint_names():
        folder = ROOT / "checkpoints" / name
        export = Export.load(folder)
        config = export.origin["config"]
        if export.rules.classic:
            figures = measured[name] = classic(name)
        else:
            against = scores(name, ["greedy", "expectimax:2"], export.rules.options())
            cells = " | ".join(with_margin(*score.values(), 3) for score in against.values())
            variations.append(f"| `{name}` | {cells} |")
            figures = {"gap": None, "against": against}
        card = {"seed": config["seed"], "steps": export.origin["steps"], **figures}
        card["measured_with"] = {"games": GAMES, "seed": SEED}
        write_bytes(folder / "card.json", json.dumps(card, indent=2).encode() + b"\n")
        write_bytes(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False).encode())

    lines = ["| Agent | Gap, points | Best moves | Score against `greedy` |", "|---|--:|--:|--:|"]
    for name, found in sorted(measured.items(), key=lambda item: item[1]["gap"]["points"]):
        gap = with_margin(*found["gap"].values(), 3 if name == "champion" else 2)
        score = with_margin(*found["against"]["greedy"].values(), 3)
        lines.append(f"| `{name}` | {gap} | {found['suite']['best_moves']:.1%} | {score} |")
    lines += [
        "",
        "| Variation's agent | Against `greedy` | Against `expectimax:2` |",
        "|---|--:|--:|",
    ]
    board, readme = "\n".join(lines + variations), ROOT / "README.md"
    marked = r"(?s)(<!-- leaderboard -->\n).*?(<!-- /leaderboard -->)"
    write_bytes(readme, re.sub(marked, rf"\1{board}\n\2", readme.read_text("utf-8")).encode())
    print(board)


if __name__ == "__main__":
    main()
