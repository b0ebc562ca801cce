"""Regret on fixed positions with exact move values.

The classic game's are shipped, and need no table: the test positions for reporting, and the
selection set for picking checkpoints and settings. They share no position. tools/make_suite.py made
both files, and a change would get a new version. Other solved games' are drawn from their tables.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from ..agents.base import AgentLike, Opponent, games_of
from ..agents.external.meter import QueryMeter
from ..agents.load import as_opponent, rules_for
from ..agents.playout import BATCH_SIZE
from ..errors import whole_number
from ..game import rows
from ..game.chance import unrelated_seeds
from ..game.duels import duels
from ..game.layout import Floats, Ints, States, blank_states
from ..game.options import ROWS, Rules, RulesLike
from ..game.position import format_position
from ..game.transitions import copied, joined
from ..records.answer_key import answer_key
from ..records.sampling import STAGES, stages_of, visited_positions
from ..results import Regret, StageRegret, SuiteResult, WorstMove
from .intervals import mean_interval
from .review import is_best, regrets

VERSION = 1
FILE = Path(__file__).with_name(f"suite-{VERSION}.safetensors")
SELECTION_FILE = Path(__file__).with_name(f"selection-{VERSION}.safetensors")
SUITE_RULES = Rules()
SOURCES = ("strong", "middling", "random")
DRAWN = 10_000  # test positions under other rules
_DRAWN_SEED = 7_000_000
WIN, FULL_ROW = 65534, 65535  # as stored values


@dataclass(frozen=True, eq=False)
class Suite:
    """A set of positions with the exact value of each move, for the mover."""

    states: States  # [n]; in a shipped set, with player 0 to move
    values: Floats  # [n, action]; NaN where masked
    sources: Ints  # [n]: in a shipped set, the kind of play that reached it, as a place in SOURCES
    rules: Rules = SUITE_RULES

    def __len__(self) -> int:
        return len(self.states)

    def subsample(self, count: int) -> Suite:
        """At most `count` of them, evenly spaced, since they are stored by source."""
        count = min(count, len(self))
        kept = np.arange(count) * len(self) // count
        return Suite(copied(self.states, kept), self.values[kept], self.sources[kept], self.rules)

    def actions(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> Ints:
        """[n]: the agent's move in each position. Each has its own random stream, from `seed`."""
        games = games_of(self.rules, self.states.copy())
        games.seed(unrelated_seeds(seed, len(games)))
        parts = np.split(games.all_indices, range(batch_size, len(games), batch_size))
        return np.concatenate([agent.choose(games, part) for part in parts])

    def regrets(self, agent: Opponent) -> Floats:
        return regrets(self.values, self.actions(agent))

    def by_stage(self, actions: Ints) -> dict[str, StageRegret]:
        """What `regret_by_stage` gives."""
        move_regrets, stages = regrets(self.values, actions), stages_of(self.states)
        parts = {"all": move_regrets} | {
            name: move_regrets[stages == k] for k, name in enumerate(STAGES)
        }
        return {name: _with_interval(part) for name, part in parts.items()}

    def score(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> SuiteResult:
        return self.report(self.actions(agent, seed, batch_size))

    def report(self, actions: Ints) -> SuiteResult:
        """The card's `suite`, for a shipped set: regrets, and the worst of `actions`."""
        move_regrets, stages = regrets(self.values, actions), stages_of(self.states)
        legal = (actions[:, None] == np.arange(ROWS)) & ~np.isnan(self.values)
        worst = np.argsort(-move_regrets, kind="stable")[:3]
        return {
            "version": VERSION,
            **_summary(move_regrets),
            "illegal_moves": int((~legal.any(axis=1)).sum()),
            "by_stage": {
                name: _summary(move_regrets[stages == k]) for k, name in enumerate(STAGES)
            },
            "by_source": {
                name: _summary(move_regrets[self.sources == k]) for k, name in enumerate(SOURCES)
            },
            "worst_moves": [
                self._move(k, actions[k], move_regrets[k])
                for k in worst
                if not is_best(move_regrets[k])
            ],
        }

    def _move(self, k: int, action: int, move_regrets: float) -> WorstMove:
        own, facing = (tuple(map(rows.decode, side)) for side in self.states["rows"][k])
        return {
            "position": format_position((own, facing)),
            "die": int(self.states["die"][k]),
            "action": int(action),
            "values": [None if np.isnan(v) else round(float(v), 5) for v in self.values[k]],
            "regret": round(100 * float(move_regrets), 3),
        }


def _summary(move_regrets: Floats) -> Regret:
    if not len(move_regrets):
        return {"positions": 0, "regret": None, "best_moves": None}
    return {
        "positions": len(move_regrets),
        "regret": 100 * float(move_regrets.mean(dtype=np.float64)),
        "best_moves": float(is_best(move_regrets).mean()),
    }


def _with_interval(move_regrets: Floats) -> StageRegret:
    if not len(move_regrets):
        return {**_summary(move_regrets), "low": None, "high": None}
    _, low, high = mean_interval(move_regrets)
    return {**_summary(move_regrets), "low": 100 * low, "high": 100 * high}


def regret_by_stage(
    agent: AgentLike,
    *,
    rules: RulesLike | None = None,
    positions: int | None = None,
    seed: int = 0,
) -> dict[str, StageRegret]:
    """An agent's regret a move on the test positions of a solved game. This is not the gap.

    Gives `all`, `early`, `middle` and `late`. Each has its number of `positions`, the `regret` in
    points with a 95% interval from `low` to `high`, and the share of `best_moves`. An illegal move
    gives up the position's whole value. `agent` and `rules` are as `evaluate` takes them.
    `positions` is the most to ask about, and `seed` fixes a built-in agent's random choices.
    """
    game_rules, seed = rules_for(agent, rules), whole_number("seed", seed, 0)
    limit = None if positions is None else whole_number("positions", positions, 1)
    player, test_set = as_opponent(agent, game_rules), reported_positions(game_rules)
    test_set = test_set.subsample(limit or len(test_set))
    with QueryMeter(lambda _: len(test_set), "To ask fewer, set `positions`.").running():
        return test_set.by_stage(test_set.actions(player, seed))


def reported_positions(rules: Rules) -> Suite:
    """The test positions of any solved game."""
    return suite() if rules == SUITE_RULES else _sampled_suite(rules)


@functools.lru_cache(maxsize=8)
def _sampled_suite(rules: Rules) -> Suite:
    """Test positions for rules that ship none. Each has a real choice, and is from its own game."""
    judge, rng, parts = answer_key(rules), np.random.default_rng(_DRAWN_SEED), []
    for visited, games in visited_positions(judge, _DRAWN_SEED):
        values = judge.action_values(visited)
        has_choice = ~is_best(np.nanmax(values, axis=1) - np.nanmin(values, axis=1))
        turns = rng.permutation(np.flatnonzero(has_choice))
        parts.append(copied(visited, turns[np.unique(games[turns], return_index=True)[1]]))
        if sum(map(len, parts)) >= DRAWN:
            break
    states = joined(parts)[:DRAWN]
    return Suite(states, judge.action_values(states), np.zeros(DRAWN, np.int64), rules)


def suite() -> Suite:
    """The positions that the card reports on. Nothing may be picked by them."""
    return _load(FILE)


def selection() -> Suite:
    """The positions that checkpoints and settings are picked by."""
    return _load(SELECTION_FILE)


@functools.cache
def _load(file: Path) -> Suite:
    stored = safetensors.numpy.load_file(file)
    states = blank_states(SUITE_RULES, len(stored["dice"]))
    # The file stores each row with its facing row as one number, and dice from 0.
    states["rows"] = duels().codes[stored["positions"]].transpose(0, 2, 1)
    states["die"] = stored["dice"] + 1
    values = np.where(stored["values"] == FULL_ROW, np.nan, stored["values"] / WIN)
    return Suite(states, values.astype(np.float32), stored["sources"].astype(np.int64))
