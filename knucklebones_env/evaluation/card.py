"""`evaluate`: matches against chosen opponents, or the standard card."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import cast

from .. import __version__
from ..agents.base import AgentLike, Opponent
from ..agents.load import as_opponent, rules_for
from ..agents.playout import BATCH_SIZE, MAX_BATCH_SIZE, MAX_GAMES
from ..errors import InputError, whole_number
from ..files import SHIPPED
from ..game.options import RulesLike
from ..judges.find import find_judge, how_to_get_one, solve_if_quick
from ..results import Card, MatchResult, TournamentMatch
from ..solver.size import require_measurable
from .critic import measure_critic
from .exact_card import exact_figures
from .gap import play_for_gap
from .match import play_match
from .positions import SUITE_RULES, Suite, reported_positions, suite
from .query_budget import card_meter

# Papers compare cards, so these never change. Another standard card gets another version.
CARD_VERSION = 1
CARD_BASELINES = ("random", "greedy", "expectimax:3")
CARD_GAMES = 4000
CARD_SEED = 0
_CRITIC_GAMES = 1000


def evaluate(
    agent: AgentLike,
    against: AgentLike = None,
    *,
    rules: RulesLike | None = None,
    games: int = CARD_GAMES,
    seed: int = CARD_SEED,
    adjust: bool = True,
    exact: bool = False,
    batch_size: int = BATCH_SIZE,
    progress: Callable[[float, float], None] | None = None,
    max_questions: int | None = None,
) -> Card:
    """What `knucklebones evaluate --json` prints. docs/evaluation.md describes every key.

    `agent`, and each of `against`, is a name, a path, an opponent, a function of the observation,
    or an object with `act`, `act_batch` or `probabilities`. Without `against` this is the full
    card. `adjust=False` skips luck-adjusted scores, which take most of the time. `exact=True` adds
    exploitability and exact scores, in a small game. No number depends on `batch_size`. `rules`
    holds the rule options, as in `{"lines": True}`; without it, an export brings its own.

    `max_questions` caps the positions that your own agents are asked about. The games come first,
    and the test positions get what is left. Games that are unlikely to fit are refused beforehand.
    """
    game_rules = rules_for(agent, rules)
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    batch_size = whole_number("batch_size", batch_size, 1, MAX_BATCH_SIZE)
    max_queries = None if max_questions is None else whole_number("max_questions", max_questions, 1)
    if exact:
        require_measurable(game_rules)
    player, full = as_opponent(agent, game_rules), against is None
    specs = [SHIPPED + name for name in CARD_BASELINES] if full else against
    if isinstance(specs, str) or not isinstance(specs, Sequence):
        specs = [specs]
    opponents = [as_opponent(each, game_rules) for each in specs]
    if not opponents:
        raise InputError("against is empty. Name an opponent, or leave it out for the full card.")
    notes: list[str] = []
    judged = adjust or full or (exact and player.has_critic)
    if judged:
        solve_if_quick(game_rules)
    judge = find_judge(game_rules) if judged else None
    if judged and judge is None:
        notes.append(
            "Luck-adjusted scores, the gap and the optimal values need a judge. "
            + how_to_get_one(game_rules)
        )
    solved = game_rules == SUITE_RULES or (judge is not None and judge.exact)
    positions = reported_positions(game_rules) if full and solved else None
    done, total = 0, games * (len(opponents) + full)
    critic_games = min(games, _CRITIC_GAMES) if (full or exact) and player.has_critic else 0
    # The critic plays both seats, and is asked for a move and a value at each turn.
    games_of_agent = {**dict.fromkeys(opponents, games), player: total + 4 * critic_games}
    meter = card_meter(
        player, games_of_agent, len(positions or ()), exact=exact, max_queries=max_queries
    )

    def on_batch(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    results: list[MatchResult] = []
    card: Card = {
        "agent": player.name,
        "agent_sha256": player.fingerprint(),
        "protocol": CARD_VERSION if full and (games, seed) == (CARD_GAMES, CARD_SEED) else None,
        "rules": game_rules.options(),
        "seed": seed,
        "versions": versions(),
        "values": None if judge is None else "table" if judge.exact else "champion",
        "judge": judge.name if judge else None,
        "results": results,
        "notes": notes,
    }
    with meter.running():
        figures = exact_figures(player, opponents) if exact else None
        mover = figures.player if figures else player
        for opponent in opponents:
            match = play_match(
                mover,
                opponent,
                games=games,
                seed=seed,
                judge=judge if adjust else None,
                batch_size=batch_size,
                on_batch=on_batch,
            )
            results.append(cast(MatchResult, {"opponent": opponent.name, **match.summary()}))
        if full:
            card.update({"suite": None, "regret_by_stage": None})
            # An agent with a random stream of its own repeats a standard card in this order alone.
            if suite_first := positions and game_rules == SUITE_RULES and max_queries is None:
                _add_positions(card, mover, suite(), seed, batch_size)
            card.update({"gap": None, "worst_moves": []})
            if judge:
                gap_games = play_for_gap(mover, judge, games, seed, batch_size, on_batch)
                card.update({"gap": gap_games.gap(), "worst_moves": gap_games.worst.moves()})
            if not solved:
                notes.append("Regret by stage needs a solved table, which these rules lack.")
        if full or exact:
            card["critic"] = None
        if critic_games:
            own_values, searching_judge = (
                figures.own_values if figures else None,
                judge and judge.searching(),
            )
            card["critic"] = critic = measure_critic(
                mover, searching_judge, critic_games, seed, batch_size, own_values
            )
            if outside := critic["outside"]:
                notes.append(
                    f"{100 * outside:.3g}% of the critic's values lie outside 0 to 1. A value is "
                    "an expected score, so if it predicts rewards from -1 to 1, give "
                    "(value + 1) / 2."
                )
        if positions and not suite_first:
            remaining = len(positions) if max_queries is None else max_queries - meter.queries
            if remaining:
                _add_positions(card, mover, positions.subsample(remaining), seed, batch_size)
            if remaining < len(positions):
                card["protocol"] = None
                notes.append(
                    f"max_questions left room for {remaining:,} of the {len(positions):,} test "
                    "positions."
                )
    if figures:
        card["exploitability"] = figures.exploitability
        for result, score in zip(results, figures.scores, strict=True):
            result["exact_score"] = score
        notes += figures.notes
    on_batch(total - done)
    forfeits = [forfeit_notes(player.name, result) for result in results]
    forfeits += [each.notes() for each in dict.fromkeys([player, *opponents])]
    card["notes"] = [note for about_one in forfeits for note in about_one] + notes
    return card


def _add_positions(
    card: Card, player: Opponent, positions: Suite, seed: int, batch_size: int
) -> None:
    actions = positions.actions(player, seed, batch_size)
    card["suite"] = positions.report(actions) if positions.rules == SUITE_RULES else None
    card["regret_by_stage"] = positions.by_stage(actions)


def forfeit_notes(name: str, result: MatchResult | TournamentMatch) -> list[str]:
    """A sentence for each side of a match that lost games by an illegal move."""
    rival = result["opponent"]
    sides = ((name, rival, result["forfeits"]), (rival, name, result["opponent_forfeits"]))
    return [
        f"{loser} forfeited {count:,} of {result['games']:,} games against {winner} by an "
        "illegal move. Each counts as a loss."
        for loser, winner, count in sides
        if count
    ]


def versions(*others: str) -> dict[str, str]:
    """Of this package, Python, and the libraries that results depend on."""
    libraries = {name: metadata.version(name) for name in ("numpy", "numba", *others)}
    return {"knucklebones-env": __version__, "python": platform.python_version(), **libraries}
