"""Gathers what a report shows: runs grouped across seeds, and how they compare with baselines."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.base import Opponent
from ..agents.exported import Exported
from ..agents.load import as_opponent
from ..errors import InputError
from ..evaluation.card import PROTOCOL_BASELINES, versions
from ..evaluation.critic import measure_critic
from ..evaluation.gap import measure_gap
from ..evaluation.match import play_match
from ..evaluation.positions import SUITE_RULES, selection, suite
from ..evaluation.ratings import tournament
from ..game.options import Rules
from ..judges.find import find_judge, how_to_get_one
from ..networks.export import Export
from ..runs import RUN_FILE, flattened, read_metrics

MAX_RUNS = 1000
MAX_SHOWN = 8  # settings in the pictures; the table lists them all
_RIVAL = "greedy"
_JUDGED_GAMES = 500  # the most for a run's gap or critic, which cost far more than a match
_SEED_SUFFIX = re.compile(r"[-_ ,]*(seed)?[-_ =]*[0-9]+$")
_NOT_SETTINGS = ("seed", "threads", "device", "checkpoint_every", "evaluation.")


def find_runs(paths: Sequence[Path]) -> list[Path]:
    """The run folders among `paths` and below them, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        runs = list(_runs_below(path))
        if not runs:
            raise InputError(f"There is no run in {path}. Give the --out folder of train or sweep.")
        found |= {run.resolve(): run for run in runs}
    if len(found) > MAX_RUNS:
        raise InputError(f"A report takes up to {MAX_RUNS:,} runs, not {len(found):,}. Name fewer.")
    return list(found.values())


def _runs_below(path: Path) -> Iterator[Path]:
    for folder, below, files in os.walk(path):
        below[:] = [] if RUN_FILE in files else sorted(b for b in below if not b.startswith("."))
        if RUN_FILE in files:
            yield Path(folder)


def study(
    paths: Sequence[Path],
    *,
    games: int,
    seed: int,
    progress: Callable[[float, float], None] = lambda *_: None,
) -> dict[str, Any]:
    """Plain data for `views.report`. A setting is a config apart from its seed."""
    folders = find_runs(paths)
    rules = Export.load(folders[0]).rules
    rival, judge = as_opponent(_RIVAL, rules), find_judge(rules)
    has_suite, judged = rules == SUITE_RULES, min(games, _JUDGED_GAMES)

    def measured(agent: Opponent) -> dict[str, Any]:
        found: dict[str, Any] = dict.fromkeys(("suite", "selection", "gap", "critic"))
        found["match"] = play_match(agent, rival, games=games, seed=seed).summary()
        if has_suite:
            found["suite"], found["selection"] = suite().score(agent), selection().score(agent)
        elif judge:
            found["gap"] = measure_gap(agent, judge, judged, seed)
        if agent.has_critic:
            found["critic"] = measure_critic(agent, judge, judged, seed)
        return found

    by_setting: dict[str, list[dict[str, Any]]] = {}
    for done, folder in enumerate(folders):
        progress(done, len(folders) + 2)
        metrics, export = read_metrics(folder), Export.load(folder)
        _check_rules(folders[0], rules, folder, export.rules)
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

    labels = _labels(by_setting)
    settings: list[dict[str, Any]] = [
        {"label": labels[key], "runs": runs} for key, runs in by_setting.items()
    ]
    settings.sort(key=_standing)
    baselines = [as_opponent(name, rules) for name in PROTOCOL_BASELINES]
    progress(len(folders), len(folders) + 2)
    lines = [{"label": agent.name, **measured(agent)} for agent in baselines]
    progress(len(folders) + 1, len(folders) + 2)
    entrants = [
        Exported(setting["label"], Export.load(setting["runs"][0]["folder"]))
        for setting in settings[:MAX_SHOWN]
    ]
    return {
        "rules": str(rules),
        "rival": _RIVAL,
        "games": games,
        "seed": seed,
        "versions": versions(),
        "notes": [] if judge else [f"The gap needs a judge. {how_to_get_one(rules)}"],
        "settings": settings,
        "shown": settings[:MAX_SHOWN],
        "baselines": lines,
        "tournament": tournament([*entrants, *baselines], games=games, seed=seed),
    }


def _check_rules(first: Path, rules: Rules, folder: Path, other: Rules) -> None:
    if other != rules:
        raise InputError(
            f"{first} plays the rules '{rules}' and {folder} plays '{other}'. "
            "Make one report for each."
        )


def _standing(setting: dict[str, Any]) -> float:
    """Lower is better. The test suite is reported, and so has no say in what is shown."""

    def figure(run: dict[str, Any]) -> Any:
        if run["selection"]:
            return run["selection"]["regret"]
        return run["gap"]["points"] if run["gap"] else -run["match"]["score"]

    return float(np.mean([figure(run) for run in setting["runs"]]))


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
