"""The keys that every training config has. A learner adds sections. See docs/config.md."""

from __future__ import annotations

import functools
import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    TypeGuard,
    get_args,
    get_origin,
)

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.exported import Exported
from knucklebones_env.errors import InputError, as_whole, brief
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import KINDS, MAX_LAYERS, MAX_WIDTH, Architecture
from knucklebones_env.oversight import Origin
from knucklebones_env.yaml_input import as_typed

from .named import opponent, starting_point

Steps = Annotated[int, Field(ge=1, le=10**13)]
Count = Annotated[int, Field(ge=1, le=2**22)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Names = Annotated[list[str], Field(max_length=32)]

_THOUSANDS = re.compile("[0-9],[0-9]{3}")  # 1,024 is not a list of 1 and 24


class Section(BaseModel):
    """A block of config keys, such as `ppo`: a pydantic model in which every field has a default.

    It takes values as people type them, such as `1e6` for an integer, and refuses unknown keys.
    """

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: object, info: ValidationInfo) -> object:
        return _coerce(cls.model_fields[info.field_name or ""].annotation, value)


def is_section(annotation: object) -> TypeGuard[type[Section]]:
    return isinstance(annotation, type) and issubclass(annotation, Section)


def _coerce(annotation: object, value: object) -> object:
    """Convert `value` to the type `annotation`, where it plainly means such a value.

    Anything else is returned as it is, for pydantic's strict validation to refuse.
    """
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None and is_section(annotation):
        return {}  # a heading whose keys are all commented out
    if get_origin(annotation) is Annotated:
        return _coerce(get_args(annotation)[0], value)
    if type(None) in get_args(annotation):
        return None if value is None else _coerce(get_args(annotation)[0], value)
    if get_origin(annotation) is Literal:
        return value.strip().lower() if isinstance(value, str) else value
    if get_origin(annotation) is list:
        item_type = get_args(annotation)[0]
        if isinstance(value, str) and item_type is not str and not _THOUSANDS.fullmatch(value):
            value = value.split(",")
        if not isinstance(value, list | tuple | range):
            value = [] if value is None else [value]
        return [_coerce(item_type, item) for item in value]
    if annotation is str:
        if isinstance(value, os.PathLike):  # Path("./quick") prints as quick, which is a name
            return os.path.join(os.curdir, value) if _is_one_word(value) else os.fspath(value)
        return str(value) if type(value) is int else value
    value = as_typed(value)
    return whole if annotation is int and (whole := as_whole(value)) is not None else value


def _is_one_word(path: os.PathLike[str]) -> bool:
    return PurePath(path).name == os.fspath(path) != "~"


class RulesConfig(Section):
    """The options of `Rules`. With betting on, its options that are left out are filled in."""

    faces: int = 6
    lines: bool = False
    open_hand: bool = False
    betting: bool = False
    purse: list[int] | None = None
    stake: int | None = None
    games: int | None = None

    @field_validator("faces")
    @classmethod
    def _in_range(cls, faces: int) -> int:
        """Checked by itself, so that a fault in another option does not hide this one."""
        return Rules(faces=faces).faces

    @model_validator(mode="after")
    def _fill_in(self) -> Self:
        for name, value in self.build().options().items():
            setattr(self, name, value)
        return self

    def build(self) -> Rules:
        return Rules(**self.model_dump())


class PolicyConfig(Section):
    """The network. Loading replaces `auto` and empty widths with the learner's defaults."""

    kind: Literal["auto", *KINDS] = "auto"  # type: ignore[valid-type]
    hidden: Annotated[
        list[Annotated[int, Field(ge=1, le=MAX_WIDTH)]], Field(max_length=MAX_LAYERS)
    ] = []
    activation: Literal["relu", "tanh"] = "relu"
    module: str | None = None


class OptimizerConfig(Section):
    name: Literal["soap", "adam"] = "soap"
    learning_rate: Annotated[float, Field(gt=0, le=1e30)] = 3e-3
    final_fraction: Share = 0.0  # of the learning rate, left at the end of its linear decay


class EvaluationConfig(Section):
    """How often, and against whom, a run evaluates its policy as it trains."""

    every: Steps = 1_000_000
    games: Annotated[int, Field(ge=2, le=10**6)] = 500
    against: Annotated[Names, Field(min_length=1)] = ["random", "greedy"]
    gap_games: Annotated[int, Field(ge=2, le=10**6)] = 200
    exploitability: bool = False


class Unread(NamedTuple):
    """A key that is set and would have no effect, as `Learner.unread_settings` reports it."""

    key: str
    reason: str  # completes "... would not be read, since", and gives the fix
    causes: tuple[str, ...]  # the keys whose values make it so


