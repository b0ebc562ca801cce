"""What a training config can say. docs/config.md describes every key."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import MAX_LAYERS, MAX_WIDTH, Architecture
from knucklebones_env.yaml_input import as_typed

Steps = Annotated[int, Field(ge=1, le=10**13)]
Count = Annotated[int, Field(ge=1, le=2**22)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Names = Annotated[list[str], Field(max_length=32)]
_DEFAULT_HIDDEN = {
    "mlp": [128, 128],
    "rows": [64],
    "afterstate": [128, 64, 32],
    "value": [128, 64, 32],
}


class Section(BaseModel):
    """A block of keys. It takes values as people type them, and refuses keys that it lacks."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        kind: Any = cls.model_fields[info.field_name or ""].annotation
        if value is None and isinstance(kind, type) and issubclass(kind, Section):
            return {}  # a heading whose keys are all commented out
        if get_origin(kind) is Literal:
            return value.strip().lower() if isinstance(value, str) else value
        if get_origin(kind) is list:
            items = [] if value is None else value if isinstance(value, list) else [value]
            if get_args(kind) == (str,):
                return [str(item) if type(item) is int else item for item in items]
            return as_typed(items)
        return value if kind is str else as_typed(value)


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
    kind: Literal["auto", "mlp", "rows", "afterstate", "value"] = "auto"
    hidden: Annotated[
        list[Annotated[int, Field(ge=1, le=MAX_WIDTH)]], Field(max_length=MAX_LAYERS)
    ] = []


class OptimizerConfig(Section):
    name: Literal["soap", "adam"] = "soap"
    learning_rate: Annotated[float, Field(gt=0, le=1e30)] = 3e-3
    final_fraction: Share = 0.0


class PpoConfig(Section):
    n_envs: Count = 2048
    n_steps: Count = 16
    batch_size: Annotated[int, Field(ge=2, le=2**22)] = 2048
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    gae_lambda: Share = 0.7
    average_rolls: bool = False
    return_weight: Share = 1.0
    clip_range: Annotated[float, Field(gt=0, le=1)] = 0.2
    entropy: Weight = 0.005
    value_weight: Weight = 0.5
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5


class OpponentsConfig(Section):
    latest: Weight = 0.8
    snapshots: Weight = 0.2
    fixed: Names = []
    fixed_weight: Weight = 1.0
    snapshot_every: Steps = 1_000_000
    max_snapshots: Annotated[int, Field(ge=1, le=64)] = 4
    sampling: Literal["uniform", "hardest"] = "uniform"

    @model_validator(mode="after")
    def _someone_to_play(self) -> Self:
        if not (self.latest or self.snapshots or (self.fixed and self.fixed_weight)):
            raise ValueError("there is nobody to play. Raise latest or snapshots, or list fixed.")
        return self


class ValueConfig(Section):
    n_envs: Count = 4096
    updates: Annotated[int, Field(ge=1, le=10_000)] = 8
    explore: Share = 0.1


class EvaluationConfig(Section):
    every: Steps = 1_000_000
    games: Annotated[int, Field(ge=2, le=10**6)] = 2000
    against: Annotated[Names, Field(min_length=1)] = ["random", "greedy"]


class Config(Section):
    algorithm: Literal["ppo", "td", "fit"] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    total_steps: Steps = 5_000_000
    checkpoint_every: Steps = 1_000_000
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    threads: Annotated[int, Field(ge=0, le=1024)] = 1
    precision: Literal["float32", "bfloat16"] = "float32"
    rules: RulesConfig = RulesConfig()
    policy: PolicyConfig = Field(default_factory=PolicyConfig)
    optimizer: OptimizerConfig = OptimizerConfig()
    ppo: PpoConfig = PpoConfig()
    opponents: OpponentsConfig = OpponentsConfig()
    value: ValueConfig = ValueConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @model_validator(mode="after")
    def _choose_network(self) -> Self:
        policy, rules = self.policy, self.rules.build()
        if self.algorithm != "ppo" and not rules.classic:
            raise ValueError(
                f"algorithm {self.algorithm} learns the classic rules alone, not '{rules}'. "
                "Use algorithm ppo for a variation."
            )
        if self.ppo.average_rolls and rules.open_hand:
            raise ValueError(
                "ppo.average_rolls needs one die a turn, which open_hand lacks. Set it to false."
            )
        if policy.kind == "auto":
            policy.kind = "rows" if self.algorithm == "ppo" else "value"
        if (policy.kind == "value") == (self.algorithm == "ppo"):
            raise ValueError(
                f"algorithm {self.algorithm} cannot train policy.kind {policy.kind}. "
                "Use mlp, rows or afterstate with ppo, and value with td or fit."
            )
        policy.hidden = policy.hidden or list(_DEFAULT_HIDDEN[policy.kind])
        self.architecture().check_rules(rules)
        return self

    def architecture(self) -> Architecture:
        kind, hidden = self.policy.kind, tuple(self.policy.hidden)
        return Architecture(
            kind, hidden, scale_inputs=kind == "mlp", critic=kind in ("mlp", "rows")
        )
