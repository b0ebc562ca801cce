"""Turns a sweep file into configs, and checks them before any training begins."""

from __future__ import annotations

import functools
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from typing import TypedDict

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.evaluation.positions import SUITE_RULES
from knucklebones_env.files import SHIPPED, PathLike, shipped
from knucklebones_env.judges.find import find_judge, is_quick_to_solve
from knucklebones_env.solver.size import require_measurable
from knucklebones_env.yaml_input import Document, KeyPath, read_yaml

from ..config import keys
from ..config.named import opponent
from ..config.schema import Config
from ..loading import (
    OwnCode,
    find_config,
    kept_defaults,
    read_config,
    read_overrides,
    resolve,
    validate,
)
from .schema import MAX_RUNS, Range, SweepFile

LOWER_IS_BETTER = ("regret", "gap", "exploitability")
Values = dict[str, object]  # a setting: one value for each dotted config key that varies
Axis = list[object] | Range  # what one key varies over


class PlanDescription(TypedDict):
    """What `sweep --dry-run` prints."""

    runs: int
    seeds: list[int]
    search: dict[str, int] | None  # its `trials` and `seed`
    varied: dict[str, object]  # by key: a list of values, or a range's `low`, `high` and `log`
    metric: str
    gpus: float
    first_config: dict[str, object]


