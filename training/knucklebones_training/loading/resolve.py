"""Merges layers of keys into a `Config`, and reports every fault in them at once.

The layers are a file and then its overrides, and a later one wins. A key that the run would not
read is refused, unless a later layer made it so: `algorithm=dqn` drops the file's `ppo` section.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.files import PathLike
from knucklebones_env.yaml_input import Document

from ..config import keys
from ..config.named import AGENT_KEYS, starting_point, unambiguous
from ..config.schema import Config, LearnerClass, config_model
from .faults import combined_error, error_path, explain, keys_named
from .own_code import OwnCode
from .sources import (
    DefaultsLayer,
    Overrides,
    ShippedLayer,
    StoredLayer,
    read_config,
    read_overrides,
)
from .stored import migrated, run_defaults, without_spare_sections


def load_config(
    name: PathLike,
    *overrides: Overrides,
    learner: object = None,
    network: object = None,
    resuming: Path | None = None,
) -> Config:
    """Load the config `name`, with each layer of `overrides` applied in turn.

    `name` is a file, a run folder or a shipped name. `learner` and `network` are a user's own, as
    `train` takes them. With the run folder `resuming`, a key that is left out keeps the default
    that it had when that run began.
    """
    own = OwnCode(learner, network)
    layers = [read_config(name), *(read_overrides(each, own) for each in (own.chosen, *overrides))]
    if kept := resuming and run_defaults(resuming, own):
        with suppress(InputError):  # if they clash, the run's folder will say which keys differ
            return _require_own_learner(resolve([kept, *layers], own), own)
    return _require_own_learner(resolve(layers, own), own)


def _require_own_learner(config: Config, own: OwnCode) -> Config:
    if config.algorithm != own.chosen.get("algorithm", config.algorithm):
        raise InputError(f"Your own learner and algorithm={config.algorithm} conflict. Drop one.")
    return config


def stored_config(data: Mapping[str, object], own: OwnCode | None = None) -> Config:
    """A config from what `model_dump` gave, in this version or an earlier one."""
    return resolve([StoredLayer("In the stored config", dict(data))], own or OwnCode())


def resolve(layers: Sequence[Document], own: OwnCode) -> Config:
    """Merge `layers` in order, fill in the learner's defaults, and validate the result."""
    return _Resolver(layers, own).config()


class _Entry(NamedTuple):
    """One assignment of a dotted key."""

    key: str
    value: object
    layer: int  # its index: a higher one wins
    place: str  # its file and line


