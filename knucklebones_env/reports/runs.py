"""Groups training runs by setting, and measures their last policies.

A setting is a config apart from its seed, and from keys that change only how a run is watched.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..agents.base import Opponent
from ..agents.exported import Exported
from ..agents.load import as_opponent
from ..errors import InputError
from ..evaluation.card import CARD_BASELINES
from ..evaluation.critic import measure_critic
from ..evaluation.gap import measure_gap
from ..evaluation.match import play_match
from ..evaluation.positions import SUITE_RULES, selection, suite
from ..files import SHIPPED
from ..judges.base import Judge
from ..judges.find import find_judge, how_to_get_one, solve_if_quick
from ..networks.export import Export
from ..results import CriticError, Gap, MatchSummary, SuiteResult, gap_name
from ..runs import flattened, read_metrics
from .folders import UNFINISHED, chosen_keys, labels, varied
from .seeds import Statistics, compare_settings

MAX_SHOWN = 8  # settings in the pictures; the tables list them all
RIVAL = "greedy"
SCORE = f"score/{RIVAL}"
_JUDGED_GAMES = 500  # the most for a run's gap or critic, which cost far more than a match
_MOST_KEYS = 3  # in a label
_SEED_SUFFIX = re.compile(r"(?<=\D)[-_ ,]*(seed)?[-_ =]*[0-9]+$")
_NOT_SETTINGS = ("seed", "threads", "device", "checkpoint_every", "evaluation")


@dataclass(frozen=True)
class Run:
    folder: Path
    seed: int
    steps: int
    finished: bool  # it reached total_steps, and so did its setting's other seeds in a sweep
    metrics: list[dict[str, float]]

    def agent(self) -> Opponent:
        return Exported(str(self.folder), Export.load(self.folder))


@dataclass(frozen=True)
class Measures:
    """Of a run's last policy, or of a reference agent."""

    levels: dict[str, float]  # under the names of metrics.csv's columns
    match: MatchSummary  # against RIVAL
    gap: Gap | None
    suite: SuiteResult | None
    critic: dict[str, CriticError]  # against the "optimal" values and its "own", where known


Seeds = list[tuple[Run, Measures]]


class Measured(NamedTuple):
    conditions: str
    notes: list[str]
    settings: dict[str, Seeds]  # by label, best first
    references: dict[str, Measures]
    statistics: dict[str, Statistics]  # by column of metrics.csv. The first ranks the settings
    gap_name: str
    cross_table: dict[str, NDArray[np.float64]]  # each entrant's scores against all, in this order


def measure(
    folders: Sequence[Path], games: int, seed: int, progress: Callable[[float, float], None]
) -> Measured:
    rules, notes = Export.load(folders[0]).rules, list[str]()
    grouped = _group(folders, notes)
    solve_if_quick(rules)
    judge, done = find_judge(rules), 0
    settings: dict[str, Seeds] = {label: [] for label in grouped}
    for label, runs in grouped.items():
        for run in runs:
            progress(done := done + 1, len(folders) + 2)
            # On shared dice, the seeds would share an error that their spread does not show.
            measures = _measure(run.agent(), judge, games, seed + run.seed)
            last = run.metrics[-1] if run.metrics else {}
            if "exploitability" in last and last["steps"] == run.steps:
                measures.levels["exploitability"] = last["exploitability"]
            settings[label].append((run, measures))

    statistics = _statistics(settings, ["gap" if judge else SCORE, "exploitability"])
    ranking = [each["setting"] for each in next(iter(statistics.values()))["settings"]]
    references = {name: as_opponent(SHIPPED + name, rules) for name in CARD_BASELINES}
    entrants = {label: [run.agent() for run in grouped[label]] for label in ranking[:MAX_SHOWN]}
    entrants |= {name: [agent] for name, agent in references.items()}

    if not judge:
        notes.append(f"The gap needs a judge. {how_to_get_one(rules)}")
    elif not judge.exact:
        notes.append(f"Estimates are by the judge {judge.name}. Intervals include its error.")
    if len(settings) > MAX_SHOWN:
        notes.append(f"The pictures show the best {MAX_SHOWN} settings.")
    gap = settings[ranking[0]][0][1].gap
    return Measured(
        f"Rules: {rules}. Matches have {games:,} games, from seed {seed} plus the run's.",
        notes,
        {label: settings[label] for label in ranking},
        {name: _measure(agent, judge, games, seed) for name, agent in references.items()},
        statistics,
        gap_name(gap) if gap else "gap",
        dict(zip(entrants, _round_robin(list(entrants.values()), games, seed), strict=True)),
    )


