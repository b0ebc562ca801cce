"""The schema of a sweep file. docs/sweeps.md describes its keys."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from ..config.schema import Section

MAX_RUNS = 10_000
MAX_TRIALS = 1000
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Range(Section):
    """The numbers that a search may try for one key, with both ends included."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low is {self.low:g} and high is {self.high:g}. Make low the lesser.")
        if self.log and self.low <= 0:
            raise ValueError("log needs a low above 0. Raise low, or set log to false.")
        return self


def _block(value: object) -> object:
    if value is None:  # a heading whose keys are all commented out
        return {}
    if not isinstance(value, dict):
        raise ValueError("this must be a block of config keys. Write `key: value` lines under it.")
    return value


class Search(Section):
    """Tries `trials` settings. `space` gives each config key a list of choices or a `Range`."""

    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)]
    seed: Seed = 0
    space: dict[str, object]

    _blocks = field_validator("space", mode="before")(_block)


class SweepFile(Section):
    """The file as written. `Plan` checks the config keys in `set`, `grid` and `search.space`."""

    config: str = ""
    set: dict[str, object] = Field(default_factory=dict)
    seeds: list[Seed] = Field(default=[0], min_length=1)
    grid: dict[str, object] = Field(default_factory=dict)
    search: Search | None = None
    metric: str = ""
    gpus: Annotated[float, Field(ge=0, le=1)] = 0

    _blocks = field_validator("set", "grid", mode="before")(_block)

    @field_validator("seeds", mode="before")
    @classmethod
    def _a_list(cls, value: object) -> object:
        if not isinstance(value, list):  # `seeds: 3` could mean three seeds, or the seed 3
            raise ValueError("list the seeds in brackets, as in [0, 1, 2].")
        return value

    @field_validator("seeds")
    @classmethod
    def _each_once(cls, seeds: list[int]) -> list[int]:
        if len(frozenset(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice. Keep one of the two.")
        return seeds

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if self.search and self.grid:
            raise ValueError(
                "grid and search cannot be combined. Move the grid's lists into search.space."
            )
        if self.search and not self.search.space:
            raise ValueError("search has an empty space. List a key to vary under space.")
        return self