class _Resolver:
    """One call of `resolve`. It collects errors and goes on, so that all are reported at once."""

    def __init__(self, layers: Sequence[Document], own: OwnCode) -> None:
        self._layers, self._own = layers, own
        self._entries: list[_Entry] = []  # in order, so that the last for a key is the one in force
        self._errors: list[str] = []
        self._invalid_keys: list[str] = []  # left out, so that the rest can be checked
        for number, layer in enumerate(layers):
            self._add_layer(layer, number)

    def config(self) -> Config:
        learner = self._learner()
        model = config_model(learner) if learner else Config
        self._drop_other_learners_sections(model, learner)
        # The second try leaves out the invalid keys, so that the checks below can still run.
        config = self._validated(model) or self._validated(model)
        if not (config and learner):
            raise combined_error(self._errors)
        config.algorithm, config._own_network = learner.name, self._own.network
        try:
            self._choose_network(config)
            for key, value in learner.default_settings(config).items():
                config.set_default(key, value)
            self._drop_unread(config)
            learner.check(config)
            config.architecture().check_rules(config.rules.build())
        except ValueError as error:
            if not self._invalid_keys:  # or else it may only follow from a key that was left out
                self._add_error(str(error).partition(" ")[0], str(error))
        if self._errors:
            raise combined_error(self._errors)
        return config

    def _add_layer(self, layer: Document, number: int) -> None:
        migrate = migrated if isinstance(layer, StoredLayer) else without_spare_sections
        data, seen = migrate(layer.data, self._own), set()
        for key, value, path in keys.entries(data, self._own.key_types):
            place = layer.place(path)
            if key in seen:
                self._errors.append(f"{place}: the key '{key}' is repeated. Keep one of the two.")
            seen.add(key)
            if key in AGENT_KEYS and not isinstance(layer, ShippedLayer):
                try:
                    value = _unambiguous(value)
                except InputError as error:
                    self._errors.append(f"{place}: {key}: {error}")
            self._entries.append(_Entry(key, value, number, place))

    def _last_entry(self, key: str) -> _Entry | None:
        """The last entry that sets `key`, or a part of it, or its whole section."""
        return next((e for e in reversed(self._entries) if keys.overlap(e.key, key)), None)

    def _add_error(self, key: str, message: str) -> None:
        entry = self._last_entry(key) or self._last_entry(key.rpartition(".")[0])
        self._errors.append(f"{entry.place}: {message}" if entry else message)

    def _may_drop(self, entry: _Entry | None, causes: Iterable[str]) -> bool:
        """Whether a key that would have no effect may be dropped without an error.

        It may if the user never gave it, or if one of the `causes` that make it so is invalid or
        was set by a later layer.
        """
        if entry is None or isinstance(self._layers[entry.layer], DefaultsLayer):
            return True
        later = [each.key for each in self._entries if each.layer > entry.layer]
        return any(
            keys.overlap(key, cause) for key in later + self._invalid_keys for cause in causes
        )

    def _learner(self) -> LearnerClass | None:
        entry = self._last_entry("algorithm")
        name = entry.value if entry else Config.model_fields["algorithm"].default
        learner = self._own.learners.get(str(name).strip().lower())
        if not learner:
            self._add_error(
                "algorithm",
                f"there is no algorithm {brief(name)}. {suggest(name, self._own.learners)} A "
                "config never imports code, so for your own add --learner module:Class, or "
                "learner= in Python.",
            )
        return learner

    def _drop_other_learners_sections(
        self, model: type[Config], learner: LearnerClass | None
    ) -> None:
        kept = []
        for entry in self._entries:
            section = entry.key.partition(".")[0]
            # With no learner, a block that we do not know may be a section of the user's own.
            block = section != entry.key or isinstance(entry.value, dict)
            unknown = not self._own.owners(section) and (learner or not block)
            if section in model.model_fields or unknown:
                kept.append(entry)
            elif learner and not self._may_drop(entry, ["algorithm"]):
                ours = keys_named(model, entry.key.rpartition(".")[2])
                self._errors.append(
                    f"{entry.place}: algorithm {learner.name} would not read {entry.key[:120]}. "
                    f"That section is for algorithm {' or '.join(self._own.owners(section))}. "
                    + (f"Did you mean '{ours[0]}'?" if ours else "Set that, or remove it.")
                )
        self._entries = kept

    def _validated(self, model: type[Config]) -> Config | None:
        """The config, or None if it is invalid. Its errors are then noted, with their keys."""
        data: dict[str, object] = {}
        for entry in self._entries:
            if not any(keys.overlap(entry.key, key) for key in self._invalid_keys):
                data = keys.with_value(data, entry.key, entry.value)
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for details in [] if self._invalid_keys else error.errors():
                self._add_error(".".join(map(str, error_path(details))), explain(model, details))
                self._invalid_keys.append(".".join(map(str, details["loc"])))
            return None

    def _choose_network(self, config: Config) -> None:
        """Fill in `policy`: from the export that the run starts from, or else by its learner."""
        policy, networks = config.policy, config.learner_class.networks
        given = set(policy.model_fields_set)
        if config.start_from and not (policy.hidden or policy.module or policy.kind == "module"):
            source = starting_point(config.start_from, config.rules.build()).architecture
            if policy.kind in ("auto", source.kind):
                policy.kind, policy.hidden = source.kind, list(source.hidden)
                if "activation" not in given:  # one that differs is refused by `check_fit`
                    policy.activation = source.activation  # type: ignore[assignment]
        if policy.kind == "auto":
            policy.kind = "module" if policy.module else next(iter(networks))
        if policy.kind not in networks:
            suited = [n for n, other in self._own.learners.items() if policy.kind in other.networks]
            raise ValueError(
                f"algorithm {config.algorithm} cannot train policy.kind {policy.kind}. "
                f"{suggest('', networks)} That kind suits: {', '.join(suited)}."
            )
        if policy.module and policy.kind != "module":
            raise ValueError(f"policy.module is {brief(policy.module)}, so drop policy.kind.")
        if policy.activation != "relu" and not config.network_class.has_activation:
            raise ValueError("policy.activation is for policy.kind mlp alone. Drop it.")
        policy.hidden = policy.hidden or list(networks[policy.kind])
        policy.model_fields_set.intersection_update(given)  # what was filled in counts as unset

    def _drop_unread(self, config: Config) -> None:
        for key, reason, causes in list(config.learner_class.unread_settings(config)):
            if not self._may_drop(self._last_entry(key), causes):
                self._add_error(key, f"{key} would not be read, since {reason}")
            config.unset(key)


def _unambiguous(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_unambiguous(item) for item in value]
    return unambiguous(value) if isinstance(value, str) else value
