"""Measures the shipped agents, and rewrites the manual's tables of them and the checkpoints' cards.

    python tools/leaderboard.py --only classic --agents selfplay
    python tools/leaderboard.py --only variations --rules open_hand
    python tools/leaderboard.py --only study

A table stands between the lines <!-- NAME --> and <!-- /NAME --> of the README or a page of docs/.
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
from knucklebones_env.agents.valued import JUDGED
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
from knucklebones_training.loading import load_config

ROOT = Path(__file__).resolve().parent.parent
SEED = 0
GAMES = {"classic": 20_000, "lines": 1000, "open_hand": 400, "betting": 1000}
ANSWER_KEY = "answer key"  # in neither track: it was given the solved table
SCRIPTED = dict.fromkeys(("expectimax:3", "expectimax:2", "greedy"), PLANNING)
SCRIPTED["random"] = MODEL_FREE
Rows = list[list[str]]


def bounds(found: dict, middle: str, digits: int) -> dict[str, float]:
    return {key: round(found[key], digits) for key in (middle, "low", "high")}


def measure(name: str, rules: kb.Rules, games: int, against: str) -> dict:
    settings = {"rules": rules.options(), "games": games, "seed": SEED}
    gap, (match,) = kb.gap(name, **settings), kb.evaluate(name, against, **settings)["results"]
    source = {"exact": gap["exact"], "judge": require_judge(rules).name}
    figures = {"gap": bounds(gap, "points", 3) | source}
    if rules.classic:
        on_suite = suite().score(kb.load_opponent(name))
        figures["suite"] = {key: round(on_suite[key], 4) for key in ("regret", "best_moves")}
    figures["against"] = {against: bounds(match["adjusted"], "score", 4)}
    return figures | {"measured_with": {"games": games, "seed": SEED}}


def describe(checkpoint: str, figures: dict) -> str:
    """Write a checkpoint's card and config, and give its track."""
    origin = Export.load(folder := ROOT / "checkpoints" / checkpoint).origin
    config = origin["config"]
    write_bytes(folder / "config.yaml", to_yaml(config).encode())
    track = load_config(folder / "config.yaml").track or ANSWER_KEY
    card = {"seed": config["seed"], "steps": origin["steps"], "track": track, **figures}
    write_bytes(folder / "card.json", json.dumps(card, indent=2).encode() + b"\n")
    return track


def with_margin(found: dict, digits: int) -> str:
    middle, low, high, *_ = found.values()
    margin = (high - low) / 2
    return f"{middle:.{digits}f} ± {max(margin, (high > low) * 10**-digits):.{digits}f}"


def wanted(given: argparse.Namespace, name: str, rules: str) -> bool:
    return name in (given.agents or [name]) and rules in (given.rules or [rules])


def classic(kept: Rows, given: argparse.Namespace) -> Rows:
    rules, rows = kb.Rules(), {row[0].strip("`"): row for row in kept}
    trained = [name for name in checkpoint_names() if name not in SWITCHES]
    for name in (*JUDGED, *SCRIPTED, *trained):
        if wanted(given, name, "classic"):
            require_judge(rules, exact=True)
            found = measure(name, rules, given.games or GAMES["classic"], "greedy")
            rows[name] = [
                f"`{name}`",
                describe(name, found) if name in trained else SCRIPTED.get(name, ANSWER_KEY),
                with_margin(found["gap"], 3 if 0 < found["gap"]["points"] < 0.1 else 2),
                f"{found['suite']['best_moves']:.1%}",
                with_margin(found["against"]["greedy"], 3),
            ]
    head = ["Agent", "Track", "Gap, points", "Best moves", "Score against `greedy`"]
    return [head, *sorted(rows.values(), key=lambda row: float(row[2].split()[0]))]


def variations(kept: Rows, given: argparse.Namespace) -> Rows:
    known, title = {}, ""
    for first, *cells in kept:
        title = first or title
        known[title, cells[0].strip("`")] = cells
    rows = [["Rules", "Agent", "Track", "Estimated gap", "Score against `expectimax:2`"]]
    for switch in SWITCHES:
        rules, title = kb.Rules(**{switch: True}), switch.replace("_", " ").capitalize()
        folders = {"champion": f"judge-{switch}", switch: switch}
        if SHIPPED[rules] != folders["champion"]:  # elsewhere the two champions are one player
            folders = {"champion-2": SHIPPED[rules]} | folders
        names = (*folders, "expectimax:2", "greedy", "random")
        for name in (name for name in names if wanted(given, name, switch)):
            found = measure(name, rules, given.games or GAMES[switch], "expectimax:2")
            known[title, name] = [
                f"`{name}`",
                describe(folders[name], found) if name in folders else SCRIPTED[name],
                # A judge finds no fault in its own play.
                "the reference" if name == names[0] else with_margin(found["gap"], 1),
                with_margin(found["against"]["expectimax:2"], 3),
            ]
        shown = [known[title, name] for name in names if (title, name) in known]
        rows += [["" if place else title, *cells] for place, cells in enumerate(shown)]
    return rows


def study(kept: Rows, given: argparse.Namespace) -> Rows:
    comparison = compare([*shipped_baselines(), *longer_baselines()], baselines=["none"])
    with tempfile.TemporaryDirectory() as folder:
        page = benchmark_report(comparison).write(Path(folder))
        picture = page.with_name("report-curves.png").read_bytes()
    write_bytes(ROOT / "docs/images/baselines.png", picture)
    table = main_table(comparison)
    moves = table[0].index("moves")  # a row's name says if its budget is not the protocol's
    head, *rows = ([*row[:moves], *row[moves + 1 :]] for row in table)
    head = [f"`{c}`" if c in comparison["tasks"] else c[0].upper() + c[1:] for c in head]
    return [head, *([f"`{name}`", *cells] for name, *cells in rows)]


BOARDS = {classic: 2, variations: 3, study: 2}  # how many of its columns are words


def rewrite(board: Callable[..., Rows], given: argparse.Namespace) -> str:
    """Replace the table between the board's two markers, and give the new one."""
    name, words = board.__name__, BOARDS[board]

    def find() -> tuple[Path, list[str]]:
        marked = rf"(?s)(?<=<!-- {name} -->\n)(.*?)(?=<!-- /{name} -->)"
        for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
            if len(parts := re.split(marked, page.read_text("utf-8"), maxsplit=1)) == 3:
                return page, parts
        raise SystemExit(f"No page has the lines <!-- {name} --> and <!-- /{name} -->. Add them.")

    kept = [[c.strip() for c in line.split("|")[1:-1]] for line in find()[1][1].splitlines()[2:]]
    head, *rows = board(kept, given)
    lines = [f"| {' | '.join(row)} |\n" for row in (head, *rows)]
    lines.insert(1, "|" + "---|" * words + "--:|" * (len(head) - words) + "\n")
    page, (before, _, after) = find()  # again, since it may have been edited during the games
    write_bytes(page, "".join([before, *lines, after]).encode())
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=[board.__name__ for board in BOARDS])
    names = [*JUDGED, *SCRIPTED, *checkpoint_names()]
    parser.add_argument("--agents", nargs="+", choices=names, metavar="NAME")
    parser.add_argument("--rules", nargs="+", choices=["classic", *SWITCHES])
    parser.add_argument("--games", type=int, help=f"in place of {GAMES}")
    given = parser.parse_args()
    for board in BOARDS:
        if given.only in (None, board.__name__):
            print(rewrite(board, given))


if __name__ == "__main__":
    main()
