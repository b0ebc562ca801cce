"""The one place that knows whether a set of rules has a judge."""

from __future__ import annotations

import functools
import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from ..errors import InputError, log
from ..files import exclusive, home, shipped, stamp
from ..game.options import RuleOptions, Rules
from ..networks.export import POLICY_FILE, Export
from ..networks.kinds.afterstate import Value
from ..networks.kinds.pieces import PieceJudge
from ..progress import progress_bar
from ..solver import MissingTableError, is_solvable, open_table, solve_command
from ..solver.classic.table import Table
from ..solver.size import Size
from ..solver.solve import solve
from ..solver.storage import rule_flags, table_path
from .base import Judge
from .classic import ClassicJudge, NetValues
from .learned import learned_judge
from .solved import TableJudge

CHAMPION_NET = "champion-net"
SHIPPED = {  # the folders in checkpoints/ that hold a judge
    Rules(): CHAMPION_NET,
    Rules(lines=True): "judge-lines",
    Rules(open_hand=True): "judge-rounds",
    Rules(betting=True): "judge-betting",
}
_QUICK_FACES = 4  # the most with which the classic game is solved in seconds
# The largest table of a variation that takes seconds, by faces and open hand. Fewer faces make
# longer games, which need more sweeps, and open hand settles a whole round in each.
_QUICK_CELLS = {(2, False): 4_000_000, (3, False): 15_000_000, (2, True): 30_000_000}


def load_judge(**rule_options: Unpack[RuleOptions]) -> Judge:
    """The solved table for these rules if there is one, or else a learned estimate."""
    return require_judge(Rules.from_options(rule_options))


def find_judge(rules: Rules) -> Judge | None:
    """The exact judge if there is a table, else the learned one, else None. It never solves."""
    with suppress(MissingTableError):
        return _exact_judge(rules)
    return find_estimate(rules)


def require_judge(rules: Rules, exact: bool = False) -> Judge:
    """`find_judge`, or an InputError that says how to get one. `exact` insists on a table."""
    judge = _exact_judge(rules) if exact else find_judge(rules)
    if judge is None:
        raise InputError(f"The rules '{rules}' have no judge yet. {how_to_get_one(rules)}")
    return judge


def solve_if_quick(rules: Rules) -> None:
    """Solve these rules if they have no table and that takes seconds, and say so."""
    if table_path(rules).is_file() or not is_quick_to_solve(rules):
        return
    try:
        solve_on_first_use(rules)
    except OSError as error:
        log.warning(f"No table could be stored ({error}). Set KNUCKLEBONES_HOME to another folder.")


def solve_on_first_use(rules: Rules) -> None:
    """Solve these rules with a notice and a progress bar, unless a table is already there."""
    home().mkdir(parents=True, exist_ok=True)
    with exclusive(home() / "first-use.lock", None):  # programs that start together take turns
        if not table_path(rules).is_file():
            log.warning(f"Solving '{rules}' for exact values. The table is kept in {home()}.")
            with progress_bar("Solving") as advance:
                solve(rules, report=advance)


def is_quick_to_solve(rules: Rules) -> bool:
    if rules.classic:
        return rules.faces <= _QUICK_FACES
    if not is_solvable(rules):
        return False
    return Size(rules, merged=True).cells <= _QUICK_CELLS.get((rules.faces, rules.open_hand), 0)


def how_to_get_one(rules: Rules) -> str:
    """A sentence for an error message, with the command that makes a judge for `rules`."""
    if is_solvable(rules):
        return f"Make one with `{solve_command(rules)}`."
    flags = rule_flags(rules)
    return f"They are too large to solve, so learn an estimate with `knucklebones judge{flags}`."


def _exact_judge(rules: Rules) -> Judge:
    table = open_table(rules)
    return ClassicJudge(table) if isinstance(table, Table) else TableJudge(table)


def estimate_path(rules: Rules) -> Path:
    """Where these rules' learned judge is, or would be."""
    if rules in SHIPPED:
        return shipped("checkpoints") / SHIPPED[rules] / POLICY_FILE
    name = "-".join(rules.changes()).replace("=true", "").translate(str.maketrans("", "", "=[],"))
    return home() / "judges" / f"{name}.safetensors"


def find_estimate(rules: Rules) -> Judge | None:
    """The learned judge, whether or not there is a table too."""
    file = estimate_path(rules)
    if not file.is_file():
        return None
    judge = _load_estimate(file, stamp(file))
    if judge.rules != rules:
        raise InputError(
            f"{file} judges the rules '{judge.rules}', and not '{rules}'. Remove it. "
            f"{how_to_get_one(rules)}"
        )
    return judge


@functools.lru_cache(maxsize=8)
def _load_estimate(file: Path, file_stamp: tuple[int, ...]) -> Judge:
    """The judge in an export. `file_stamp` is only part of the cache's key."""
    export = Export.load(file)
    network = export.architecture
    if not isinstance(network, PieceJudge | Value):
        raise InputError(f"{file} holds a {network.kind} network, which is no judge. Remove it.")
    judge = ClassicJudge(NetValues(export)) if isinstance(network, Value) else learned_judge(export)
    judge.file = file
    by_hash = f"learned-{hashlib.sha256(file.read_bytes()).hexdigest()[:12]}"
    judge.name = file.parent.name if file.is_relative_to(shipped("checkpoints")) else by_hash
    return judge
