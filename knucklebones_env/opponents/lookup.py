"""Finds an opponent from a name, a path or an object."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from ..errors import InputError, brief, suggest
from ..files import PathLike, shipped
from ..game.options import Rules
from ..networks.export import POLICY_FILE, Export, policy_file
from ..solver.table import Table
from .base import Opponent
from .exported import Exported, check_fit
from .foreign import Foreign
from .onnx_file import OnnxAgent
from .scripted import MAX_DEPTH, Random, Search
from .valued import CHAMPION_NET, Champion, Valued, champion_net


def load_opponent(spec: PathLike, seed: int | None = None, **rule_options: Any) -> Opponent:
    """An opponent by name or path, for the rules that `rule_options` describe.

    `spec` is `random`, `greedy`, `expectimax:N`, `champion`, `perfect`, the name of a shipped
    checkpoint, or the path of an exported file or of a run folder. A name wins over a path that
    is spelled the same; write `./name` for that. `seed` fixes its random choices.
    """
    return as_opponent(spec, Rules.from_options(rule_options), seed)


def checkpoint_names() -> list[str]:
    """The shipped checkpoints."""
    return sorted(file.parent.name for file in shipped("checkpoints").glob(f"*/{POLICY_FILE}"))


def as_opponent(agent: Any, rules: Rules, seed: int | None = None) -> Opponent:
    """Like `load_opponent`, but also takes an opponent, or a user's own object or function."""
    if isinstance(agent, str | os.PathLike):
        named = _by_name(agent.strip().lower(), rules, seed) if isinstance(agent, str) else None
        agent = named or _by_path(os.fspath(agent), rules, seed)
    if not isinstance(agent, Opponent):
        return Foreign(agent, rules)
    check_fit(agent.name, agent.rules, rules)
    return agent


def _by_name(name: str, rules: Rules, seed: int | None) -> Opponent | None:
    if name == "random":
        return Random(name, rules, seed)
    if name == "greedy":
        return Search(name, rules, seed, depth=1, sees_wins=False)
    if name.partition(":")[0] == "expectimax":
        return Search(name, rules, seed, depth=_depth(name), sees_wins=True)
    if name == "champion":
        net_file = shipped("checkpoints") / CHAMPION_NET / POLICY_FILE
        return _from(net_file, Champion(name, seed, champion_net()))
    if name == "perfect":
        if not rules.classic:
            raise InputError(
                f"perfect plays the classic rules alone, but the rules asked for are '{rules}'. "
                "Drop the variation, or choose another agent, such as expectimax:3."
            )
        return Valued(name, rules, seed, Table.open(rules.faces))
    if name in checkpoint_names():
        file = shipped("checkpoints") / name / POLICY_FILE
        return _from(file, Exported(name, Export.load(file), seed))
    return None


def _depth(name: str) -> int:
    digits = name.partition(":")[2].strip()
    if not re.fullmatch("[0-9]{1,30}", digits) or int(digits) == 0:
        raise InputError(
            f"{brief(name)} needs a number of moves from 1 to {MAX_DEPTH}, as in expectimax:3."
        )
    if int(digits) > MAX_DEPTH:
        raise InputError(
            f"{name} is too deep to finish: each move of search costs about 15 times the last. "
            f"Use a depth from 1 to {MAX_DEPTH}."
        )
    return int(digits)


def _by_path(spec: str, rules: Rules, seed: int | None) -> Opponent:
    path = os.path.expanduser(spec)
    if not os.path.exists(path):
        names = ["random", "greedy", "expectimax:N", "champion", "perfect", *checkpoint_names()]
        raise InputError(
            f"{spec[:300]!r} is neither the name of an opponent nor a file or folder that exists. "
            f"{suggest(spec, names)}"
        )
    file = policy_file(Path(path))
    if file.suffix.lower() == ".onnx":
        return _from(file, Foreign(OnnxAgent(file, rules), rules, spec))
    return _from(file, Exported(spec, Export.load(file), seed))


def _from(file: Path, opponent: Opponent) -> Opponent:
    opponent.file = file
    return opponent
