"""Measures the shipped agents, and rewrites the README's leaderboards and each checkpoint's card.

It also redraws the baseline study's table and picture in docs/benchmark.md, from the shipped runs.
The classic board needs the solved table: run `knucklebones solve` first.
"""

import argparse
import json
import re
from pathlib import Path

import yaml

import knucklebones_env as kb
from knucklebones_env.agents.load import checkpoint_names
from knucklebones_env.benchmark.baselines import shipped_baselines
from knucklebones_env.benchmark.protocol import MODEL_FREE, PLANNING
from knucklebones_env.evaluation.positions import suite
from knucklebones_env.files import write_bytes
from knucklebones_env.game.options import SWITCHES
from knucklebones_env.judges.find import SHIPPED, require_judge
from knucklebones_env.networks.export import Export
from knucklebones_env.reports.benchmark_plots import benchmark_plots
from knucklebones_env.reports.benchmark_tables import main_table, with_interval
from knucklebones_env.reports.comparison import compare
from knucklebones_training.config.schema import Config

ROOT = Path(__file__).resolve().parent.parent
CHECKPOINTS = ROOT / "checkpoints"
SEED = 0
CLASSIC_GAMES, VARIATION_GAMES = 20_000, 1000
ANSWER_KEY = "answer key"  # in neither track: it was given the solved table
CLASSIC_TRACKS = {"perfect": ANSWER_KEY, "champion": ANSWER_KEY, "random": MODEL_FREE}


def bounds(found: dict, middle: str, digits: int) -> dict[str, float]:
    return {key: round(found[key], digits) for key in (middle, "low", "high")}


def measure(name: str, rules: kb.Rules, games: int, against: list[str]) -> dict:
    settings = {"rules": rules.options(), "games": games, "seed": SEED}
    gap, results = kb.gap(name, **settings), kb.evaluate(name, against, **settings)["results"]
    figures = {"gap": bounds(gap, "points", 3) | {"exact": gap["exact"]}}
    if rules.classic:
        on_suite = suite().score(kb.load_opponent(name))
        figures["suite"] = {key: round(on_suite[key], 4) for key in ("regret", "best_moves")}
    figures["against"] = {r["opponent"]: bounds(r["adjusted"], "score", 4) for r in results}
    return figures | {"measured_with": {"games": games, "seed": SEED}}


def describe(folder: Path, figures: dict) -> str:
    """Write a checkpoint's card and config, and give its track."""
    origin = Export.load(folder).origin
    config = origin["config"]
    track = Config.model_validate(config).track or ANSWER_KEY
    card = {"seed": config["seed"], "steps": origin["steps"], "track": track, **figures}
    write_bytes(folder / "card.json", json.dumps(card, indent=2).encode() + b"\n")
    write_bytes(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False).encode())
    return track


def with_margin(found: dict, digits: int) -> str:
    middle, low, high, *_ = found.values()
    margin = (high - low) / 2
    return f"{middle:.{digits}f} ± {max(margin, (high > low) * 10**-digits):.{digits}f}"


def classic() -> list[str]:
    rules, rows = kb.Rules(), []
    require_judge(rules, exact=True)
    trained = [name for name in checkpoint_names() if name not in SWITCHES]
    for name in (*CLASSIC_TRACKS, "expectimax:3", "expectimax:2", "greedy", *trained):
        found = measure(name, rules, CLASSIC_GAMES, ["greedy"])
        track = describe(CHECKPOINTS / name, found) if name in trained else None
        cells = (
            f"`{name}`",
            track or CLASSIC_TRACKS.get(name, PLANNING),
            with_margin(found["gap"], 3 if name == "champion" else 2),
            f"{found['suite']['best_moves']:.1%}",
            with_margin(found["against"]["greedy"], 3),
        )
        rows.append((found["gap"]["points"], " | ".join(cells)))
    head = [
        "Agent | Track | Gap, points | Best moves | Score against `greedy`",
        "---|---|--:|--:|--:",
    ]
    return head + [row for _, row in sorted(rows)]


def variations() -> list[str]:
    rows = [
        "Rules | Agent | Track | Estimated gap | Score against `expectimax:2`",
        "---|---|---|--:|--:",
    ]
    for switch in SWITCHES:
        rules = kb.Rules(**{switch: True})
        folders = {"champion": SHIPPED[rules], switch: switch}
        for name in (*folders, "expectimax:2", "greedy", "random"):
            found = measure(name, rules, VARIATION_GAMES, ["expectimax:2"])
            track = describe(CHECKPOINTS / folders[name], found) if name in folders else None
            cells = (
                switch.replace("_", " ").capitalize() * (name == "champion"),
                f"`{name}`",
                track or (MODEL_FREE if name == "random" else PLANNING),
                "the reference" if name == "champion" else with_margin(found["gap"], 1),
                with_margin(found["against"]["expectimax:2"], 3),
            )
            rows.append(" | ".join(cells))
    return rows


def study() -> list[str]:
    comparison = compare(shipped_baselines())
    write_bytes(ROOT / "docs/images/baselines.png", benchmark_plots(comparison)["curves.png"])
    head, *rows = main_table(comparison)
    head = ["Method", "Track", head[2], *(f"`{task}`" for task in head[3:])]
    rows = [[f"`{name}`", *cells] for name, *cells in rows]
    return [" | ".join(head), "---|---" + "|--:" * (len(head) - 2), *map(" | ".join, rows)]


def headline() -> list[str]:
    methods = sorted(compare(shipped_baselines())["methods"], key=lambda m: -m["aggregate"]["iqm"])
    rows = [(f"`{m['label']}`", m["track"], with_interval(m["aggregate"], "iqm")) for m in methods]
    return ["Method | Track | Interquartile mean, 95%", "---|---|--:", *map(" | ".join, rows)]


def main() -> None:
    boards = {"classic": classic, "variations": variations, "study": study, "headline": headline}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=boards)
    only = parser.parse_args().only
    for name in [only] if only else boards:
        board = "\n".join(f"|{r}|" if r.startswith("-") else f"| {r} |" for r in boards[name]())
        marked = rf"(?s)(<!-- {name} -->\n).*?(<!-- /{name} -->)"
        page = ROOT / ("docs/benchmark.md" if name == "study" else "README.md")
        write_bytes(page, re.sub(marked, rf"\1{board}\n\2", page.read_text("utf-8")).encode())
        print(board)


if __name__ == "__main__":
    main()
