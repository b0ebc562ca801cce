"""Measures the shipped agents, writes the checkpoints' cards, and draws the tables of them.

    python tools/leaderboard.py                                   # measures everything
    python tools/leaderboard.py --agents selfplay --rules lines   # one card, then every table
    python tools/leaderboard.py --redraw                          # plays no game
    python tools/leaderboard.py --install runs/selfplay           # ships a baseline's new runs

A table stands between the lines <!-- NAME --> and <!-- /NAME --> of the README or a page of docs/.
A checkpoint's row is drawn from its card. Another agent's row stays as it is until it is measured,
which for the classic game needs the table from `knucklebones solve`. The baselines' table and
picture are drawn from their shipped runs.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import knucklebones_env as kb
from knucklebones_env.benchmark.baselines import STUDY, shipped_baselines
from knucklebones_env.benchmark.folder import MANIFEST, Folder
from knucklebones_env.benchmark.protocol import CURRENT, MODEL_FREE, PLANNING
from knucklebones_env.benchmark.results import Results
from knucklebones_env.evaluation.positions import suite
from knucklebones_env.files import write_bytes
from knucklebones_env.judges.find import SHIPPED, require_judge
from knucklebones_env.networks.export import Export
from knucklebones_env.reports.benchmark import benchmark_report
from knucklebones_env.reports.comparison import compare
from knucklebones_env.reports.scores import main_table
from knucklebones_env.yaml_input import to_yaml
from knucklebones_training.loading import stored_config

ROOT = Path(__file__).resolve().parent.parent
SEED = 0
GAMES = {"classic": 20_000, "lines": 1000, "open_hand": 400, "betting": 1000}
ANSWER_KEY = "answer key"  # in neither track: it was given the solved table
SCRIPTED = {"expectimax:2": PLANNING, "greedy": PLANNING, "random": MODEL_FREE}
CLASSIC_ONLY = {"perfect": ANSWER_KEY, "champion": ANSWER_KEY, "expectimax:3": PLANNING}
IN_THE_README = ("perfect", "champion", "selfplay", "mlp", "expectimax:3", "greedy", "random")
Rows = list[list[str]]
Wanted = Callable[[str, str], bool]  # whether to measure an agent under some rules


def rules_of(game: str) -> kb.Rules:
    return kb.Rules() if game == "classic" else kb.Rules(**{game: True})


def checkpoints(game: str) -> dict[str, Path]:
    """The checkpoints that play `game`, by the name that they play it under."""
    rules, found = rules_of(game), {}
    for folder in sorted(file.parent for file in ROOT.glob("checkpoints/*/policy.safetensors")):
        if Export.load(folder).rules == rules:
            is_judge = game != "classic" and folder.name == SHIPPED[rules]
            found["champion" if is_judge else folder.name.removesuffix(f"-{game}")] = folder
    return found


def bounds(found: dict, middle: str, digits: int) -> dict[str, float]:
    return {key: round(found[key], digits) for key in (middle, "low", "high")}


def measure(name: str, rules: kb.Rules, games: int) -> dict:
    require_judge(rules, exact=rules.classic)
    settings = {"rules": rules.options(), "games": games, "seed": SEED}
    against = "greedy" if rules.classic else "expectimax:2"
    gap, (match,) = kb.gap(name, **settings), kb.evaluate(name, against, **settings)["results"]
    agent = kb.load_opponent(name, **rules.options())
    source = {key: gap[key] for key in ("exact", "reference", "judge", "judge_error")}
    figures = {"agent_sha256": agent.fingerprint(), "rules": rules.options()}
    figures["gap"] = bounds(gap, "points", 3) | source
    if rules.classic:
        on_suite = suite().score(agent)
        figures["suite"] = {key: round(on_suite[key], 4) for key in ("regret", "best_moves")}
    figures["against"] = {against: bounds(match["adjusted"], "score", 4)}
    return figures | {"measured_with": {"games": games, "seed": SEED, "version": kb.__version__}}


def write_card(folder: Path, figures: dict) -> None:
    """And the checkpoint's config."""
    origin = Export.load(folder).origin
    config = stored_config(origin["config"])
    write_bytes(folder / "config.yaml", to_yaml(config.model_dump()).encode(), force=True)
    track = config.track or ANSWER_KEY
    card = {"seed": config.seed, "steps": origin["steps"], "track": track, **figures}
    write_bytes(folder / "card.json", json.dumps(card, indent=2).encode() + b"\n", force=True)


def cards(game: str, wanted: Wanted, games: int | None) -> dict[str, dict]:
    """By agent: every checkpoint's card, and the like for each other agent that is measured."""
    rules, games, found = rules_of(game), games or GAMES[game], {}
    for name, folder in checkpoints(game).items():
        if wanted(name, game):
            write_card(folder, measure(name, rules, games))
        if (folder / "card.json").exists():
            found[name] = json.loads((folder / "card.json").read_bytes())
    for name, track in (SCRIPTED | CLASSIC_ONLY if rules.classic else SCRIPTED).items():
        if wanted(name, game):
            found[name] = {"track": track, **measure(name, rules, games)}
    return found


def with_margin(found: dict, digits: int) -> str:
    middle, low, high, *_ = found.values()
    margin = (high - low) / 2
    return f"{middle:.{digits}f} ± {max(margin, (high > low) * 10**-digits):.{digits}f}"


