"""Finds the folders of a report, and gives each method or setting a label of its own."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..benchmark.folder import MANIFEST, Folder
from ..errors import InputError
from ..files import folders_with, read_bytes
from ..runs import RUN_FILE, read_run

MAX_METHODS, MAX_RUNS = 20, 1000
SWEEP_FILE = "sweep.json"
UNFINISHED = ".unfinished"  # in a sweep's folder: SETTING/seed-N for each run that is not done


def find_folders(paths: Sequence[Path]) -> tuple[list[Folder], list[Path]]:
    """The benchmark folders and the training runs among `paths` and below them, each once."""
    by_real_path: dict[Path, Path] = {}
    for path in paths:
        if not (folders := list(folders_with(path, RUN_FILE, MANIFEST))):
            raise InputError(
                f"There is no run in {path}. Give the --out folder of benchmark, train or sweep."
            )
        by_real_path |= {each.resolve(): each for each in folders}
    methods = [each for each in by_real_path.values() if (each / MANIFEST).exists()]
    runs = [each for each in by_real_path.values() if each not in methods]
    for folders, limit, kind in ((methods, MAX_METHODS, "methods"), (runs, MAX_RUNS, "runs")):
        if len(folders) > limit:
            raise InputError(f"A report takes {limit:,} {kind}, not {len(folders):,}. Name fewer.")
    return list(map(Folder.open, methods)), runs


def chosen_keys(keys: Sequence[str], runs: Sequence[Path]) -> list[str]:
    """Those of the config `keys` that the user chose for `runs`, and so that labels should show.

    In one sweep they are its axes. Otherwise they are those that some run did not leave to its
    default. The rest, such as batch sizes, differ only as a consequence.
    """
    sweep, *others = {run.resolve().parent.parent / SWEEP_FILE for run in runs}
    with suppress(OSError, ValueError, LookupError, TypeError):  # they are not one sweep's
        if not others:
            axes = json.loads(read_bytes(sweep, limit=2**27))["settings"][-1]["values"]
            return [key for key in keys if key in axes or key.partition(".")[0] in axes]
    defaulted = [read_run(run).get("defaulted", ()) for run in runs]
    return [key for key in keys if not all(key in each for each in defaulted)]


def varied(settings: Sequence[Mapping[str, object]]) -> list[str]:
    """The keys whose values are not the same in all of `settings`."""
    keys = {key: None for each in settings for key in each}
    return [key for key in keys if len({repr(each.get(key)) for each in settings}) > 1]


def labels(
    entries: Sequence[tuple[str, Mapping[str, object], Path]], taken: Sequence[str]
) -> list[str]:
    """A unique label for each (name, settings, folder), which is none of those `taken`.

    It is the name, with the settings in which entries of that name differ. If that is not enough,
    the folder is added.
    """
    candidates = []
    for name, settings, _ in entries:
        keys = varied([theirs for other, theirs, _ in entries if other == name])
        differences = (
            f"{k.rpartition('.')[2]}={_short(settings[k])}" for k in keys if k in settings
        )
        candidates.append(" ".join([name, *differences]).strip() or "defaults")
    return [
        label if [*candidates, *taken].count(label) == 1 else f"{label} in {path}"
        for label, (_, _, path) in zip(candidates, entries, strict=True)
    ]


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace(" ", "")
