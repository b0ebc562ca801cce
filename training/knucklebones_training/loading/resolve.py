"""Merges layers of keys into a `Config`, and reports every fault in them at once.

The layers are a file and then its overrides, and a later one wins. A key that the run would not
read is refused, unless a later layer made it so: `algorithm=dqn` drops the file's `ppo` section.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.files import PathLike
from knucklebones_env.yaml_input import Document

from ..config import keys
from ..config.named import AGENT_KEYS, starting_point, unambiguous
from ..config.schema import Config, LearnerClass, config_model
from .faults import explain, fault_path, keys_named, refusal
from .own_code import OwnCode
from .sources import Kept, Overrides, Shipped, Stored, read_config, read_overrides
from .stored import migrated, run_defaults, without_spare_sections


def load_config(
    name: PathLike,
    *overrides: Overrides,
    learner: Any = None,
    network: Any = None,
    resuming: Path | None = None,
) -> Config:
    """The config `name`, under any number of layers of `overrides`.

    `learner` and `network` are a user's own, as `train` takes them. Keys that are left out keep
    the values that were chosen for the run in the folder `resuming`.
    """
    own = OwnCode(learner, network)
    layers = [read_config(name), *(read_overrides(each, own) for each in (own.chosen, *overrides))]
    if kept := resuming and run_defaults(resuming, own):
        with suppress(InputError):  # if they clash, the run's folder will say which keys differ
            return _with_own_learner(resolve([kept, *layers], own), own)
    return _with_own_learner(resolve(layers, own), own)


def _with_own_learner(config: Config, own: OwnCode) -> Config:
    if config.algorithm != own.chosen.get("algorithm", config.algorithm):
        raise InputError(f"Your own learner and algorithm={config.algorithm} conflict. Drop one.")
    return config


def stored_config(data: Mapping[str, Any], own: OwnCode | None = None) -> Config:
    """A config from what `model_dump` gave, in this version or an earlier one."""
    return resolve([Stored("In the stored config", dict(data))], own or OwnCode())


def resolve(layers: Sequence[Document], own: OwnCode) -> Config:
    return _Resolution(layers, own).config()


class _Entry(NamedTuple):
    key: str
    value: Any
    layer: int
    place: str  # its file and line


class _Resolution:
    def __init__(self, layers: Sequence[Document], own: OwnCode) -> None:
        self._layers, self._own = layers, own
        self._entries: list[_Entry] = []  # in order, so that the last for a key is the one in force
        self._faults: list[str] = []
        self._faulty: list[str] = []  # keys that are left out, so that the rest can be checked
        for number, layer in enumerate(layers):
            self._add(layer, number)

    def config(self) -> Config:
        learner = self._learner()
        model = config_model(learner) if learner else Config
        self._drop_foreign_sections(model, learner)
        config = self._validated(model) or self._validated(model)
        if not (config and learner):
            raise refusal(self._faults)
        config.algorithm, config._own_network = learner.name, self._own.network
        try:
            self._choose_network(config)
            for key, value in learner.default_settings(config).items():
                config.set_default(key, value)
            self._drop_unread(config)
            learner.check(config)
            config.architecture().check_rules(config.rules.build())
        except ValueError as error:
            if not self._faulty:  # or else it may only follow from a key that was left out
                self._fault(str(error).partition(" ")[0], str(error))
        if self._faults:
            raise refusal(self._faults)
        return config

    def _add(self, layer: Document, number: int) -> None:
        update = migrated if isinstance(layer, Stored) else without_spare_sections
        data, seen = update(layer.data, self._own), set()
        for key, value, path in keys.entries(data, self._own.key_types):
            place = layer.place(path)
            if key in seen:
                self._faults.append(f"{place}: the key '{key}' is repeated. Keep one of the two.")
            seen.add(key)
            if key in AGENT_KEYS and not isinstance(layer, Shipped):
                try:
                    value = _unambiguous(value)
                except InputError as error:
                    self._faults.append(f"{place}: {key}: {error}")
            self._entries.append(_Entry(key, value, number, place))

    def _entry(self, key: str) -> _Entry | None:
        """The last entry that sets `key`, or a part of it, or its whole section."""
        return next((e for e in reversed(self._entries) if keys.overlap(e.key, key)), None)

    def _fault(self, key: str, message: str) -> None:
        entry = self._entry(key) or self._entry(key.rpartition(".")[0])
        self._faults.append(f"{entry.place}: {message}" if entry else message)

    def _excused(self, entry: _Entry | None, causes: Iterable[str]) -> bool:
        """Whether an unread key is no mistake: we chose it, or a later layer set a cause."""
        if entry is None or isinstance(self._layers[entry.layer], Kept):
            return True
        later = [each.key for each in self._entries if each.layer > entry.layer]
        return any(keys.overlap(key, cause) for key in later + self._faulty for cause in causes)

    def _learner(self) -> LearnerClass | None:
        entry = self._entry("algorithm")
        name = entry.value if entry else Config.model_fields["algorithm"].default
        learner = self._own.learners.get(str(name).strip().lower())
        if not learner:
            self._fault(
                "algorithm",
                f"there is no algorithm {brief(name)}. {suggest(name, self._own.learners)} A "
                "config never imports code, so for your own add --learner module:Class, or "
                "learner= in Python.",
            )
        return learner

    def _drop_foreign_sections(self, model: type[Config], learner: LearnerClass | None) -> None:
        kept = []
        for entry in self._entries:
            section = entry.key.partition(".")[0]
            # With no learner, a block that we do not know may be a section of the user's own.
            block = section != entry.key or isinstance(entry.value, dict)
            unknown = not self._own.owners(section) and (learner or not block)
            if section in model.model_fields or unknown:
                kept.append(entry)
            elif learner and not self._excused(entry, ["algorithm"]):
                ours = keys_named(model, entry.key.rpartition(".")[2])
                self._faults.append(
                    f"{entry.place}: algorithm {learner.name} would not read {entry.key[:120]}. "
                    f"That section is for algorithm {' or '.join(self._own.owners(section))}. "
                    + (f"Did you mean '{ours[0]}'?" if ours else "Set that, or remove it.")
                )
        self._entries = kept

    def _validated(self, model: type[Config]) -> Config | None:
        """The config, or else None, with each fault noted and its key left out from now on."""
        data: dict[str, Any] = {}
        for entry in self._entries:
            if not any(keys.overlap(entry.key, key) for key in self._faulty):
                data = keys.assigned(data, entry.key, entry.value)
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for fault in [] if self._faulty else error.errors():
                self._fault(".".join(map(str, fault_path(fault))), explain(model, fault))
                self._faulty.append(".".join(map(str, fault["loc"])))
            return None

    def _choose_network(self, config: Config) -> None:
        """Fill in `policy`: from the export that the run starts from, or else by its learner."""
        policy, networks = config.policy, config.learner_class.networks
        given = set(policy.model_fields_set)
        if config.start_from and not (policy.hidden or policy.module or policy.kind == "module"):
            source = starting_point(config.start_from, config.rules.build()).architecture
            if policy.kind in ("auto", source.kind):
                policy.kind, policy.hidden = source.kind, list(source.hidden)
                policy.activation = source.activation  # type: ignore[assignment]
        if policy.kind == "auto":
            policy.kind = "module" if policy.module else next(iter(networks))
        if policy.kind not in networks:
            able = [n for n, other in self._own.learners.items() if policy.kind in other.networks]
            raise ValueError(
                f"algorithm {config.algorithm} cannot train policy.kind {policy.kind}. "
                f"{suggest('', networks)} That kind suits: {', '.join(able)}."
            )
        if policy.module and policy.kind != "module":
            raise ValueError(f"policy.module is {brief(policy.module)}, so drop policy.kind.")
        if policy.activation != "relu" and not config.network_class.has_activation:
            raise ValueError("policy.activation is for policy.kind mlp alone. Drop it.")
        policy.hidden = policy.hidden or list(networks[policy.kind])
        policy.model_fields_set.intersection_update(given)

    def _drop_unread(self, config: Config) -> None:
        for key, reason, causes in list(config.learner_class.unread_settings(config)):
            if not self._excused(self._entry(key), causes):
                self._fault(key, f"{key} would not be read, since {reason}")
            config.unset(key)


def _unambiguous(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_unambiguous(item) for item in value]
    return unambiguous(value) if isinstance(value, str) else value
