"""Reads the folder that `knucklebones train` writes. docs/formats.md lists its files.

Reading needs no torch, so runs can be evaluated and plotted anywhere.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NotRequired, TypedDict, cast

from .errors import InputError, brief, suggest
from .files import read_text, read_versioned
from .networks.export import POLICY_FILE, policy_file

RUN_FORMAT = 1
RUN_FILE = "run.json"
CONFIG_FILE = "config.yaml"
METRICS_FILE = "metrics.csv"
BEST_FILE = "best.safetensors"

# One row of metrics.csv, by column: `read_metrics` lists them. It cannot be a TypedDict, since the
# learner and the opponents name some of its keys.
MetricsRow = dict[str, float]


class RunInfo(TypedDict):
    """What run.json holds. Runs from before 0.3 lack the last two keys."""

    format: int
    versions: dict[str, str]  # of the packages that began the run
    platform: str
    torch_threads: NotRequired[int]  # some learners' weights depend on it
    defaulted: NotRequired[list[str]]  # the dotted config keys that took their defaults


def read_run(folder: Path) -> RunInfo:
    """The contents of run.json. Refuses a folder that is no run, or has a newer format."""
    file = folder / RUN_FILE
    if not file.is_file():
        raise InputError(f"{folder} is not a run: it has no {RUN_FILE}. Give train's --out folder.")
    damaged = InputError(f"{file} is damaged. Copy it again from the original run.")
    return cast(RunInfo, read_versioned(file, RUN_FORMAT, damaged, limit=2**20))


def checkpoint_path(folder: Path, steps: int) -> Path:
    return folder / "checkpoints" / f"step-{steps:012d}.safetensors"


def checkpoints(folder: Path) -> dict[int, Path]:
    """The run's checkpoints by their steps, oldest first. Each is an export."""
    files = (folder / "checkpoints").glob("step-*.safetensors")
    named = ((re.fullmatch("step-([0-9]+)", file.stem), file) for file in files)
    return dict(sorted((int(match[1]), file) for match, file in named if match))


def belongs_to_a_run(file: Path) -> bool:
    """Whether `file` is a policy or checkpoint that training wrote."""
    file = file.resolve()
    if file.name in (POLICY_FILE, BEST_FILE):
        return (file.parent / RUN_FILE).exists()
    return file in checkpoints(file.parent.parent).values()


def chosen_policy(run: Path, checkpoint: str | None) -> Path:
    """The file of a run's `latest` or `best` policy, or of its checkpoint at a number of steps."""
    name = (checkpoint or "latest").strip().lower()
    if name == "latest":
        return policy_file(run)
    read_run(run)
    known = {"best": run / BEST_FILE} | {str(n): file for n, file in checkpoints(run).items()}
    name = name.replace("_", "").replace(",", "")
    if name not in known:
        raise InputError(
            f"{run} has no checkpoint {brief(checkpoint)}. {suggest(name, ['latest', *known])}"
        )
    return known[name]


def read_metrics(folder: Path) -> list[MetricsRow]:
    """A row for each of the run's evaluations, oldest first. Empty cells are left out.

        steps, seconds            the learner's moves and the time, so far. Every row has `steps`
        score/OPPONENT            the policy's mean result against each opponent, from 0 to 1
        gap, gap_low, gap_high    in points, with its 95% interval, if the rules have a judge
        judge_exact, judge_error  1 if that judge is a table. Otherwise 0, and its error in points
        critic_error              in points, if there is a judge and the policy has a critic
        regret, best_moves        on fixed positions, in the classic game with six faces
        exploitability            in points, if the config asks for it

    Any other column is one of the learner's own statistics, such as `value_loss`.
    """
    read_run(folder)
    file = folder / METRICS_FILE
    if not file.is_file():
        raise InputError(f"{folder} has no {METRICS_FILE} yet. Wait for its first evaluation.")
    lines = read_text(file, limit=2**26).splitlines()
    # A spreadsheet in much of Europe saves it with semicolons and decimal commas.
    delimiter = ";" if lines and ";" in lines[0] and "," not in lines[0] else ","
    reader, rows = csv.DictReader(lines, delimiter=delimiter), []
    try:
        for row in reader:
            if values := {k: float(v.replace(",", ".")) for k, v in row.items() if k and v}:
                rows.append(values | {"steps": values["steps"]})
    except (ValueError, KeyError, csv.Error):
        raise InputError(
            f"{file}, line {reader.line_num}: this is not a row of numbers with a steps column. "
            "Run train with --resume to write the file again."
        ) from None
    return rows


def flattened(values: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Nested dicts as one dict with dotted keys, such as `ppo.epochs`."""
    flat: dict[str, object] = {}
    for key, value in values.items():
        dotted = prefix + key
        flat |= flattened(value, f"{dotted}.") if isinstance(value, dict) else {dotted: value}
    return flat