class LearnerClass(Protocol):
    """A subclass of `Learner`, as a config sees it. Importing that class would make a cycle."""

    __name__: str
    name: str
    sections: Mapping[str, type[Section]]
    networks: Mapping[str, Sequence[int]]

    def default_settings(self, config: Config) -> Mapping[str, object]: ...
    def unread_settings(self, config: Config) -> Iterator[Unread]: ...
    def check(self, config: Config) -> None: ...
    def track(self, config: Config) -> str | None: ...
    def __call__(self, config: Config) -> Any: ...
    def __hash__(self) -> int: ...


class Config(Section):
    """The keys of every config. `config_model` adds a learner's sections, as in `config.ppo`.

    `Learner.default_settings` replaces some of these defaults, such as the intervals.
    """

    learner_class: ClassVar[LearnerClass]
    _own_network: Any = None

    algorithm: str = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    total_steps: Steps = 5_000_000
    checkpoint_every: Steps = 1_000_000
    start_from: str | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    threads: Annotated[int, Field(ge=0, le=1024)] = 1
    precision: Literal["float32", "bfloat16"] = "float32"
    rules: RulesConfig = Field(default_factory=RulesConfig)
    policy: PolicyConfig = Field(default_factory=PolicyConfig)
    optimizer: OptimizerConfig = Field(default_factory=OptimizerConfig)
    evaluation: EvaluationConfig = Field(default_factory=EvaluationConfig)

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any: ...

    def set_default(self, key: str, value: object) -> None:
        """Give the dotted `key` this value, unless it was given one. It still counts as unset."""
        section, name = self._section_of(key)
        if name not in section.model_fields_set:
            setattr(section, name, getattr(type(section).model_validate({name: value}), name))
            section.model_fields_set.remove(name)

    def unset(self, key: str) -> None:
        """Put the dotted `key` back to its field's own default."""
        section, name = self._section_of(key)
        setattr(section, name, type(section).model_fields[name].default)
        section.model_fields_set.remove(name)

    def _section_of(self, key: str) -> tuple[Section, str]:
        *sections, name = key.split(".")
        return functools.reduce(getattr, sections, self), name

    def architecture(self) -> Architecture:
        """The network that `policy` describes."""
        policy, kind = self.policy, self.network_class
        options = policy.activation, kind.has_activation, kind.optional_critic
        return Architecture(policy.kind, tuple(policy.hidden), *options)

    @property
    def network_class(self) -> type[Architecture]:
        """The class of `policy.kind`, whose attributes say what such a network supports."""
        return KINDS.get(self.policy.kind, Architecture)

    def own_network(self) -> Any:
        """The user's module, class or function, which `policy.module` names."""
        if self._own_network is None:
            name = f" ({brief(self.policy.module)})" if self.policy.module else ""
            raise InputError(
                f"This config trains a network of your own{name}, and a config never imports "
                "code. Add --network module:Class, or network= in Python."
            )
        return self._own_network

    @property
    def fixed_opponents(self) -> list[str]:
        """`opponents.fixed`, or none if the learner has no such section."""
        return getattr(getattr(self, "opponents", None), "fixed", [])

    @property
    def track(self) -> str | None:
        """The benchmark's track: `model-free`, `planning`, or None if it sees the answer key."""
        learners_track, inherited = self.learner_class.track(self), self._inherited_origin()
        if learners_track is None or inherited.answer_key:
            return None
        return learners_track if inherited == Origin() else "planning"

    def provenance(self) -> dict[str, bool]:
        """The flags for the `origin` of the run's exports, which later runs' tracks go by."""
        return {"answer_key": self.track is None, "uses_rules": self._inherited_origin().rules}

    def _inherited_origin(self) -> Origin:
        return functools.reduce(operator.or_, (each.origin for each in self.teachers()), Origin())

    def teachers(self) -> list[Opponent]:
        """The agents from outside the run that it learns from: fixed opponents, and its start."""
        rules = self.rules.build()
        agents = [opponent(spec, rules) for spec in self.fixed_opponents]
        if self.start_from:
            start = Exported(self.start_from, starting_point(self.start_from, rules))
            start.origin |= Origin(trained=True)
            agents.append(start)
        return agents


@functools.cache
def config_model(learner: LearnerClass) -> type[Config]:
    """The schema of a config for `learner`: the keys of every config, and its own sections."""
    fields: dict[str, Any] = {}
    for name, section in learner.sections.items():
        if name in Config.model_fields or not is_section(section):
            raise InputError(
                f"The section {brief(name)} of {learner.__name__} must be a subclass of Section, "
                "under a name that is not a key of every config."
            )
        fields[name] = section, Field(default_factory=dict, validate_default=True)
    model: type[Config] = create_model("Config", __base__=Config, **fields)
    model.learner_class = learner
    return model
