"""Groups training runs across seeds, and measures their last policies."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ..agents.base import Opponent
from ..agents.exported import Exported
from ..agents.load import as_opponent
from ..errors import InputError
from ..evaluation.card import CARD_BASELINES
from ..evaluation.critic import measure_critic
from ..evaluation.gap import measure_gap
from ..evaluation.match import play_match
from ..evaluation.positions import SUITE_RULES, selection, suite
from ..evaluation.ratings import tournament
from ..judges.find import find_judge, how_to_get_one
from ..networks.export import Export
from ..runs import flattened, read_metrics
from .folders import labels, varied

MAX_SHOWN = 8  # settings in the pictures; the table lists them all
RIVAL = "greedy"
_JUDGED_GAMES = 500  # the most for a run's gap or critic, which cost far more than a match
_SEED_SUFFIX = re.compile(r"(?<=\D)[-_ ,]*(seed)?[-_ =]*[0-9]+$")
_NOT_SETTINGS = ("seed", "threads", "device", "checkpoint_every", "evaluation.")
Entry = tuple[str, list[dict[str, Any]]]  # a label, and the measurements of each run under it


class Measured(NamedTuple):
    conditions: str
    notes: list[str]
    settings: list[Entry]  # best first. A setting is a config apart from its seed
    references: list[Entry]
    tournament: dict[str, Any]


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
            found["suite"] = suite().score(agent)
            levels["regret"] = selection().score(agent)["regret"]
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
        # An older run lacks the keys that a newer one leaves empty.
        filled = {key: value for key, value in config.items() if value not in (None, "", [], {})}
        setting = {key: value for key, value in filled.items() if not key.startswith(_NOT_SETTINGS)}
        run = {"folder": folder, "seed": config.get("seed"), "steps": export.origin.get("steps")}
        run |= {"metrics": metrics, **measured(Exported(str(folder), export))}
        by_setting.setdefault(json.dumps(setting, sort_keys=True), []).append(run)

    progress(len(folders), len(folders) + 1)
    settings = sorted(zip(_labels(by_setting), by_setting.values(), strict=True), key=_standing)
    references = [as_opponent(name, rules) for name in CARD_BASELINES]
    entrants = [Exported(name, Export.load(r[0]["folder"])) for name, r in settings[:MAX_SHOWN]]
    notes = [] if judge else [f"The gap needs a judge. {how_to_get_one(rules)}"]
    if judge and not judge.exact:
        notes.append(f"Estimates are by the judge {judge.name}.")
    if len(settings) > MAX_SHOWN:
        notes.append(f"The pictures show the best {MAX_SHOWN} settings.")
    if not has_suite:
        notes.append("Regret needs the test positions, which the six-face classic game alone has.")
    return Measured(
        f"Rules: {rules}. Matches have {games:,} games, from seed {seed}.",
        notes,
        settings,
        [(agent.name, [measured(agent)]) for agent in references],
        tournament([*entrants, *references], games=games, seed=seed),
    )


def _standing(setting: Entry) -> float:
    """Lower is better. The test positions are reported, and so have no say in what is shown."""
    levels = [run["levels"] for run in setting[1]]
    return fmean(each.get("regret", each.get("gap", -each[f"score/{RIVAL}"])) for each in levels)


def _labels(by_setting: dict[str, list[dict[str, Any]]]) -> list[str]:
    """The keys that differ, if they are few and there are seeds. Otherwise the folders' names."""
    settings, groups = list(map(json.loads, by_setting)), list(by_setting.values())
    by_keys = 0 < len(varied(settings)) <= 3 and any(len(runs) > 1 for runs in groups)
    entries = []
    for setting, (first, *others) in zip(settings, groups, strict=True):
        name = "" if by_keys else first["folder"].resolve().name
        entries.append((_SEED_SUFFIX.sub("", name) if others else name, setting, first["folder"]))
    return labels(entries, CARD_BASELINES)
