"""The one place that knows whether a set of rules has a judge."""

from __future__ import annotations

import functools
import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import home, shipped, stamp
from ..game.options import SWITCHES, Rules
from ..networks.architecture import PIECE_NETS
from ..networks.export import POLICY_FILE, Export
from ..solver import MissingTableError, is_solvable, open_table, solve_command
from ..solver.classic.table import Table
from .base import Judge
from .classic import ClassicJudge, NetValues
from .learned import learned_judge
from .solved import TableJudge

CHAMPION_NET = "champion-net"
# The checkpoints that `champion` plays by, for good, and those that judge today.
_CHAMPIONS = {Rules(): CHAMPION_NET} | {
    Rules.from_options({switch: True}): f"judge-{switch}" for switch in SWITCHES
}
SHIPPED = _CHAMPIONS | {Rules(open_hand=True): "judge-rounds"}


def load_judge(**rule_options: Any) -> Judge:
    """The solved table for these rules if there is one, or else a learned estimate."""
    return require_judge(Rules.from_options(rule_options))


def find_judge(rules: Rules) -> Judge | None:
    with suppress(MissingTableError):
        return _exact_judge(rules)
    return find_estimate(rules)


def require_judge(rules: Rules, exact: bool = False) -> Judge:
    judge = _exact_judge(rules) if exact else find_judge(rules)
    if judge is None:
        raise InputError(f"The rules '{rules}' have no judge yet. {how_to_get_one(rules)}")
    return judge


def how_to_get_one(rules: Rules) -> str:
    if is_solvable(rules):
        return f"Make one with `{solve_command(rules)}`."
    flags = "".join(f" --rules {change}" for change in rules.changes())
    return f"They are too large to solve, so learn an estimate with `knucklebones judge{flags}`."


def _exact_judge(rules: Rules) -> Judge:
    table = open_table(rules)
    return ClassicJudge(table) if isinstance(table, Table) else TableJudge(table)


def estimate_path(rules: Rules, frozen: bool = False) -> Path:
    """Where these rules' learned judge is, or would be. The `frozen` one is `champion`'s."""
    if rules in SHIPPED:
        return shipped("checkpoints") / (_CHAMPIONS if frozen else SHIPPED)[rules] / POLICY_FILE
    name = "-".join(rules.changes()).replace("=true", "").translate(str.maketrans("", "", "=[],"))
    return home() / "judges" / f"{name}.safetensors"


def find_estimate(rules: Rules, frozen: bool = False) -> Judge | None:
    """The learned judge, whether or not there is a table too."""
    file = estimate_path(rules, frozen)
    if not file.is_file():
        return None
    judge = _loaded(file, stamp(file))
    if judge.rules != rules:
        raise InputError(
            f"{file} judges the rules '{judge.rules}', and not '{rules}'. Remove it. "
            f"{how_to_get_one(rules)}"
        )
    return judge


@functools.lru_cache(maxsize=8)
def _loaded(file: Path, version_of_file: tuple[int, ...]) -> Judge:
    export = Export.load(file)
    kind = export.architecture.kind
    if kind not in (*PIECE_NETS, "value"):
        raise InputError(f"{file} holds a {kind} network, which is no judge. Remove it.")
    judge = ClassicJudge(NetValues(export)) if kind == "value" else learned_judge(export)
    judge.file = file
    own = f"learned-{hashlib.sha256(file.read_bytes()).hexdigest()[:12]}"
    judge.name = file.parent.name if file.is_relative_to(shipped("checkpoints")) else own
    return judge
