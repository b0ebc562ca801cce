"""Finds run folders, groups training runs across seeds, and measures their last policies."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ..agents.base import Opponent
from ..agents.exported import Exported
from ..agents.load import as_opponent
from ..benchmark.folder import MANIFEST, Folder
from ..errors import InputError
from ..evaluation.card import PROTOCOL_BASELINES
from ..evaluation.critic import measure_critic
from ..evaluation.gap import measure_gap
from ..evaluation.match import play_match
from ..evaluation.positions import SUITE_RULES, selection, suite
from ..evaluation.ratings import tournament
from ..judges.find import find_judge, how_to_get_one
from ..networks.export import Export
from ..runs import RUN_FILE, flattened, read_metrics

MAX_RUNS = 1000
MAX_SHOWN = 8  # settings in the pictures; the table lists them all
RIVAL = "greedy"
_JUDGED_GAMES = 500  # the most for a run's gap or critic, which cost far more than a match
_SEED_SUFFIX = re.compile(r"[-_ ,]*(seed)?[-_ =]*[0-9]+$")
_NOT_SETTINGS = ("seed", "threads", "device", "checkpoint_every", "evaluation.")
Entry = tuple[str, list[dict[str, Any]]]  # a label, and the measurements of each run under it


class Measured(NamedTuple):
    conditions: str
    notes: list[str]
    settings: list[Entry]  # best first. A setting is a config apart from its seed
    shown: list[Entry]
    references: list[Entry]
    tournament: dict[str, Any]


def find_folders(paths: Sequence[Path]) -> tuple[list[Folder], list[Path]]:
    """The benchmark folders and the training runs among `paths` and below them, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not (some := list(_below(path))):
            raise InputError(
                f"There is no run in {path}. Give the --out folder of benchmark, train or sweep."
            )
        found |= {each.resolve(): each for each in some}
    runs = [each for each in found.values() if not (each / MANIFEST).exists()]
    if len(runs) > MAX_RUNS:
        raise InputError(f"A report takes up to {MAX_RUNS:,} runs, not {len(runs):,}. Name fewer.")
    return [Folder.open(each) for each in found.values() if each not in runs], runs


def _below(path: Path) -> Iterator[Path]:
    for folder, below, files in os.walk(path):
        ours = RUN_FILE in files or MANIFEST in files
        below[:] = [] if ours else sorted(name for name in below if not name.startswith("."))
        if ours:
            yield Path(folder)


def measure(
    folders: Sequence[Path], games: int, seed: int, progress: Callable[[float, float], None]
) -> Measured:
    rules = Export.load(folders[0]).rules
    rival, judge = as_opponent(RIVAL, rules), find_judge(rules)
    has_suite, judged = rules == SUITE_RULES, min(games, _JUDGED_GAMES)

    def measured(agent: Opponent) -> dict[str, Any]:
        match = play_match(agent, rival, games=games, seed=seed).summary()
        levels = {f"score/{RIVAL}": match["score"]}  # as a run logs them
        found: dict[str, Any] = {"match": match, "levels": levels, "suite": None, "gap": None}
        if has_suite:
            found["suite"], levels["regret"] = (
                suite().score(agent),
                selection().score(agent)["regret"],
            )
        elif judge:
            found["gap"] = measure_gap(agent, judge, judged, seed)
            levels["gap"] = found["gap"]["points"]
        found["critic"] = measure_critic(agent, judge, judged, seed) if agent.has_critic else {}
        return found

    by_setting: dict[str, list[dict[str, Any]]] = {}
    for done, folder in enumerate(folders):
        progress(done, len(folders) + 1)
        metrics, export = read_metrics(folder), Export.load(folder)
        if export.rules != rules:
            raise InputError(
                f"{folders[0]} plays the rules '{rules}' and {folder} plays '{export.rules}'. "
                "Make one report for each."
            )
        config = flattened(export.origin.get("config", {}))
        setting = {
            key: value
            for key, value in config.items()
            # An older run lacks the keys that a newer one leaves empty.
            if not key.startswith(_NOT_SETTINGS) and value not in (None, "", [], {})
        }
        run = {"folder": folder, "seed": config.get("seed"), "steps": export.origin.get("steps")}
        run |= {"metrics": metrics, **measured(Exported(str(folder), export))}
        by_setting.setdefault(json.dumps(setting, sort_keys=True), []).append(run)

    progress(len(folders), len(folders) + 1)
    labels = _labels(by_setting)
    settings = sorted(((labels[key], runs) for key, runs in by_setting.items()), key=_standing)
    shown, references = settings[:MAX_SHOWN], [as_opponent(n, rules) for n in PROTOCOL_BASELINES]
    entrants = [Exported(label, Export.load(runs[0]["folder"])) for label, runs in shown]
    notes = [] if judge else [f"The gap needs a judge. {how_to_get_one(rules)}"]
    if judge and not judge.exact:
        notes.append(f"Estimates are by the judge {judge.name}.")
    if len(shown) < len(settings):
        notes.append(f"The pictures show the best {len(shown)} settings.")
    if not has_suite:
        notes.append("Regret needs the test positions, which the six-face classic game alone has.")
    return Measured(
        f"Rules: {rules}. Matches have {games:,} games, from seed {seed}.",
        notes,
        settings,
        shown,
        [(agent.name, [measured(agent)]) for agent in references],
        tournament([*entrants, *references], games=games, seed=seed),
    )


def _standing(setting: Entry) -> float:
    """Lower is better. The test positions are reported, and so have no say in what is shown."""
    levels = [run["levels"] for run in setting[1]]
    return fmean(each.get("regret", each.get("gap", -each[f"score/{RIVAL}"])) for each in levels)


def _labels(by_setting: dict[str, list[dict[str, Any]]]) -> dict[str, str]:
    """The keys that differ if they are few, and otherwise the folders' names."""
    settings = {key: json.loads(key) for key in by_setting}
    keys = sorted({name for setting in settings.values() for name in setting})
    varied = [k for k in keys if len({repr(s.get(k)) for s in settings.values()}) > 1]
    labels = {}
    for key, runs in by_setting.items():
        name = runs[0]["folder"].resolve().name
        labels[key] = _SEED_SUFFIX.sub("", name) if len(runs) > 1 and not name.isdigit() else name
    named = all(len(runs) == 1 for runs in by_setting.values()) or len(varied) > 3
    if varied and not (named and len(set(labels.values())) == len(labels)):
        labels = {
            key: " ".join(f"{k.rpartition('.')[2]}={_short(setting.get(k))}" for k in varied)
            for key, setting in settings.items()
        }
    return labels


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value).replace(" ", "")
