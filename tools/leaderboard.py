"""Measures the shipped agents, and rewrites the leaderboards and each checkpoint's card.

    python tools/leaderboard.py --only classic --agents selfplay
    python tools/leaderboard.py --only variations --agents champion-2 --rules open_hand
    python tools/leaderboard.py --only study

Rows that --agents and --rules leave out stay as they are. The classic board needs the solved table,
from `knucklebones solve`. The study's table and picture come from the shipped runs, with no games.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import knucklebones_env as kb
from knucklebones_env.agents.load import checkpoint_names
from knucklebones_env.benchmark.baselines import longer_baselines, shipped_baselines
from knucklebones_env.benchmark.protocol import MODEL_FREE, PLANNING
from knucklebones_env.evaluation.positions import suite
from knucklebones_env.files import write_bytes
from knucklebones_env.game.options import SWITCHES
from knucklebones_env.judges.find import SHIPPED, require_judge
from knucklebones_env.networks.export import Export
from knucklebones_env.reports.benchmark import benchmark_report
from knucklebones_env.reports.comparison import compare
from knucklebones_env.reports.scores import main_table
from knucklebones_env.yaml_input import to_yaml
from knucklebones_training.config.schema import Config

ROOT = Path(__file__).resolve().parent.parent
CHECKPOINTS = ROOT / "checkpoints"
SEED = 0
CLASSIC_GAMES, VARIATION_GAMES = 20_000, 1000
ANSWER_KEY = "answer key"  # in neither track: it was given the solved table
CLASSIC_TRACKS = {"perfect": ANSWER_KEY, "champion": ANSWER_KEY, "random": MODEL_FREE}
Rows = list[list[str]]
Wanted = Callable[[str, str], bool]  # whether to measure an agent under some rules


def bounds(found: dict, middle: str, digits: int) -> dict[str, float]:
    return {key: round(found[key], digits) for key in (middle, "low", "high")}


def measure(name: str, rules: kb.Rules, games: int, against: list[str]) -> dict:
    settings = {"rules": rules.options(), "games": games, "seed": SEED}
    gap, results = kb.gap(name, **settings), kb.evaluate(name, against, **settings)["results"]
    figures = {"gap": bounds(gap, "points", 3) | {key: gap[key] for key in ("exact", "judge")}}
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
    write_bytes(folder / "config.yaml", to_yaml(config).encode())
    return track


def with_margin(found: dict, digits: int) -> str:
    middle, low, high, *_ = found.values()
    margin = (high - low) / 2
    return f"{middle:.{digits}f} ± {max(margin, (high > low) * 10**-digits):.{digits}f}"


def classic(kept: Rows, wanted: Wanted) -> Rows:
    rows = {row[0].strip("`"): row for row in kept}
    trained = [name for name in checkpoint_names() if Export.load(CHECKPOINTS / name).rules.classic]
    names = (*CLASSIC_TRACKS, "expectimax:3", "expectimax:2", "greedy", *trained)
    for name in (name for name in names if wanted(name, "classic")):
        require_judge(kb.Rules(), exact=True)
        found = measure(name, kb.Rules(), CLASSIC_GAMES, ["greedy"])
        track = describe(CHECKPOINTS / name, found) if name in trained else None
        rows[name] = [
            f"`{name}`",
            track or CLASSIC_TRACKS.get(name, PLANNING),
            with_margin(found["gap"], 3 if name == "champion" else 2),
            f"{found['suite']['best_moves']:.1%}",
            with_margin(found["against"]["greedy"], 3),
        ]
    shown = [rows[name] for name in names if name in rows]
    head = ["Agent", "Track", "Gap, points", "Best moves", "Score against `greedy`"]
    return [head, *sorted(shown, key=lambda row: float(row[2].split()[0]))]


def variations(kept: Rows, wanted: Wanted) -> Rows:
    known, title = {}, ""
    for first, *cells in kept:
        title = first or title
        known[title, cells[0].strip("`")] = cells
    rows = [["Rules", "Agent", "Track", "Estimated gap", "Score against `expectimax:2`"]]
    for switch in SWITCHES:
        rules, title = kb.Rules(**{switch: True}), switch.replace("_", " ").capitalize()
        folders = {"champion": SHIPPED[rules], switch: switch}
        # A judge finds no fault in its own play. Only open hand has a better one than champion's.
        references = {"champion-2"} if rules.open_hand else {"champion-2", "champion"}
        names = ("champion-2", *folders, "expectimax:2", "greedy", "random")
        for name in (name for name in names if wanted(name, switch)):
            found = measure(name, rules, VARIATION_GAMES, ["expectimax:2"])
            track = describe(CHECKPOINTS / folders[name], found) if name in folders else None
            known[title, name] = [
                f"`{name}`",
                track or (MODEL_FREE if name == "random" else PLANNING),
                "the reference" if name in references else with_margin(found["gap"], 1),
                with_margin(found["against"]["expectimax:2"], 3),
            ]
        shown = [known[title, name] for name in names if (title, name) in known]
        rows += [["" if place else title, *cells] for place, cells in enumerate(shown)]
    return rows


def study(kept: Rows, wanted: Wanted) -> Rows:
    comparison = compare([*shipped_baselines(), *longer_baselines()], baselines=["none"])
    with tempfile.TemporaryDirectory() as folder:
        page = benchmark_report(comparison).write(Path(folder))
        picture = page.with_name("report-curves.png").read_bytes()
    write_bytes(ROOT / "docs/images/baselines.png", picture)
    head, *rows = main_table(comparison)
    head = [f"`{c}`" if c in comparison["tasks"] else c[0].upper() + c[1:] for c in head]
    return [head, *([f"`{name}`", *cells] for name, *cells in rows)]


BOARDS = {  # each one's page, and how many of its columns are words
    classic: ("README.md", 2),
    variations: ("docs/judges.md", 3),
    study: ("docs/baselines.md", 2),
}


def rewrite(board: Callable[[Rows, Wanted], Rows], wanted: Wanted) -> str:
    """Replace the table between the board's two markers, and give the new one."""
    (file, words), name = BOARDS[board], board.__name__

    def parts() -> list[str]:
        marked = rf"(?s)(?<=<!-- {name} -->\n)(.*?)(?=<!-- /{name} -->)"
        if len(found := re.split(marked, (ROOT / file).read_text("utf-8"), maxsplit=1)) < 3:
            raise SystemExit(f"{file} needs the lines <!-- {name} --> and <!-- /{name} -->.")
        return found

    kept = [[c.strip() for c in line.split("|")[1:-1]] for line in parts()[1].splitlines()[2:]]
    head, *rows = board(kept, wanted)
    lines = [f"| {' | '.join(row)} |\n" for row in (head, *rows)]
    lines.insert(1, "|" + "---|" * words + "--:|" * (len(head) - words) + "\n")
    before, _, after = parts()  # again, since the page may have been edited during the games
    write_bytes(ROOT / file, "".join([before, *lines, after]).encode())
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=[board.__name__ for board in BOARDS])
    names = [
        "perfect",
        "champion",
        "champion-2",
        "expectimax:3",
        "expectimax:2",
        "greedy",
        "random",
    ]
    parser.add_argument("--agents", nargs="+", choices=names + checkpoint_names(), metavar="NAME")
    parser.add_argument("--rules", nargs="+", choices=["classic", *SWITCHES])
    given = parser.parse_args()

    def wanted(name: str, rules: str) -> bool:
        return name in (given.agents or [name]) and rules in (given.rules or [rules])

    for board in BOARDS:
        if given.only in (None, board.__name__):
            print(rewrite(board, wanted))


if __name__ == "__main__":
    main()
