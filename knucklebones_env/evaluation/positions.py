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
    states: States  # [n]; in a shipped set, with player 0 to move
    values: Floats  # [n, action]; NaN where masked
    sources: Ints  # [n]: in a shipped set, the kind of play that reached it, as a place in SOURCES
    rules: Rules = SUITE_RULES

    def __len__(self) -> int:
        return len(self.states)

    def some(self, count: int) -> Suite:
        """At most `count` of them, evenly spaced, since they are stored by source."""
        count = min(count, len(self))
        kept = np.arange(count) * len(self) // count
        return Suite(copied(self.states, kept), self.values[kept], self.sources[kept], self.rules)

    def actions(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> Ints:
        games = games_of(self.rules, self.states.copy())
        games.seed(unrelated_seeds(seed, len(games)))
        parts = np.split(games.all_indices, range(batch_size, len(games), batch_size))
        return np.concatenate([agent.choose(games, part) for part in parts])

    def regrets(self, agent: Opponent) -> Floats:
        return regrets(self.values, self.actions(agent))

    def by_stage(self, actions: Ints) -> dict[str, StageRegret]:
        """What `regret_by_stage` gives."""
        given_up, stages = regrets(self.values, actions), stages_of(self.states)
        parts = {"all": given_up} | {name: given_up[stages == k] for k, name in enumerate(STAGES)}
        return {name: _with_interval(part) for name, part in parts.items()}

    def score(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> SuiteResult:
        return self.report(self.actions(agent, seed, batch_size))

    def report(self, actions: Ints) -> SuiteResult:
        """The card's `suite`, for a shipped set: regrets, and the worst of `actions`."""
        given_up, stages = regrets(self.values, actions), stages_of(self.states)
        legal = (actions[:, None] == np.arange(ROWS)) & ~np.isnan(self.values)
        worst = np.argsort(-given_up, kind="stable")[:3]
        return {
            "version": VERSION,
            **_figures(given_up),
            "illegal_moves": int((~legal.any(axis=1)).sum()),
            "by_stage": {name: _figures(given_up[stages == k]) for k, name in enumerate(STAGES)},
            "by_source": {
                name: _figures(given_up[self.sources == k]) for k, name in enumerate(SOURCES)
            },
            "worst_moves": [
                self._move(k, actions[k], given_up[k]) for k in worst if not is_best(given_up[k])
            ],
        }

    def _move(self, k: int, action: int, given_up: float) -> WorstMove:
        own, facing = (tuple(map(rows.decode, side)) for side in self.states["rows"][k])
        return {
            "position": format_position((own, facing)),
            "die": int(self.states["die"][k]),
            "action": int(action),
            "values": [None if np.isnan(v) else round(float(v), 5) for v in self.values[k]],
            "regret": round(100 * float(given_up), 3),
        }


def _figures(given_up: Floats) -> Regret:
    if not len(given_up):
        return {"positions": 0, "regret": None, "best_moves": None}
    return {
        "positions": len(given_up),
        "regret": 100 * float(given_up.mean(dtype=np.float64)),
        "best_moves": float(is_best(given_up).mean()),
    }


def _with_interval(given_up: Floats) -> StageRegret:
    if not len(given_up):
        return {**_figures(given_up), "low": None, "high": None}
    _, low, high = mean_interval(given_up)
    return {**_figures(given_up), "low": 100 * low, "high": 100 * high}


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
    chosen, seed = rules_for(agent, rules), whole_number("seed", seed, 0)
    most = None if positions is None else whole_number("positions", positions, 1)
    player, asked = as_opponent(agent, chosen), reported_positions(chosen)
    asked = asked.some(most or len(asked))
    with QueryMeter(lambda _: len(asked), "To ask fewer, set `positions`.").running():
        return asked.by_stage(asked.actions(player, seed))


def reported_positions(rules: Rules) -> Suite:
    """The test positions of any solved game."""
    return suite() if rules == SUITE_RULES else _drawn(rules)


@functools.lru_cache(maxsize=8)
def _drawn(rules: Rules) -> Suite:
    """Like the shipped ones, each has a real choice and comes from a game of its own."""
    judge, random, parts = answer_key(rules), np.random.default_rng(_DRAWN_SEED), []
    for met, games in visited_positions(judge, _DRAWN_SEED):
        values = judge.action_values(met)
        choice = ~is_best(np.nanmax(values, axis=1) - np.nanmin(values, axis=1))
        turns = random.permutation(np.flatnonzero(choice))
        parts.append(copied(met, turns[np.unique(games[turns], return_index=True)[1]]))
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
