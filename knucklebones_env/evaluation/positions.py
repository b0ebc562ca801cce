"""Frozen classic positions with exact move values, which need no table.

The test suite is for reporting, and the selection set for picking checkpoints and settings. They
share no position. tools/make_suite.py made both files, and a change would get a new version.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ..agents.base import Opponent, games_of
from ..agents.playout import BATCH_SIZE
from ..game import rows
from ..game.chance import unrelated_seeds
from ..game.duels import duels
from ..game.layout import Floats, Ints, States, blank_states
from ..game.options import ROWS, Rules
from ..game.position import format_position
from .review import is_best, regrets

VERSION = 1
FILE = Path(__file__).with_name(f"suite-{VERSION}.safetensors")
SELECTION_FILE = Path(__file__).with_name(f"selection-{VERSION}.safetensors")
SUITE_RULES = Rules()
SOURCES = ("strong", "middling", "random")
STAGES = {"early": 0, "middle": 8, "late": 13}  # the fewest dice on both grids together
WIN, FULL_ROW = 65534, 65535  # as stored values


@dataclass(frozen=True, eq=False)
class Suite:
    states: States  # [n], with player 0 to move
    values: Floats  # [n, row]; NaN for a full row
    sources: Ints  # [n]: the kind of play that reached it, as a place in SOURCES

    def actions(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> Ints:
        games = games_of(SUITE_RULES, self.states.copy())
        games.seed(unrelated_seeds(seed, len(games)))
        parts = np.split(games.everyone, range(batch_size, len(games), batch_size))
        return np.concatenate([agent.choose(games, part) for part in parts])

    def regrets(self, agent: Opponent) -> Floats:
        return regrets(self.values, self.actions(agent))

    def score(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> dict[str, Any]:
        """Regret per move in points and the share of best moves, and the agent's worst moves."""
        actions = self.actions(agent, seed, batch_size)
        given_up = regrets(self.values, actions)
        on_grids = rows.FILL[self.states["rows"]].sum(axis=(1, 2))
        stages = np.digitize(on_grids, list(STAGES.values())) - 1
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

    def _move(self, k: int, action: int, given_up: float) -> dict[str, Any]:
        own, facing = (tuple(map(rows.decode, side)) for side in self.states["rows"][k])
        return {
            "position": format_position((own, facing)),
            "die": int(self.states["die"][k]),
            "action": int(action),
            "values": [None if np.isnan(v) else round(float(v), 5) for v in self.values[k]],
            "regret": round(100 * float(given_up), 3),
        }


def _figures(given_up: Floats) -> dict[str, Any]:
    return {
        "positions": len(given_up),
        "regret": 100 * float(given_up.mean(dtype=np.float64)),
        "best_moves": float(is_best(given_up).mean()),
    }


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
