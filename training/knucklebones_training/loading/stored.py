"""Migrates stored configs to the current schema, so that the schema needs no old keys.

A stored config lists every key that its version had. A key that it lacks was added later, and takes
its field's own default, never the recipe's. So a new key's field default must be what runs did
before it existed. Where it cannot be, `_BEFORE_IT_WAS_A_KEY` has that value.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from knucklebones_env.runs import CONFIG_FILE, RUN_FILE, flattened, read_run

from ..config import keys
from ..config.schema import Config, RulesConfig, config_model
from .own_code import OwnCode
from .sources import DefaultsLayer, read_config

_BEFORE_IT_WAS_A_KEY = {"evaluation.gap_games": 400}
_RENAMED_LEARNERS = {"judge": "piece-td"}
_CHAMPION_2 = re.compile(r"(^score/|^|:)champion-2$", re.IGNORECASE)  # 0.2's name for `champion`
# Runs from before 0.3 do not say which keys they left out. These are the ones whose defaults moved.
_MOVED_IN_0_3 = (
    *("checkpoint_every", "threads", "policy.kind", "policy.hidden", "policy.activation", "ppo"),
    *("optimizer", "opponents.latest", "opponents.snapshots", "opponents.snapshot_every"),
    *("evaluation.every", "evaluation.games", "evaluation.gap_games"),
)


def migrated(stored: Mapping[str, object], own: OwnCode) -> dict[str, Any]:
    """What this version would have stored for the same run.

    Before 0.3 a config could hold other learners' sections, and keys that its run did not read.
    One with a fault in it comes back as it is, for `resolve` to report.
    """
    given = {key: value for key, value, _ in keys.entries(stored, own.key_types)}
    if before_0_3 := "evaluation.exploitability" not in given:
        given = _from_before_0_3(given, own)
    data: dict[str, object] = {}
    for key, value in (_BEFORE_IT_WAS_A_KEY | given).items():
        data = keys.with_value(data, key, value)
    if not (learner := own.learners.get(str(data.get("algorithm")))):
        return data
    try:
        config = config_model(learner).model_validate(data)
    except ValidationError:
        return data
    for unread in list(learner.unread_settings(config)) if before_0_3 else []:
        config.unset(unread.key)
    return config.model_dump()


def _from_before_0_3(given: dict[str, object], own: OwnCode) -> dict[str, object]:
    """Dotted keys with learners and agents renamed, and without other learners' sections."""
    name = str(given.get("algorithm", "ppo"))
    name = _RENAMED_LEARNERS.get(name, name)
    for key in ("opponents.fixed", "evaluation.against"):
        if isinstance(specs := given.get(key), list):
            given[key] = [renamed_agent(str(spec)) for spec in specs]
    ours = {k: v for k, v in given.items() if name in (own.owners(k.partition(".")[0]) or [name])}
    return ours | {"algorithm": name}


def without_spare_sections(data: dict[str, object], own: OwnCode) -> dict[str, object]:
    """For a user's copy of a stored config: drop other learners' sections, unless they were edited.

    Such a copy shows itself by listing every rule option.
    """
    rules, spare = data.get("rules"), set()
    if isinstance(rules, dict) and rules.keys() == RulesConfig.model_fields.keys():
        for learner in own.learners.values():
            for name, section in learner.sections.items():
                with suppress(ValidationError, KeyError):
                    ours = data["algorithm"] in own.owners(name)
                    if not ours and section.model_validate(data[name]) == section():
                        spare.add(name)
    return {name: value for name, value in data.items() if name not in spare}


def renamed_agent(name: str) -> str:
    """The current name for an opponent in a stored config, or for its column of the metrics."""
    return _CHAMPION_2.sub(r"\1champion", name)


def run_config(folder: Path, own: OwnCode) -> dict[str, Any]:
    """The config of the run in `folder`, migrated."""
    return migrated(read_config(folder / CONFIG_FILE).data, own)


def defaulted_keys(config: Config) -> list[str]:
    """The dotted keys that the user left out of `config`, and that took defaults."""
    given = flattened(config.model_dump(exclude_unset=True))
    return [key for key in flattened(config.model_dump()) if key not in given]


def kept_defaults(
    stored: Mapping[str, object], defaulted: Collection[str] = _MOVED_IN_0_3
) -> DefaultsLayer:
    """A bottom layer for `resolve`, with a `stored` config's values for its `defaulted` keys.

    With it, the file that began a run still gives that run's config, after its `total_steps` has
    been raised or a default has changed.
    """
    values = flattened(stored)
    kept = {key: values[key] for key in values if any(keys.overlap(key, k) for k in defaulted)}
    return DefaultsLayer("In the run's own config", kept)


def run_defaults(folder: Path, own: OwnCode) -> DefaultsLayer | None:
    """`kept_defaults` for the run in `folder`, if there is one."""
    if not all((folder / name).is_file() for name in (RUN_FILE, CONFIG_FILE)):
        return None
    defaulted = read_run(folder).get("defaulted", _MOVED_IN_0_3)
    return kept_defaults(run_config(folder, own), defaulted)
