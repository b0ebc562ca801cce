"""Groups training runs by setting, evaluates their final policies, and compares the settings.

A setting is a config apart from its seed, its hardware, and how it is evaluated and checkpointed.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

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
from ..runs import MetricsRow, flattened, read_metrics
from .folders import UNFINISHED, chosen_keys, labels, varied
from .seeds import Statistics, compare_settings

MAX_SHOWN = 8  # settings in the pictures; the tables list them all
OPPONENT = "greedy"
SCORE_COLUMN = f"score/{OPPONENT}"
_MAX_JUDGED_GAMES = 500  # for a run's gap or critic, which cost far more than a match
_MAX_LABEL_KEYS = 3
_SEED_SUFFIX = re.compile(r"(?<=\D)[-_ ,]*(seed)?[-_ =]*[0-9]+$")
_NOT_SETTINGS = ("seed", "threads", "device", "checkpoint_every", "evaluation")


@dataclass(frozen=True)
class TrainingRun:
    """A run folder, as it stood at its last checkpoint."""

    folder: Path
    seed: int
    steps: int
    finished: bool  # it reached total_steps, and so did its setting's other seeds in a sweep
    metrics: list[MetricsRow]

    def agent(self) -> Opponent:
        return Exported(str(self.folder), Export.load(self.folder))


@dataclass(frozen=True)
class Evaluation:
    """How a run's final policy, or a reference agent, does in the report's own games."""

    metrics: dict[str, float]  # under the names of metrics.csv's columns
    match: MatchSummary  # against OPPONENT
    gap: Gap | None  # if the rules have a judge
    suite: SuiteResult | None  # on the test positions, in the classic game with six faces
    critic: dict[str, CriticError]  # against the "optimal" values and its "own", where known


SeedResults = list[tuple[TrainingRun, Evaluation]]  # one setting's runs


class RunsComparison(NamedTuple):
    """All that a report on training runs shows."""

    conditions: str  # two sentences on the rules, the games and the seed
    notes: list[str]
    settings: dict[str, SeedResults]  # by label, best first
    references: dict[str, Evaluation]
    statistics: dict[str, Statistics]  # by column of metrics.csv. The first ranks the settings
    gap_name: str  # which says whether the gap is exact
    cross_table: dict[str, NDArray[np.float64]]  # each entrant's scores against all, in this order


def measure(
    folders: Sequence[Path], games: int, seed: int, progress: Callable[[float, float], None]
) -> RunsComparison:
    """Evaluate the runs in `folders`, which must share their rules, and rank their settings.

    The ranking is by the gap, or with no judge by the score against `OPPONENT`. Each match has
    `games` games. `progress` is called with the work done and the total.
    """
    rules, notes = Export.load(folders[0]).rules, list[str]()
    grouped = _group(folders, notes)
    solve_if_quick(rules)
    judge, done = find_judge(rules), 0
    settings: dict[str, SeedResults] = {label: [] for label in grouped}
    for label, runs in grouped.items():
        for run in runs:
            progress(done := done + 1, len(folders) + 2)
            # With the same dice, all seeds would share an error that their variance omits.
            evaluation = _evaluate(run.agent(), judge, games, seed + run.seed)
            last = run.metrics[-1] if run.metrics else {}
            if "exploitability" in last and last["steps"] == run.steps:
                evaluation.metrics["exploitability"] = last["exploitability"]
            settings[label].append((run, evaluation))

    statistics = _statistics(settings, ["gap" if judge else SCORE_COLUMN, "exploitability"])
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
    return RunsComparison(
        f"Rules: {rules}. Matches have {games:,} games, from seed {seed} plus the run's.",
        notes,
        {label: settings[label] for label in ranking},
        {name: _evaluate(agent, judge, games, seed) for name, agent in references.items()},
        statistics,
        gap_name(gap) if gap else "gap",
        dict(zip(entrants, _round_robin(list(entrants.values()), games, seed), strict=True)),
    )


def _group(folders: Sequence[Path], notes: list[str]) -> dict[str, list[TrainingRun]]:
    """Each setting's runs, by label. A seed counts once, since a repeat is no new evidence."""
    rules, by_setting = Export.load(folders[0]).rules, dict[str, dict[int, TrainingRun]]()
    for folder in folders:
        metrics, export = read_metrics(folder), Export.load(folder)
        if export.rules != rules:
            raise InputError(
                f"{folders[0]} plays the rules '{rules}' and {folder} plays '{export.rules}'. "
                "Make one report for each."
            )
        config, steps = export.origin.get("config", {}), export.origin.get("steps", 0)
        setting = {
            key: value
            for key, value in flattened(config).items()
            # An older run lacks the keys that a newer one leaves empty.
            if key.partition(".")[0] not in _NOT_SETTINGS and value not in (None, "", [], {})
        }
        parent = folder.resolve().parent
        awaited = (parent.parent / UNFINISHED / parent.name).exists()
        finished = steps >= config.get("total_steps", 0) and not awaited
        run = TrainingRun(folder, config.get("seed", 0), steps, finished, metrics)
        seeds = by_setting.setdefault(json.dumps(setting, sort_keys=True), {})
        if duplicate := seeds.get(run.seed):
            run, duplicate = (run, duplicate) if run.steps > duplicate.steps else (duplicate, run)
            notes.append(
                f"{duplicate.folder} is left out: it has the setting and seed of {run.folder}."
            )
        seeds[run.seed] = run
    groups = [list(seeds.values()) for seeds in by_setting.values()]
    return dict(zip(_labels(list(map(json.loads, by_setting)), groups), groups, strict=True))


