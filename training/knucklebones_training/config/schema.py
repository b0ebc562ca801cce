"""What every training config can say. A learner adds its own sections. See docs/config.md."""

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
    """A block of config keys: a pydantic model, in which every field has a default.

    It takes values as people type them, and refuses keys that it lacks.
    """

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        return _read_as(cls.model_fields[info.field_name or ""].annotation, value)


def is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)


def _read_as(kind: Any, value: Any) -> Any:
    """`value` as a field of type `kind` wants it, where it plainly means such a value."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None and is_section(kind):
        return {}  # a heading whose keys are all commented out
    if get_origin(kind) is Annotated:
        return _read_as(get_args(kind)[0], value)
    if type(None) in get_args(kind):
        return None if value is None else _read_as(get_args(kind)[0], value)
    if get_origin(kind) is Literal:
        return value.strip().lower() if isinstance(value, str) else value
    if get_origin(kind) is list:
        numbers = isinstance(value, str) and get_args(kind)[0] is not str
        if numbers and not _THOUSANDS.fullmatch(value):
            value = value.split(",")
        listed = isinstance(value, list | tuple | range)
        items = [] if value is None else value if listed else [value]
        return [_read_as(get_args(kind)[0], item) for item in items]
    if kind is str:
        if isinstance(value, os.PathLike):  # Path("./quick") prints as quick, which is a name
            return os.path.join(os.curdir, value) if _is_one_word(value) else os.fspath(value)
        return str(value) if type(value) is int else value
    value = as_typed(value)
    return whole if kind is int and (whole := as_whole(value)) is not None else value


def _is_one_word(path: os.PathLike[str]) -> bool:
    return PurePath(path).name == os.fspath(path) != "~"


class RulesConfig(Section):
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
    kind: Literal["auto", *KINDS] = "auto"  # type: ignore[valid-type]
    hidden: Annotated[
        list[Annotated[int, Field(ge=1, le=MAX_WIDTH)]], Field(max_length=MAX_LAYERS)
    ] = []
    activation: Literal["relu", "tanh"] = "relu"
    module: str | None = None


class OptimizerConfig(Section):
    name: Literal["soap", "adam"] = "soap"
    learning_rate: Annotated[float, Field(gt=0, le=1e30)] = 3e-3
    final_fraction: Share = 0.0


class EvaluationConfig(Section):
    every: Steps = 1_000_000
    games: Annotated[int, Field(ge=2, le=10**6)] = 500
    against: Annotated[Names, Field(min_length=1)] = ["random", "greedy"]
    gap_games: Annotated[int, Field(ge=2, le=10**6)] = 200
    exploitability: bool = False


class Unread(NamedTuple):
    """A key that is set, and that the run would not read."""

    key: str
    reason: str  # completes "... would not be read, since", and gives the fix
    causes: tuple[str, ...]  # the keys whose values make it so


class LearnerClass(Protocol):
    """What a config asks of a subclass of `Learner`, which in its turn is built on configs."""

    __name__: str
    name: str
    sections: Mapping[str, Any]
    networks: Mapping[str, Sequence[int]]

    def default_settings(self, config: Any) -> dict[str, Any]: ...
    def unread_settings(self, config: Any) -> Iterator[Unread]: ...
    def check(self, config: Any) -> None: ...
    def track(self, config: Any) -> str | None: ...
    def __call__(self, config: Any) -> Any: ...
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

    def set_default(self, key: str, value: Any) -> None:
        """Give the dotted `key` this value, unless it was given one. It still counts as unset."""
        section, name = self._holder(key)
        if name not in section.model_fields_set:
            setattr(section, name, getattr(type(section).model_validate({name: value}), name))
            section.model_fields_set.remove(name)

    def unset(self, key: str) -> None:
        """Put the dotted `key` back to its field's own default."""
        section, name = self._holder(key)
        setattr(section, name, type(section).model_fields[name].default)
        section.model_fields_set.remove(name)

    def _holder(self, key: str) -> tuple[Section, str]:
        *sections, name = key.split(".")
        return functools.reduce(getattr, sections, self), name

    def architecture(self) -> Architecture:
        policy, kind = self.policy, self.network_class
        options = policy.activation, kind.has_activation, kind.optional_critic
        return Architecture(policy.kind, tuple(policy.hidden), *options)

    @property
    def network_class(self) -> type[Architecture]:
        """That of `policy.kind`, which says what such a network can do."""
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
        return getattr(getattr(self, "opponents", None), "fixed", [])

    @property
    def track(self) -> str | None:
        """The benchmark's track: `model-free`, `planning`, or None if it sees the answer key."""
        own, taught = self.learner_class.track(self), self._taught()
        if own is None or taught.answer_key:
            return None
        return own if taught == Origin() else "planning"

    def provenance(self) -> dict[str, bool]:
        """What the run's exports record, so that whatever is made from them has the same origin."""
        return {"answer_key": self.track is None, "uses_rules": self._taught().rules}

    def _taught(self) -> Origin:
        return functools.reduce(operator.or_, (each.origin for each in self.teachers()), Origin())

    def teachers(self) -> list[Opponent]:
        """The agents from outside the run that it learns from: fixed opponents, and its start."""
        rules = self.rules.build()
        found = [opponent(spec, rules) for spec in self.fixed_opponents]
        if self.start_from:
            found.append(start := Exported(self.start_from, starting_point(self.start_from, rules)))
            start.origin |= Origin(trained=True)
        return found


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
