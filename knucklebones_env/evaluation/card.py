"""`evaluate`: matches against chosen opponents, or the whole frozen protocol."""

from __future__ import annotations

import hashlib
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from typing import Any

from .. import __version__
from ..errors import InputError, whole_number
from ..game.options import Rules
from ..opponents.base import Opponent
from ..opponents.lookup import as_opponent
from ..solver.table import MissingTableError
from ..solver.values import Lookahead, Values
from .analysis import best_values
from .intervals import mean_interval
from .match import play_match
from .play import BATCH_SIZE, MAX_GAMES
from .regret import summed_regrets
from .suite import SUITE_RULES, suite

# Papers compare cards, so these never change. Another protocol gets another version.
PROTOCOL_VERSION = 1
PROTOCOL_BASELINES = ("random", "greedy", "expectimax:3")
PROTOCOL_GAMES = 4000
PROTOCOL_SEED = 0


def evaluate(
    agent: Any,
    against: Any = None,
    *,
    rules: Mapping[str, Any] | None = None,
    games: int = PROTOCOL_GAMES,
    seed: int = PROTOCOL_SEED,
    adjust: bool = True,
    batch_size: int = BATCH_SIZE,
    progress: Callable[[float, float], None] | None = None,
) -> dict[str, Any]:
    """What `knucklebones evaluate --json` prints. docs/evaluation.md describes every key.

    `agent`, and each of `against`, is a name, a path, an opponent, a function of the observation,
    or an object with `act` or `act_batch`. Without `against` this is the full card. `adjust=False`
    skips luck-adjusted scores, which take most of the time. No number depends on `batch_size`.
    `rules` holds the rule options, as in `{"lines": True}`.
    """
    chosen = rules_for(agent, rules)
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    player, full = as_opponent(agent, chosen), against is None
    listed = PROTOCOL_BASELINES if full else against
    single = isinstance(listed, str | os.PathLike) or not isinstance(listed, Sequence)
    opponents = [as_opponent(each, chosen) for each in ([listed] if single else listed)]
    if not opponents:
        raise InputError("against is empty. Name an opponent, or leave it out for the full card.")
    notes: list[str] = []
    values = _value_function(chosen, notes) if adjust or full else None

    done, total = 0, games * (len(opponents) + full)

    def played(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    results = []
    for opponent in opponents:
        match = play_match(
            player,
            opponent,
            games=games,
            seed=seed,
            values=values if adjust else None,
            batch_size=batch_size,
            played=played,
        )
        results.append({"opponent": opponent.name, **match.summary()})

    standard = full and (games, seed) == (PROTOCOL_GAMES, PROTOCOL_SEED)
    card: dict[str, Any] = {
        "agent": player.name,
        "agent_sha256": agent_hash(player),
        "protocol": PROTOCOL_VERSION if standard else None,
        "rules": chosen.options(),
        "seed": seed,
        "versions": versions(),
        "values": None if values is None else "table" if values.exact else "champion",
        "results": results,
    }
    if full:
        card["suite"] = suite().score(player, seed, batch_size) if chosen == SUITE_RULES else None
        card["gap"] = values and _gap(player, values, games, seed, batch_size)
        if chosen != SUITE_RULES:
            notes.append("The test suite holds the classic game with six faces alone.")
        played(games)
    return card | {"notes": notes}


def rules_for(agent: Any, options: Mapping[str, Any] | None) -> Rules:
    """The rules asked for. An opponent that is already loaded brings its own.

    They come as a dict and not as keywords, because betting has a `games` option of its own.
    """
    if isinstance(agent, Opponent) and options is None:
        return agent.rules
    return Rules.from_options(options or {})


def _value_function(rules: Rules, notes: list[str]) -> Values | None:
    lacking = "Luck-adjusted scores and the gap need exact values"
    if not rules.classic:
        notes.append(f"{lacking}, which the rules '{rules}' lack. Dice are paired instead.")
        return None
    try:
        return best_values(rules.faces)
    except MissingTableError:
        notes.append(f"{lacking}. Get them with `knucklebones solve --faces {rules.faces}`.")
        return None


def _gap(agent: Opponent, values: Values, games: int, seed: int, batch_size: int) -> dict[str, Any]:
    judge = values if values.exact else Lookahead(values, 1)
    totals = summed_regrets(agent, judge, games, seed, batch_size=batch_size)
    points, low, high = (100 * bound for bound in mean_interval(totals))
    return {"points": points, "low": low, "high": high, "games": games, "exact": values.exact}


def agent_hash(agent: Opponent) -> str:
    """SHA-256 of the agent's file: its weights, or its Python source. Without one, of its name."""
    if agent.file is None:
        return hashlib.sha256(agent.name.encode()).hexdigest()
    with agent.file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def versions(*others: str) -> dict[str, str]:
    """Of this package, Python, and the libraries that results depend on."""
    found = {name: metadata.version(name) for name in ("numpy", "numba", *others)}
    return {"knucklebones-env": __version__, "python": platform.python_version(), **found}