def _group(folders: Sequence[Path], notes: list[str]) -> dict[str, list[Run]]:
    """Each setting's runs, by label. A seed counts once, since a repeat is no new evidence."""
    rules, by_setting = Export.load(folders[0]).rules, dict[str, dict[int, Run]]()
    for folder in folders:
        metrics, export = read_metrics(folder), Export.load(folder)
        if export.rules != rules:
            raise InputError(
                f"{folders[0]} plays the rules '{rules}' and {folder} plays '{export.rules}'. "
                "Make one report for each."
            )
        config, steps = flattened(export.origin.get("config", {})), export.origin.get("steps", 0)
        setting = {
            key: value
            for key, value in config.items()
            # An older run lacks the keys that a newer one leaves empty.
            if key.partition(".")[0] not in _NOT_SETTINGS and value not in (None, "", [], {})
        }
        parent = folder.resolve().parent
        awaited = (parent.parent / UNFINISHED / parent.name).exists()
        finished = steps >= config.get("total_steps", 0) and not awaited
        run = Run(folder, config.get("seed", 0), steps, finished, metrics)
        seeds = by_setting.setdefault(json.dumps(setting, sort_keys=True), {})
        if twin := seeds.get(run.seed):
            run, twin = (run, twin) if run.steps > twin.steps else (twin, run)
            notes.append(f"{twin.folder} is left out: it has the setting and seed of {run.folder}.")
        seeds[run.seed] = run
    groups = [list(seeds.values()) for seeds in by_setting.values()]
    return dict(zip(_labels(list(map(json.loads, by_setting)), groups), groups, strict=True))


def _labels(settings: Sequence[Mapping[str, Any]], groups: Sequence[list[Run]]) -> list[str]:
    """The keys that differ, as overrides spell them. If those are many, the folders' names."""
    keys, entries = chosen_keys(varied(settings), [runs[0].folder for runs in groups]), []
    for setting, (first, *others) in zip(settings, groups, strict=True):
        folder = first.folder.resolve()
        if 0 < len(keys) <= _MOST_KEYS:
            name = " ".join(f"{key}={_spelled(setting[key])}" for key in keys if key in setting)
        elif re.fullmatch("seed-[0-9]+", folder.name):
            name = folder.parent.name
        else:
            name = _SEED_SUFFIX.sub("", folder.name) if others else folder.name
        entries.append((name, setting, first.folder))
    return labels(entries, CARD_BASELINES)


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _measure(agent: Opponent, judge: Judge | None, games: int, seed: int) -> Measures:
    rival, judged = as_opponent(SHIPPED + RIVAL, agent.rules), min(games, _JUDGED_GAMES)
    match = play_match(agent, rival, games=games, seed=seed).summary()
    levels, gap, positions = {SCORE: match["score"]}, None, None
    if judge:
        gap = measure_gap(agent, judge, judged, seed)
        levels["gap"] = gap["points"]
    if agent.rules == SUITE_RULES:
        positions = suite().score(agent)
        levels["regret"] = 100 * float(selection().regrets(agent).mean(dtype=np.float64))
    critic = {}
    if agent.has_critic:
        found = measure_critic(agent, judge, judged, seed)
        errors = {"optimal": found["optimal"], "own": found["own"]}
        critic = {truth: error for truth, error in errors.items() if error}
    return Measures(levels, match, gap, positions, critic)


def _statistics(settings: dict[str, Seeds], columns: Sequence[str]) -> dict[str, Statistics]:
    """For each column, over the settings in which every run has it."""
    incomplete = [label for label in settings if not all(r.finished for r, _ in settings[label])]
    errors = {
        label: fmean(measures.gap["judge_error"] if measures.gap else 0 for _, measures in seeds)
        for label, seeds in settings.items()
    }
    found = {}
    for column in columns:
        figures = {
            label: [measures.levels[column] for _, measures in seeds]
            for label, seeds in settings.items()
            if all(column in measures.levels for _, measures in seeds)
        }
        if figures:
            found[column] = compare_settings(
                figures,
                lower_is_better=column != SCORE,
                incomplete=incomplete,
                errors=errors if column == "gap" else {},
            )
    return found


def _round_robin(entrants: Sequence[list[Opponent]], games: int, seed: int) -> NDArray[np.float64]:
    """[entrant, rival]: mean scores. Each pairing's games are divided among its seeds."""
    scores = np.full((len(entrants), len(entrants)), np.nan)
    for a, b in combinations(range(len(entrants)), 2):
        ours, theirs = entrants[a], entrants[b]
        count = max(len(ours), len(theirs))
        each = 2 * -(-games // (2 * count))  # even, so that both sides start equally often
        matches = (
            play_match(ours[k % len(ours)], theirs[k % len(theirs)], games=each, seed=seed + k)
            for k in range(count)
        )
        scores[a, b] = fmean(match.scores.mean(dtype=np.float64) for match in matches)
        scores[b, a] = 1 - scores[a, b]
    return scores
