"""Finds an agent from a name, a path or an object.

Users call `load_opponent`. The rest of the package calls `as_opponent`, which takes objects too.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack

from ..errors import InputError, brief, suggest, whole_number
from ..files import SHIPPED, PathLike, shipped_name
from ..game.options import RuleOptions, Rules, RulesLike
from ..networks.export import policy_file
from ..solver.storage import rule_flags
from .base import AgentLike, Opponent
from .checkpoints import checkpoint_files
from .checkpoints import checkpoint_names as checkpoint_names
from .exported import Sampled, check_fit
from .external.frameworks import Framework, add_framework, framework_of
from .external.objects import ExternalAgent
from .external.sb3 import agent as sb3
from .mcts.search import MAX_SIMULATIONS, GuidedSearch, is_guide_function
from .mixed import Mixed
from .scripted import MAX_DEPTH, SCRIPTED, Expectimax
from .stored import read_model, stored_agent
from .valued import JUDGED, judged_opponent

_PREFIX = re.compile(r"\s*(sample|(?:mcts|mixed):[^:]*):", re.IGNORECASE)
_MAX_PREFIXES = 3

add_framework(Framework(sb3.is_model, sb3.model_rules, sb3.Model))


def load_opponent(
    spec: PathLike, seed: int | None = None, **rule_options: Unpack[RuleOptions]
) -> Opponent:
    """Load an agent by name or path, for the rules that `rule_options` describe.

    `spec` is `random`, `greedy`, `expectimax:N`, `champion`, `perfect`, the name of a shipped
    checkpoint, or the path of an exported file or of a run folder. A word that is both a name and a
    path is refused: write `./word` or `shipped:word`.

    A prefix changes how the agent plays. `sample:` samples from its policy, `mcts:N:` adds a tree
    search of N simulations, and `mixed:SHARE:` makes that share of its moves at random.

    With no rule options, a file or a checkpoint plays the rules stored in it, and any other agent
    the classic game. `seed` fixes the random choices of `act` and `act_batch`.
    """
    return as_opponent(spec, rules_for(spec, rule_options or None), seed)


class TreeSearch(GuidedSearch):
    """An agent that improves a policy by Monte Carlo tree search with chance nodes.

    `guide` supplies the priors and the leaf values. It is an agent with a critic, or a function
    from `(observations, masks)` to probabilities [game, action] and the movers' expected scores
    [game], from 0 to 1. It is called on whole batches: once for the roots, and once for each
    simulation.

    A simulation selects a move by PUCT, with the constant `exploration`, and evaluates every face
    that can be rolled after it. The agent plays the most likely move of the policy that `search`
    returns. A game's result depends on its observation alone, and not on the rest of the batch.
    """

    def __init__(
        self,
        guide: AgentLike,
        simulations: int = 32,
        *,
        exploration: float = 0.25,
        seed: int | None = None,
        **rule_options: Unpack[RuleOptions],
    ) -> None:
        rules = rules_for(guide, rule_options or None)
        loaded = guide if is_guide_function(guide) else as_opponent(guide, rules, seed)
        super().__init__(loaded, simulations, exploration, rules, seed)


def as_opponent(agent: AgentLike, rules: Rules, seed: int | None = None) -> Opponent:
    """An agent as an `Opponent` for `rules`. One that was made for other rules is refused.

    Besides names and paths, it takes an `Opponent`, another library's model, and a user's own
    object or function.
    """
    if isinstance(agent, str):
        prefixes, spec = split_prefixes(agent)
        name = agent_name(spec)
        inner = _by_name(name, rules, seed) if name else _by_path(spec, rules, seed)
        return with_prefixes(prefixes, as_opponent(inner, rules), seed)
    if isinstance(agent, os.PathLike):
        agent = _by_path(os.fspath(agent), rules, seed)
    if not isinstance(agent, Opponent) and (framework := framework_of(agent)):
        agent = framework.adapt(agent, rules, seed)
    if not isinstance(agent, Opponent):
        return ExternalAgent(agent, rules, seed=seed)
    check_fit(agent.name, agent.rules, rules)
    return agent


def rules_for(agent: AgentLike, options: RulesLike | None) -> Rules:
    """The rules to play: `options` if given, else the agent's own, else the classic ones.

    `options` is a dict and not keywords, because betting has a `games` option, which would clash
    with the `games` parameter of the callers.
    """
    if options is None:
        return rules_of(agent) or Rules()
    if not isinstance(options, Mapping | Rules):
        raise InputError(f"rules must be a dict, such as {{'faces': 3}}, not {brief(options)}.")
    return options if isinstance(options, Rules) else Rules.from_options(options)


def rules_of(agent: AgentLike) -> Rules | None:
    """The rules of a loaded agent or model, an export, a run folder or a shipped checkpoint.

    None for an agent that plays several sets of rules, such as `greedy` or `selfplay`.
    """
    if isinstance(agent, Opponent):
        return agent.rules
    if not isinstance(agent, str | os.PathLike):
        return framework.rules(agent) if (framework := framework_of(agent)) else None
    if isinstance(agent, str):
        agent = split_prefixes(agent)[1]
        if name := agent_name(agent):
            known = list(checkpoint_files(name)) if name in checkpoint_names() else []
            return known[0] if len(known) == 1 else None
    if not os.path.exists(os.path.expanduser(agent)):
        return None
    return read_model(policy_file(Path(agent).expanduser())).rules


def first_rules(agents: Iterable[AgentLike]) -> Rules | None:
    """The rules of the first of `agents` that has rules of its own, if any has."""
    return next(filter(None, map(rules_of, agents)), None)


def split_prefixes(spec: str) -> tuple[list[str], str]:
    """Split a spec such as `sample:mcts:32:ppo` into ["sample", "mcts:32"] and "ppo"."""
    prefixes: list[str] = []
    if spec.startswith(SHIPPED):  # it qualifies the name, so it moves behind any prefixes
        prefixes, spec = split_prefixes(spec.replace(SHIPPED, ""))
        return prefixes, SHIPPED + spec
    while match := _PREFIX.match(spec):
        prefixes.append(match[1].lower())
        spec = spec[match.end() :]
        if len(prefixes) > _MAX_PREFIXES or sum(p.startswith("mcts") for p in prefixes) > 1:
            raise InputError(
                f"An agent takes up to {_MAX_PREFIXES} of sample:, mcts:N: and mixed:SHARE: "
                "before its name, and mcts once. Drop one."
            )
    return prefixes, spec


def with_prefixes(prefixes: list[str], agent: Opponent, seed: int | None = None) -> Opponent:
    """Wrap `agent` as the prefixes from `split_prefixes` say. The first is the outermost."""
    for prefix in reversed(prefixes):
        kind, _, number = prefix.partition(":")
        if kind == "mcts":
            given = int(number) if re.fullmatch("[0-9]{1,30}", number) else number
            simulations = whole_number("simulations", given, 1, MAX_SIMULATIONS)
            agent = TreeSearch(agent, simulations, seed=seed, **agent.rules.options())
        elif kind == "mixed":
            agent = Mixed(agent, number, seed)
        elif isinstance(agent, ExternalAgent) and not agent.has_probabilities:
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
    known = (*SCRIPTED, *JUDGED, *checkpoint_names())
    return name in known or name.partition(":")[0] == "expectimax"


def agent_name(word: str) -> str | None:
    """The built-in agent or checkpoint that `word` names, in lower case, or else None.

    A word that is both a name and an existing path is refused.
    """
    name = shipped_name(word, "agent", is_name)
    return name and name.strip().lower()


def _by_name(name: str, rules: Rules, seed: int | None) -> Opponent:
    if name in SCRIPTED:
        return SCRIPTED[name](name, rules, seed)
    if name.partition(":")[0] == "expectimax":
        return Expectimax(name, rules, seed, depth=_expectimax_depth(name), sees_wins=True)
    if name in JUDGED:
        return judged_opponent(name, rules, seed)
    files = checkpoint_files(name)
    if rules not in files and len(files) > 1:
        known = ", ".join(f"'{each}'" for each in files)
        raise InputError(
            f"{name} is shipped for the rules {known}, but the rules asked for are '{rules}'. "
            f"Train your own with `knucklebones train {name}{rule_flags(rules)} --out DIR`, or "
            "choose another agent."
        )
    return stored_agent(name, files.get(rules, next(iter(files.values()))), rules, seed)


def _expectimax_depth(name: str) -> int:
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
        names = [*SCRIPTED, "expectimax:N", *JUDGED, *checkpoint_names()]
        names += ["sample:AGENT", "mcts:N:AGENT", "mixed:SHARE:AGENT"]
        raise InputError(
            f"{spec[:300]!r} is neither the name of an agent nor a file or folder that exists. "
            f"{suggest(spec, names)}"
        )
    return stored_agent(spec, policy_file(Path(path)), rules, seed)
