"""Where a config's keys come from: a file, found by its path or its name, and overrides.

Every value is read as text here. Only its key tells whether 007 is a number or a folder's name.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_origin

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.files import PathLike, shipped, shipped_name
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.export import POLICY_FILE
from knucklebones_env.runs import CONFIG_FILE, RUN_FILE
from knucklebones_env.yaml_input import Document, parse_yaml, read_yaml

from ..config import keys
from .own_code import OwnCode

Overrides = Sequence[str] | Mapping[str, object]


class ShippedLayer(Document):
    """A config that we wrote, so that an agent's name in it is never meant as a path."""


class StoredLayer(ShippedLayer):
    """A resolved config that some version of the package stored."""


class DefaultsLayer(ShippedLayer):
    """The defaults that a stored config took, for the keys that the user never gave."""


def find_config(name: PathLike, kind: str = "config", folder: str = "configs") -> Path:
    """The YAML file that `name` means: a path, a run folder's config, or a shipped name.

    `folder` holds the shipped files, and `kind` is what messages call one.
    """
    known = _shipped_files(folder)
    if word := shipped_name(name, kind, lambda word: _normalised(word) in known):
        return known[_normalised(word)]
    path = Path(os.path.expanduser(name))
    if os.path.isdir(path):
        path /= CONFIG_FILE
    if os.path.exists(path):
        return path
    # The manual's paths, such as configs/selfplay.yaml, work outside a clone too.
    word = os.fspath(name).replace(os.sep, "/").removeprefix(f"{folder}/")
    word = _normalised(word).removesuffix(".yaml").removesuffix(".yml")
    if word in known:
        return known[word]
    names = dict.fromkeys(file.stem for file in known.values())
    raise InputError(
        f"{os.fspath(name)[:300]!r} is neither a {kind} file nor the name of a shipped {kind}. "
        f"{suggest(word, names)}"
    )


def _shipped_files(folder: str) -> dict[str, Path]:
    """By `NAME` and by `FOLDER/NAME`. Of two with one name, a baseline gives way."""
    root, known = shipped(folder), dict[str, Path]()
    below = (file for file in root.glob("*/*.yaml") if file.parent.name != "sweeps")
    for file in [*sorted(root.glob("*.yaml")), *sorted(below, key=_baselines_last)]:
        for word in (file.stem, file.relative_to(root).with_suffix("").as_posix()):
            known[_normalised(word)] = known.get(_normalised(word), file)
    return known


def _baselines_last(file: Path) -> tuple[bool, Path]:
    return file.parent.name == "baselines", file


def _normalised(word: str) -> str:
    return word.lower().replace("_", "-")


def read_config(name: PathLike) -> Document:
    """The config `name` as a layer for `resolve`, whose class says who wrote the file."""
    file = find_config(name)
    document = read_yaml(file, typed=False)
    if document.data is None:
        raise InputError(
            f"{document.source} is empty. Write `key: value` lines in it, such as "
            "`total_steps: 1e6`, or name a shipped config, such as selfplay."
        )
    if not isinstance(document.data, dict):
        raise InputError(
            f"{document.source} holds {brief(document.data)}, not a config. "
            "Write one `key: value` on each line."
        )
    if file.name == CONFIG_FILE and any(
        file.with_name(n).exists() for n in (RUN_FILE, POLICY_FILE)
    ):
        return StoredLayer(**vars(document))
    return ShippedLayer(**vars(document)) if file.is_relative_to(shipped("configs")) else document


def read_overrides(overrides: Overrides, own: OwnCode) -> Document:
    """A layer from `key=value` texts or a dict. Keys may be dotted, and of two the later wins."""
    if isinstance(overrides, Mapping):
        blocks = [{k: v.options() if isinstance(v, Rules) else v for k, v in overrides.items()}]
    else:
        texts = [overrides] if isinstance(overrides, str) else overrides
        blocks = [_assignment(text, own.key_types) for text in texts]
    entries = (entry for block in blocks for entry in keys.entries(block, own.key_types))
    return Document("In the overrides", {key: value for key, value, _ in entries})


def _assignment(text: str, types: keys.KeyTypes) -> dict[str, object]:
    """Parse `key=value`. The value is YAML, but a name or path is kept as typed, # and : too."""
    key, equals, value = map(str.strip, text.partition("="))
    if not equals or not key:
        raise InputError(
            f"{brief(text)} is not of the form key=value. Write it as in total_steps=1e6."
        )
    quoted = len(value) > 1 and value[0] == value[-1] in "'\""
    listed = get_origin(types.get(key)) is list and value[:1] + value[-1:] == "[]"
    if keys.holds_text(types.get(key)) and not (quoted or listed or value in ("", "null", "~")):
        return {key: value}
    return {key: parse_yaml(value, f"The value of {key}", typed=False).data}