class Plan:
    """A checked sweep file, from its path or shipped `name`. Errors give the file and the line.

    `overrides` are `key=value` texts for every run's config, as `train` takes them. `code` may name
    a user's own `learner` and `network`, as `module:Class`.

    `axes` maps each config key that varies to its list of choices, or in a search to a `Range`.
    `metric` is the column of metrics.csv that ranks the settings.
    """

    def __init__(self, name: PathLike, overrides: Sequence[str] = (), **code: str | None) -> None:
        self.code, self.own = code, OwnCode(**code)
        path = find_config(name, "sweep", "configs/sweeps")
        self._document = document = read_yaml(path, typed=False)
        if not isinstance(document.data, dict):
            raise InputError(
                f"{path} is not a sweep file. Give it seeds, and a grid or a search, as in "
                f"{shipped('configs') / 'sweeps' / 'grid.yaml'}."
            )
        file = validate(SweepFile, document)
        self.seeds, self.search, self.gpus = file.seeds, file.search, file.gpus
        self._paths: dict[str, KeyPath] = {}  # where the file gives each config key
        self._base = self._read_base(file.config, path.parent)
        self._shared = dict(self._entries(file.set, ("set",)))
        self._overrides = read_overrides(overrides, self.own)
        block = (file.search.space, ("search", "space")) if file.search else (file.grid, ("grid",))
        self.axes = {key: self._axis(key, value) for key, value in self._entries(*block)}
        self._check_overrides()
        self._check_size()
        self._opponent = functools.cache(opponent)
        self.metric = self._choose_metric(
            file.metric, [self._checked_config(v) for v in self._corners()]
        )

    @property
    def lower_is_better(self) -> bool:
        return self.metric in LOWER_IS_BETTER

    def config(self, values: Values, stored: Config | None = None) -> Config:
        """The config of one setting, with the seed left at 0.

        Later layers win: the base config, the file's `set`, the overrides, and then `values`. Given
        the `stored` config of an earlier version, keys whose defaults have since changed keep its
        values.
        """
        # The algorithm comes last, so that each setting drops the other algorithms' sections.
        varied = [
            {k: v for k, v in values.items() if (k == "algorithm") == last} for last in (0, 1)
        ]
        kept = [kept_defaults(stored.model_dump())] if stored else []
        layers = [*kept, *self._base, self._layer(self._shared), self._overrides]
        config = resolve([*layers, *map(self._layer, varied)], self.own)
        # Each run reserves as many cores as it has threads, so 0 (all of them) becomes 1.
        return config.model_copy(update={"seed": 0, "threads": config.threads or 1})

    def grid(self) -> Iterator[Values]:
        """Every combination of the listed choices."""
        lists = {key: axis for key, axis in self.axes.items() if isinstance(axis, list)}
        return (dict(zip(lists, each, strict=True)) for each in itertools.product(*lists.values()))

    def describe(self) -> PlanDescription:
        """The size and axes of the sweep, with every value as the runs will read it."""
        configs = [self.config(values) for values in self._corners()]
        varied: dict[str, object] = {}
        for key, axis in self.axes.items():
            values = {repr(value): value for value in (keys.resolved(c, key) for c in configs)}
            varied[key] = axis.model_dump() if isinstance(axis, Range) else list(values.values())
        settings = self.search.trials if self.search else len({repr(each) for each in configs})
        return {
            "runs": settings * len(self.seeds),
            "seeds": self.seeds,
            "search": self.search.model_dump(exclude={"space"}) if self.search else None,
            "varied": varied,
            "metric": self.metric,
            "gpus": self.gpus,
            "first_config": configs[0].model_dump(),
        }

    def _error_at(self, path: KeyPath, message: str) -> InputError:
        return InputError(f"{self._document.place(path)}: {message}")

    def _layer(self, values: Values) -> Document:
        """`values` as a config layer, which keeps their line numbers for error messages."""
        lines: dict[KeyPath, int] = {
            (key,): self._document.lines[self._paths[key]] for key in values
        }
        return Document(self._document.source, values, lines)

    def _read_base(self, name: str, folder: Path) -> list[Document]:
        """The base config's layers. A path is tried from `folder`, then the working directory."""
        chosen = read_overrides(self.own.chosen, self.own)
        if not name.strip():
            return [chosen]
        word = name.strip().replace("\\", "/")
        beside = folder / os.path.expanduser(word)
        if folder.is_relative_to(shipped("configs")):
            word = SHIPPED + word
        elif not beside.exists() or beside.samefile(self._document.source):
            folder = Path()
        try:
            with chdir(folder):  # where a word may be both a shipped name and a file
                file = folder / find_config(word)
        except InputError as error:
            raise self._error_at(("config",), str(error)) from None
        return [read_config(file), chosen]

    def _entries(self, block: dict[str, object], above: KeyPath) -> Iterator[tuple[str, object]]:
        """Each (dotted key, value) of a block. Notes where it stands, and refuses a repeat."""
        for key, value, path in keys.entries(block, self.own.key_types, above):
            if key == "seed":
                raise self._error_at(
                    path, "seed cannot be set here. List seeds: [0, 1, 2] instead."
                )
            if key in self._paths:
                line = self._document.lines[self._paths[key]]
                raise self._error_at(
                    path, f"{key} is also given on line {line}. Keep one of the two."
                )
            self._paths[key] = path
            yield key, value

    def _axis(self, key: str, value: object) -> Axis:
        path = self._paths[key]
        if value is None or value == []:
            raise self._error_at(path, f"{key} has no values. List some in brackets, or remove it.")
        if isinstance(value, str) and "," in value:
            raise self._error_at(path, f"put the values of {key} in brackets: [{value[:80]}].")
        if not isinstance(value, dict):
            return value if isinstance(value, list) else [value]
        if key not in self.own.key_types:
            self.config({key: value})  # refuses it, with the nearest right name
        if keys.number_type(self.own.key_types.get(key)) is None or not self.search:
            raise self._error_at(
                path,
                f"{key} needs a list of values in brackets. A range suits a number in a search.",
            )
        lines = {at[len(path) :]: n for at, n in self._document.lines.items() if at[:-1] == path}
        try:
            return validate(Range, Document(self._document.source, value, lines))
        except InputError as error:
            source = self._document.source
            message = str(error).replace(f"{source}: ", f"{self._document.place(path)}: {key}: ")
            raise InputError(message) from None

    def _check_overrides(self) -> None:
        """Refuse an override of a key that varies, since each setting would silently undo it."""
        varied = {"seed", "seeds", *self.axes}
        for section, axis in self.axes.items():
            for block in axis if isinstance(axis, list) else ():
                varied |= {key for key, *_ in keys.entries({section: block}, self.own.key_types)}
        for key in self._overrides.data:
            if key in varied:
                raise InputError(f"The sweep varies {key}, so change it in the sweep file instead.")

    def _check_size(self) -> None:
        choices = math.prod(len(axis) for axis in self.axes.values() if isinstance(axis, list))
        runs = len(self.seeds) * (self.search.trials if self.search else choices)
        if max(runs, choices) > MAX_RUNS:
            counted = "runs" if runs > MAX_RUNS else "combinations of choices"
            raise self._error_at(
                ("search" if self.search else "grid",),
                f"this sweep has more than the limit of {MAX_RUNS:,} {counted}. "
                "List fewer values or seeds, or split it.",
            )

    def _corners(self) -> Iterator[Values]:
        """The settings to check in advance: every combination of the listed choices.

        In a search each comes twice: with all ranges at their low ends, and with all at their high
        ends.
        """
        ranges = {key: axis for key, axis in self.axes.items() if isinstance(axis, Range)}
        low = {key: _int_if_whole(axis.low) for key, axis in ranges.items()}
        high = {key: _int_if_whole(axis.high) for key, axis in ranges.items()}
        ends = (low, high) if ranges else ({},)
        return (choices | end for choices in self.grid() for end in ends)

    def _checked_config(self, values: Values) -> Config:
        """`config`, after also checking what a run would find wrong only once it had started."""
        config = self.config(values)
        if config.policy.module:
            config.own_network()
        if config.evaluation.exploitability:
            try:
                require_measurable(config.rules.build())
            except InputError as error:
                path = self._paths.get("evaluation.exploitability", ())
                raise self._error_at(path, f"evaluation.exploitability: {error}") from None
        for key in ("opponents.fixed", "evaluation.against"):
            for spec in keys.resolved(config, key) or ():
                try:
                    self._opponent(spec, config.rules.build())
                except InputError as error:
                    raise self._error_at(self._paths.get(key, ()), f"{key}: {error}") from None
        return config

    def _choose_metric(self, requested: str, configs: list[Config]) -> str:
        """`requested`, which every run must report; or by default the first that they all do.

        The order is regret, the score against the last shared opponent, the gap, and
        exploitability.
        """
        has_positions = all(config.rules.build() == SUITE_RULES for config in configs)
        shared = ["regret", "best_moves"] if has_positions else []
        for name in reversed(configs[0].evaluation.against):
            if all(name in config.evaluation.against for config in configs):
                shared.append(f"score/{name}")
        games = {config.rules.build() for config in configs}
        if all(is_quick_to_solve(rules) or find_judge(rules) for rules in games):
            shared.append("gap")
        if all(config.evaluation.exploitability for config in configs):
            shared.append("exploitability")
        elif requested.strip().lower() == "exploitability":
            raise self._error_at(("metric",), "this metric needs evaluation.exploitability: true.")
        if not shared:
            raise self._error_at(
                self._paths.get("evaluation.against", ()),
                "the runs share no figure to be ranked by. "
                "Keep one opponent in every evaluation.against.",
            )
        for name in shared:
            if requested.strip().lower() in ("", name.lower()):
                return name
        raise self._error_at(
            ("metric",),
            f"not every run reports the metric {brief(requested)}. {suggest(requested, shared)}",
        )


def _int_if_whole(number: float) -> float:
    return int(number) if number.is_integer() else number
