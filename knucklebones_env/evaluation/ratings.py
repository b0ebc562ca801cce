"""A round robin, with Bradley-Terry ratings from choix."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, count, islice

import numpy as np
from numpy.typing import NDArray

from ..agents.base import AgentLike
from ..agents.load import as_opponent, first_rules, rules_for
from ..agents.playout import MAX_GAMES
from ..errors import InputError, whole_number
from ..game.options import RulesLike
from ..results import Tournament, TournamentMatch
from .card import forfeit_notes, versions
from .match import Match, play_match

MAX_AGENTS = 64
_ELO = 400 / np.log(10)
_RESAMPLES = 500


def tournament(
    agents: Iterable[AgentLike] | Mapping[str, AgentLike],
    *,
    rules: RulesLike | None = None,
    games: int = 2000,
    seed: int = 0,
    progress: Callable[[float, float], None] | None = None,
) -> Tournament:
    """What `knucklebones tournament --json` prints. Every two agents play `games` games.

    A dict of agents gives them its keys as names.
    """
    given = agents.values() if isinstance(agents, Mapping) else agents
    is_iterable = isinstance(given, Iterable) and not isinstance(given, str)
    entrants = list(islice(given, MAX_AGENTS + 1)) if is_iterable else []
    if not 2 <= len(entrants) <= MAX_AGENTS:
        raise InputError(f"A tournament needs a list or dict of 2 to {MAX_AGENTS} agents.")
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    game_rules = rules_for(None, first_rules(entrants) if rules is None else rules)
    players = [as_opponent(agent, game_rules) for agent in entrants]
    keys = agents if isinstance(agents, Mapping) else (player.name for player in players)
    names = _distinct([str(key) for key in keys])
    pairings = list(combinations(range(len(players)), 2))

    matches: dict[tuple[int, int], Match] = {}
    cross_table: list[list[float | None]] = [[None] * len(players) for _ in players]
    for number, (a, b) in enumerate(pairings):
        # Each match has dice of its own, since the intervals take matches to be independent.
        own_seed = seed * MAX_AGENTS**2 + number
        match = matches[a, b] = play_match(players[a], players[b], games=games, seed=own_seed)
        score = float(match.scores.mean(dtype=np.float64))
        cross_table[a][b], cross_table[b][a] = score, 1 - score
        if progress:
            progress(number + 1, len(pairings))

    ratings, low, high = _ratings(matches, len(players), np.random.default_rng(seed))
    results: list[TournamentMatch] = [
        {"agent": names[a], "opponent": names[b], **match.summary()}
        for (a, b), match in matches.items()
    ]
    return {
        "rules": game_rules.options(),
        "seed": seed,
        "games": games,
        "versions": versions("choix"),
        "agents": names,
        "cross_table": cross_table,
        "ratings": [
            {
                "agent": names[k],
                "rating": float(ratings[k]),
                "low": float(low[k]),
                "high": float(high[k]),
                "agent_sha256": players[k].fingerprint(),
            }
            for k in np.argsort(-ratings, kind="stable")
        ],
        "matches": results,
        "notes": [note for result in results for note in forfeit_notes(result["agent"], result)],
    }


def _distinct(names: list[str]) -> list[str]:
    """A repeat gets the lowest number that makes a name which nobody else has."""
    given: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in count(2))
        free = (each for each in numbered if each not in names and each not in given)
        given.append(next(free) if name in given else name)
    return given


def _ratings(
    matches: dict[tuple[int, int], Match], size: int, rng: np.random.Generator
) -> tuple[NDArray[np.float64], ...]:
    """Bradley-Terry ratings [agent], in Elo points around 0, and their 95% bounds.

    P(a beats b) = sigmoid(r[a] - r[b]) is fitted by maximum likelihood, with a draw as half a win.
    The bounds are a percentile bootstrap, which resamples each match's games or pairs of games.
    """
    import choix

    points = np.zeros((1 + _RESAMPLES, size, size))  # [sample, winner, loser]; the first is real
    for (a, b), match in matches.items():
        games, unit = len(match.scores), 2 if match.paired else 1
        units = match.scores[: max(unit, games - games % unit)]
        outcomes, counts = np.unique(
            units.reshape(-1, min(unit, games)).mean(1), return_counts=True
        )
        # Half a game each way keeps ratings finite, and their bounds apart, after a clean sweep.
        outcomes, weights = np.append(outcomes, [0, 1]), np.append(counts, [0.5, 0.5])
        resampled = rng.multinomial(counts.sum(), weights / weights.sum(), _RESAMPLES)
        won = np.append(
            match.scores.sum(dtype=np.float64), games * resampled @ outcomes / counts.sum()
        )
        points[:, a, b], points[:, b, a] = won + 0.5, games - won + 0.5
    fitted = _ELO * np.array([choix.ilsr_pairwise_dense(each, max_iter=1000) for each in points])
    low, high = np.percentile(fitted[1:], [2.5, 97.5], axis=0)
    return fitted[0], np.minimum(low, fitted[0]), np.maximum(high, fitted[0])
