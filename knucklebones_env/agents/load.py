"""Finds an agent from a name, a path or an object."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError, brief, suggest
from ..files import PathLike, shipped
from ..game.options import Rules
from ..networks.export import POLICY_FILE, policy_file
from .base import Opponent
from .exported import Sampled, check_fit
from .external.frameworks import Framework, add_framework, framework_of
from .external.objects import Foreign
from .external.sb3 import agent as sb3
from .mcts.search import GuidedSearch, is_network
from .mixed import Mixed
from .scripted import MAX_DEPTH, Random, Search
from .stored import read_model, stored_agent
from .valued import JUDGED, judged_opponent

_BUILT_IN = ("random", "greedy", "expectimax:N", *JUDGED)
_PREFIX = re.compile(r"\s*(sample|(?:mcts|mixed):[^:]*):", re.IGNORECASE)
_MOST_PREFIXES = 3

add_framework(Framework(sb3.is_model, sb3.model_rules, sb3.Model))


def load_opponent(spec: PathLike, seed: int | None = None, **rule_options: Any) -> Opponent:
    """An agent by name or path, for the rules that `rule_options` describe.

    `spec` is `random`, `greedy`, `expectimax:N`, `champion`, `champion-2`, `perfect`, the name of
    a shipped checkpoint, or the path of an exported file or of a run folder. Any of them may follow
    `sample:`, `mcts:N:` or `mixed:SHARE:`. A name wins over a path that is spelled the same;
    write `./name` for that. `seed` fixes its random choices.
    """
    return as_opponent(spec, Rules.from_options(rule_options), seed)


class TreeSearch(GuidedSearch):
    """Looks ahead from a policy with a critic, and plays the likeliest move of `Found.policy`.

    `guide` is an agent with a critic, or a function from `(observations, masks)` to probabilities
    [game, action] and the movers' expected scores [game]. It is called once for the roots and once
    a simulation. A simulation tries one move in each game, and values every face that can follow.
    What is found for a game depends on its observation alone.
    """

    def __init__(
        self,
        guide: Any,
        simulations: int = 32,
        *,
        exploration: float = 0.25,
        seed: int | None = None,
        **rule_options: Any,
    ) -> None:
        rules = rules_for(guide, rule_options or None)
        loaded = guide if is_network(guide) else as_opponent(guide, rules, seed)
        super().__init__(loaded, simulations, exploration, rules, seed)


def checkpoint_names() -> list[str]:
    """The shipped policies. The judges beside them play as `champion`."""
    names = (file.parent.name for file in shipped("checkpoints").glob(f"*/{POLICY_FILE}"))
    return sorted(name for name in names if not name.startswith("judge-"))


def as_opponent(agent: Any, rules: Rules, seed: int | None = None) -> Opponent:
    """Like `load_opponent`, but also takes an `Opponent`, or a user's own object or function."""
    if isinstance(agent, str):
        prefixes, spec = split_prefixes(agent)
        inner = _by_name(spec.strip().lower(), rules, seed) or _by_path(spec, rules, seed)
        return with_prefixes(prefixes, as_opponent(inner, rules), seed)
    if isinstance(agent, os.PathLike):
        agent = _by_path(os.fspath(agent), rules, seed)
    if not isinstance(agent, Opponent) and (framework := framework_of(agent)):
        agent = framework.adapt(agent, rules, seed)
    if not isinstance(agent, Opponent):
        return Foreign(agent, rules, seed=seed)
    check_fit(agent.name, agent.rules, rules)
    return agent


def rules_for(agent: Any, options: Mapping[str, Any] | Rules | None) -> Rules:
    """The rules asked for; without any, those that the agent brings, or else the classic ones.

    They come as a dict and not as keywords, because betting has a `games` option of its own.
    """
    if options is None:
        return rules_of(agent) or Rules()
    if not isinstance(options, Mapping | Rules):
        raise InputError(f"rules must be a dict, such as {{'faces': 3}}, not {brief(options)}.")
    return options if isinstance(options, Rules) else Rules.from_options(options)


def rules_of(agent: Any) -> Rules | None:
    """The rules of a loaded agent or model, an export, a run folder or a shipped checkpoint."""
    if isinstance(agent, Opponent):
        return agent.rules
    if not isinstance(agent, str | os.PathLike):
        return framework.rules(agent) if (framework := framework_of(agent)) else None
    if isinstance(agent, str):
        agent = split_prefixes(agent)[1]
        if (name := agent.strip().lower()) in checkpoint_names():
            agent = shipped("checkpoints") / name
        elif name in _BUILT_IN:
            return None
    if not os.path.exists(os.path.expanduser(agent)):
        return None
    return read_model(policy_file(Path(agent).expanduser())).rules


def first_rules(agents: Iterable[Any]) -> Rules | None:
    """Those of the first agent that brings any."""
    return next(filter(None, map(rules_of, agents)), None)


def split_prefixes(spec: str) -> tuple[list[str], str]:
    """`sample:mcts:32:ppo` as ["sample", "mcts:32"] and "ppo"."""
    prefixes: list[str] = []
    while found := _PREFIX.match(spec):
        prefixes.append(found[1].lower())
        spec = spec[found.end() :]
        if len(prefixes) > _MOST_PREFIXES or sum(p.startswith("mcts") for p in prefixes) > 1:
            raise InputError(
                f"An agent takes up to {_MOST_PREFIXES} of sample:, mcts:N: and mixed:SHARE: "
                "before its name, and mcts once. Drop one."
            )
    return prefixes, spec


def with_prefixes(prefixes: list[str], agent: Opponent, seed: int | None = None) -> Opponent:
    for prefix in reversed(prefixes):
        kind, _, number = prefix.partition(":")
        if kind == "mcts":
            count: Any = int(number) if re.fullmatch("[0-9]{1,30}", number) else number
            agent = TreeSearch(agent, count, seed=seed, **agent.rules.options())
        elif kind == "mixed":
            agent = Mixed(agent, number, seed)
        elif isinstance(agent, Foreign) and not agent.has_probabilities:
            raise InputError(
                f"{agent.name} gives moves alone, so there is nothing to sample from. Drop "
                "'sample:', or give it probabilities(observations, masks)."
            )
        else:
            agent = Sampled(agent, seed)
    return agent


def is_name(spec: str) -> bool:
    """Whether `spec` names a built-in agent or a shipped checkpoint."""
    name = spec.strip().lower()
    return name in (*_BUILT_IN, *checkpoint_names()) or name.partition(":")[0] == "expectimax"


def _by_name(name: str, rules: Rules, seed: int | None) -> Opponent | None:
    if name == "random":
        return Random(name, rules, seed)
    if name == "greedy":
        return Search(name, rules, seed, depth=1, sees_wins=False)
    if name.partition(":")[0] == "expectimax":
        return Search(name, rules, seed, depth=_depth(name), sees_wins=True)
    if name in JUDGED:
        return judged_opponent(name, rules, seed)
    if name in checkpoint_names():
        return stored_agent(name, shipped("checkpoints") / name / POLICY_FILE, rules, seed)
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
        names = [*_BUILT_IN, *checkpoint_names(), "sample:AGENT", "mcts:N:AGENT"]
        raise InputError(
            f"{spec[:300]!r} is neither the name of an agent nor a file or folder that exists. "
            f"{suggest(spec, [*names, 'mixed:SHARE:AGENT'])}"
        )
    return stored_agent(spec, policy_file(Path(path)), rules, seed)
