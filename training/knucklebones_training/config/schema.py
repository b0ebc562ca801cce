"""What every training config can say. A learner adds its own sections. See docs/config.md."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args, get_origin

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
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.errors import as_whole, brief, suggest
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import KINDS, MAX_LAYERS, MAX_WIDTH, Architecture
from knucklebones_env.oversight import Origin
from knucklebones_env.yaml_input import as_typed

from .known import LearnerClass, find_learner, learners
from .start import starting_point

Steps = Annotated[int, Field(ge=1, le=10**13)]
Count = Annotated[int, Field(ge=1, le=2**22)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Names = Annotated[list[str], Field(max_length=32)]

# The stored configs of these three hold one another's sections, so each accepts them all.
_STORED_TOGETHER = ("ppo", "td", "fit")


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
        listed = isinstance(value, list | tuple | range)
        items = [] if value is None else value if listed else [value]
        return [_read_as(get_args(kind)[0], item) for item in items]
    if kind is str:
        return str(value) if type(value) is int or isinstance(value, os.PathLike) else value
    value = as_typed(value)
    return whole if kind is int and (whole := as_whole(value)) is not None else value


class RulesConfig(Section):
    faces: int = 6
    lines: bool = False
    open_hand: bool = False
    betting: bool = False
    purse: list[int] | None = None
    stake: int | None = None
    games: int | None = None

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
    games: Annotated[int, Field(ge=2, le=10**6)] = 2000
    against: Annotated[Names, Field(min_length=1)] = ["random", "greedy"]
    gap_games: Annotated[int, Field(ge=2, le=10**6)] = 400


class Config(Section):
    """The learner's own sections are attributes too, as in `config.ppo`."""

    model_config = ConfigDict(extra="allow")

    algorithm: str = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    total_steps: Steps = 5_000_000
    checkpoint_every: Steps = 1_000_000
    start_from: str | None = None
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    threads: Annotated[int, Field(ge=0, le=1024)] = 1
    precision: Literal["float32", "bfloat16"] = "float32"
    rules: RulesConfig = RulesConfig()
    policy: PolicyConfig = Field(default_factory=PolicyConfig)
    optimizer: OptimizerConfig = OptimizerConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any: ...

    @field_validator("algorithm")
    @classmethod
    def _known(cls, name: str) -> str:
        return find_learner(name).name

    @model_validator(mode="after")
    def _fit_the_learner(self) -> Self:
        learner = find_learner(self.algorithm)
        sections = _sections_model(learner).model_validate(self.__pydantic_extra__)
        self.__pydantic_extra__ = dict(sections)
        self._choose_network(learner)
        learner.check(self)
        self.architecture().check_rules(self.rules.build())
        return self

    def _choose_network(self, learner: LearnerClass) -> None:
        policy = self.policy
        if self.start_from and not (policy.hidden or policy.module or policy.kind == "module"):
            source = starting_point(self.start_from).architecture
            if policy.kind in ("auto", source.kind):
                policy.kind, policy.hidden = source.kind, list(source.hidden)
                policy.activation = source.activation  # type: ignore[assignment]
        if policy.kind == "auto":
            policy.kind = "module" if policy.module else next(iter(learner.networks))
        if policy.kind not in learner.networks:
            able = [name for name, other in learners().items() if policy.kind in other.networks]
            raise ValueError(
                f"algorithm {self.algorithm} cannot train policy.kind {policy.kind}. "
                f"{suggest('', learner.networks)} That kind suits: {', '.join(able)}."
            )
        if policy.module and policy.kind != "module":
            raise ValueError(f"policy.module is {brief(policy.module)}, so drop policy.kind.")
        if policy.activation != "relu" and policy.kind != "mlp":
            raise ValueError("policy.activation is for policy.kind mlp alone. Drop it.")
        policy.hidden = policy.hidden or list(learner.networks[policy.kind])

    def architecture(self) -> Architecture:
        kind, hidden = self.policy.kind, tuple(self.policy.hidden)
        critic = kind in ("mlp", "rows", "module")
        return Architecture(kind, hidden, self.policy.activation, kind == "mlp", critic)

    @property
    def track(self) -> str | None:
        """The benchmark's track: `model-free`, `planning`, or None if it sees the answer key."""
        own, taught = find_learner(self.algorithm).track(self), Origin()
        for teacher in self.teachers():
            taught |= teacher.origin
        if own is None or taught.answer_key:
            return None
        return own if taught == Origin() else "planning"

    def teachers(self) -> list[Opponent]:
        """The agents from outside the run that it learns from: fixed opponents, and its start."""
        named = getattr(getattr(self, "opponents", None), "fixed", [])
        found = [as_opponent(spec, self.rules.build()) for spec in named]
        if self.start_from:
            found.append(start := Exported(self.start_from, starting_point(self.start_from)))
            start.origin |= Origin(trained=True)
        return found


def sections_of(learner: LearnerClass) -> dict[str, type[Section]]:
    """The sections that a config for `learner` holds."""
    if learner.name not in _STORED_TOGETHER:
        return dict(learner.sections)
    return {n: s for name in _STORED_TOGETHER for n, s in find_learner(name).sections.items()}


@functools.cache
def _sections_model(learner: LearnerClass) -> type[Section]:
    fields: dict[str, Any] = {}
    for name, section in sections_of(learner).items():
        if name in Config.model_fields or not is_section(section):
            raise ValueError(
                f"the section {brief(name)} of {learner.__name__} must be a subclass of Section, "
                "under a name that is not a key of every config."
            )
        fields[name] = section, Field(default_factory=dict, validate_default=True)
    return create_model("Sections", __base__=Section, **fields)
