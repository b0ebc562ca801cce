"""Finds the folders of a report, and gives each method or setting a label of its own."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..benchmark.folder import MANIFEST, Folder
from ..errors import InputError
from ..files import folders_with, read_bytes
from ..runs import RUN_FILE, read_run

MAX_METHODS, MAX_RUNS = 20, 1000
SWEEP_FILE = "sweep.json"
UNFINISHED = ".unfinished"  # in a sweep's folder: SETTING/seed-N for each run that is not done


def find_folders(paths: Sequence[Path]) -> tuple[list[Folder], list[Path]]:
    """The benchmark folders and the training runs among `paths` and below them, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not (some := list(folders_with(path, RUN_FILE, MANIFEST))):
            raise InputError(
                f"There is no run in {path}. Give the --out folder of benchmark, train or sweep."
            )
        found |= {each.resolve(): each for each in some}
    methods = [each for each in found.values() if (each / MANIFEST).exists()]
    runs = [each for each in found.values() if each not in methods]
    for some, most, kind in ((methods, MAX_METHODS, "methods"), (runs, MAX_RUNS, "runs")):
        if len(some) > most:
            raise InputError(f"A report takes {most:,} {kind}, not {len(some):,}. Name fewer.")
    return list(map(Folder.open, methods)), runs


def chosen_keys(keys: Sequence[str], runs: Sequence[Path]) -> list[str]:
    """Those of `keys` that a user chose for `runs`. Others, such as batch sizes, follow them."""
    sweep, *others = {run.resolve().parent.parent / SWEEP_FILE for run in runs}
    with suppress(OSError, ValueError, LookupError, TypeError):  # they are not one sweep's
        if not others:
            axes = json.loads(read_bytes(sweep, limit=2**27))["settings"][-1]["values"]
            return [key for key in keys if key in axes or key.partition(".")[0] in axes]
    defaulted = [read_run(run).get("defaulted", ()) for run in runs]
    return [key for key in keys if not all(key in each for each in defaulted)]


def varied(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys whose values differ."""
    keys = {key: None for each in settings for key in each}
    return [key for key in keys if len({repr(each.get(key)) for each in settings}) > 1]


def labels(
    entries: Sequence[tuple[str, Mapping[str, Any], Path]], taken: Sequence[str]
) -> list[str]:
    """Each name, with the settings in which its namesakes differ, or failing that its folder."""
    found = []
    for name, settings, _ in entries:
        keys = varied([theirs for other, theirs, _ in entries if other == name])
        own = (f"{k.rpartition('.')[2]}={_short(settings[k])}" for k in keys if k in settings)
        found.append(" ".join([name, *own]).strip() or "defaults")
    return [
        label if [*found, *taken].count(label) == 1 else f"{label} in {path}"
        for label, (_, _, path) in zip(found, entries, strict=True)
    ]


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace(" ", "")