def classic(kept: Rows, wanted: Wanted, games: int | None) -> Rows:
    rows = {name: row for row in kept if (name := row[0].strip("`")) in SCRIPTED | CLASSIC_ONLY}
    for name, card in cards("classic", wanted, games).items():
        rows[name] = [
            f"`{name}`",
            card["track"],
            with_margin(card["gap"], 3 if 0 < card["gap"]["points"] < 0.1 else 2),
            f"{card['suite']['best_moves']:.1%}",
            with_margin(card["against"]["greedy"], 3),
        ]
    head = ["Agent", "Track", "Gap, points", "Best moves", "Score against `greedy`"]
    return [head, *sorted(rows.values(), key=lambda row: float(row[2].split()[0]))]


def variations(kept: Rows, wanted: Wanted, games: int | None) -> Rows:
    titled, title = [], ""
    for first, *cells in kept:
        titled.append((title := first or title, cells[0].strip("`"), cells))
    table = [["Rules", "Agent", "Track", "Gap to the champion", "Score against `expectimax:2`"]]
    for game in list(GAMES)[1:]:
        title = game.replace("_", " ").capitalize()
        rows = {name: row for where, name, row in titled if where == title and name in SCRIPTED}
        for name, card in cards(game, wanted, games).items():
            gap = "0" if name == "champion" else with_margin(card["gap"], 1)
            score = with_margin(card["against"]["expectimax:2"], 3)
            rows[name] = [f"`{name}`", card["track"], gap, score]
        ranked = sorted(rows.values(), key=lambda row: float(row[2].split()[0]))
        table += [["" if place else title, *row] for place, row in enumerate(ranked)]
    return table


def study() -> Rows:
    comparison = compare(shipped_baselines(), baselines=["none"])
    report = benchmark_report(comparison)
    curves = (picture for picture in report.pictures if picture[0] == "curves")
    with tempfile.TemporaryDirectory() as folder:
        page = replace(report, pictures=curves).write(Path(folder))
        picture = page.with_name("report-curves.png").read_bytes()
    write_bytes(ROOT / "docs/images/baselines.png", picture, force=True)
    table = main_table(comparison)
    moves = table[0].index("moves")  # a row's name says if its budget is not the protocol's
    head, *rows = ([*row[:moves], *row[moves + 1 :]] for row in table)
    head = [f"`{c}`" if c in comparison["tasks"] else c[0].upper() + c[1:] for c in head]
    return [head, *([f"`{name}`", *cells] for name, *cells in rows)]


def install(path: Path) -> None:
    """Replace a baseline's shipped runs with those of `knucklebones benchmark ROW --out PATH`."""
    results = Results(folder := Folder.open(path))
    found = folder.budget, [(run["task"], run["seed"]) for run in results.finished]
    budget, seeds = STUDY.get(folder.method, (None, 0))
    if results.unscored or found != (budget, [(t, s) for t in CURRENT.suite for s in range(seeds)]):
        raise SystemExit(f"{path} is not a whole row. Run a baseline by its name, with no options.")
    for file in (path / MANIFEST, *(folder.file(*run) for run in found[1])):
        target = CURRENT.study / folder.method / file.relative_to(path)
        write_bytes(target, file.read_bytes(), force=True)


def page_with(name: str) -> tuple[Path, list[str]]:
    """The page that has a table, and its text before, in and after that."""
    marked = rf"(?s)(?<=<!-- {name} -->\n)(.*?)(?=<!-- /{name} -->)"
    for page in (*sorted(ROOT.glob("docs/*.md")), ROOT / "README.md"):
        if len(parts := re.split(marked, page.read_text("utf-8"), maxsplit=1)) == 3:
            return page, parts
    raise SystemExit(f"No page has the lines <!-- {name} --> and <!-- /{name} -->. Add them.")


def read_table(name: str) -> Rows:
    lines = page_with(name)[1][1].splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def write_table(name: str, table: Rows, words: int) -> None:
    """Its first `words` columns are not numbers."""
    lines = [f"| {' | '.join(row)} |\n" for row in table]
    lines.insert(1, "|" + "---|" * words + "--:|" * (len(table[0]) - words) + "\n")
    page, (before, _, after) = page_with(name)
    write_bytes(page, "".join([before, *lines, after]).encode(), force=True)
    print(*lines, sep="")


def draw_agents(wanted: Wanted, games: int | None = None) -> None:
    head, *rows = classic(read_table("classic"), wanted, games)
    write_table("classic", [head, *rows], 2)
    write_table("leaderboard", [head, *(r for r in rows if r[0].strip("`") in IN_THE_README)], 2)
    write_table("variations", variations(read_table("variations"), wanted, games), 3)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = {*SCRIPTED, *CLASSIC_ONLY, *(name for game in GAMES for name in checkpoints(game))}
    parser.add_argument("--agents", nargs="+", choices=sorted(names), default=names, metavar="NAME")
    parser.add_argument("--rules", nargs="+", choices=GAMES, default=GAMES)
    parser.add_argument("--games", type=int, help=f"in place of {GAMES}")
    parser.add_argument("--redraw", action="store_true", help="measure nothing")
    parser.add_argument("--install", type=Path, metavar="FOLDER", help="and measure nothing")
    given = parser.parse_args()
    if given.install:
        install(given.install)
    agents = () if given.redraw or given.install else given.agents
    draw_agents(lambda name, game: name in agents and game in given.rules, given.games)
    write_table("study", study(), 2)


if __name__ == "__main__":
    main()