def _labels(
    settings: Sequence[Mapping[str, object]], groups: Sequence[list[TrainingRun]]
) -> list[str]:
    """Each setting's label: the keys that differ, as overrides spell them.

    If there are none or too many, it is the name of the runs' folder, less any seed.
    """
    keys, entries = chosen_keys(varied(settings), [runs[0].folder for runs in groups]), []
    for setting, (first, *others) in zip(settings, groups, strict=True):
        folder = first.folder.resolve()
        if 0 < len(keys) <= _MAX_LABEL_KEYS:
            name = " ".join(f"{key}={_as_override(setting[key])}" for key in keys if key in setting)
        elif re.fullmatch("seed-[0-9]+", folder.name):
            name = folder.parent.name
        else:
            name = _SEED_SUFFIX.sub("", folder.name) if others else folder.name
        entries.append((name, setting, first.folder))
    return labels(entries, CARD_BASELINES)


def _as_override(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_override, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _evaluate(agent: Opponent, judge: Judge | None, games: int, seed: int) -> Evaluation:
    opponent = as_opponent(SHIPPED + OPPONENT, agent.rules)
    judged_games = min(games, _MAX_JUDGED_GAMES)
    match = play_match(agent, opponent, games=games, seed=seed).summary()
    metrics, gap, suite_result = {SCORE_COLUMN: match["score"]}, None, None
    if judge:
        gap = measure_gap(agent, judge, judged_games, seed)
        metrics["gap"] = gap["points"]
    if agent.rules == SUITE_RULES:
        suite_result = suite().score(agent)
        metrics["regret"] = 100 * float(selection().regrets(agent).mean(dtype=np.float64))
    critic = {}
    if agent.has_critic:
        result = measure_critic(agent, judge, judged_games, seed)
        errors = {"optimal": result["optimal"], "own": result["own"]}
        critic = {target: error for target, error in errors.items() if error}
    return Evaluation(metrics, match, gap, suite_result, critic)


def _statistics(settings: dict[str, SeedResults], columns: Sequence[str]) -> dict[str, Statistics]:
    """`compare_settings` for each column, over the settings in which every run has it."""
    incomplete = [label for label in settings if not all(r.finished for r, _ in settings[label])]
    errors = {
        label: fmean(each.gap["judge_error"] if each.gap else 0 for _, each in seeds)
        for label, seeds in settings.items()
    }
    by_column = {}
    for column in columns:
        samples = {
            label: [evaluation.metrics[column] for _, evaluation in seeds]
            for label, seeds in settings.items()
            if all(column in evaluation.metrics for _, evaluation in seeds)
        }
        if samples:
            by_column[column] = compare_settings(
                samples,
                lower_is_better=column != SCORE_COLUMN,
                incomplete=incomplete,
                errors=errors if column == "gap" else {},
            )
    return by_column


def _round_robin(entrants: Sequence[list[Opponent]], games: int, seed: int) -> NDArray[np.float64]:
    """[entrant, opponent]: the entrant's mean score, and NaN on the diagonal.

    An entrant is a setting's agents, one for each seed. They share each pairing's `games`.
    """
    scores = np.full((len(entrants), len(entrants)), np.nan)
    for a, b in combinations(range(len(entrants)), 2):
        ours, theirs = entrants[a], entrants[b]
        count = max(len(ours), len(theirs))
        n_games = 2 * -(-games // (2 * count))  # even, so that both sides start equally often
        matches = (
            play_match(ours[k % len(ours)], theirs[k % len(theirs)], games=n_games, seed=seed + k)
            for k in range(count)
        )
        scores[a, b] = fmean(match.scores.mean(dtype=np.float64) for match in matches)
        scores[b, a] = 1 - scores[a, b]
    return scores
