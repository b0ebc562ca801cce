"""The frozen test suite: classic positions with exact move values. It needs no table.

tools/make_suite.py made the file. It never changes: a new suite gets a new version.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ..game import rows
from ..game.batch import Games
from ..game.chance import unrelated_seeds
from ..game.duels import Positions, duels
from ..game.options import Rules
from ..game.position import format_position
from ..game.state import Floats, Ints
from ..opponents.base import Opponent
from .play import BATCH_SIZE
from .review import is_best, regrets

VERSION = 1
FILE = Path(__file__).with_name(f"suite-{VERSION}.safetensors")
SUITE_RULES = Rules()
SOURCES = ("strong", "middling", "random")
STAGES = {"early": 0, "middle": 8, "late": 13}  # the fewest dice on both grids together
WIN, FULL_ROW = 65534, 65535  # as stored values


@dataclass(frozen=True, eq=False)
class Suite:
    positions: Positions  # [n, row], from the mover's side
    dice: Ints  # [n], from 0
    values: Floats  # [n, row]; NaN for a full row
    sources: Ints  # [n]: the kind of play that reached it, as a place in SOURCES

    def actions(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> Ints:
        games = Games(SUITE_RULES, len(self.dice))
        games.seed(unrelated_seeds(seed, len(games)))
        games.states["rows"] = duels().codes[self.positions].transpose(0, 2, 1)
        games.states["die"] = self.dice + 1
        parts = np.split(games.everyone, range(batch_size, len(games), batch_size))
        return np.concatenate([agent.choose(games, part) for part in parts])

    def regrets(self, agent: Opponent) -> Floats:
        return regrets(self.values, self.actions(agent))

    is_best = staticmethod(is_best)

    def score(self, agent: Opponent, seed: int = 0, batch_size: int = BATCH_SIZE) -> dict[str, Any]:
        """Regret per move in points and the share of best moves, and the agent's worst moves."""
        actions = self.actions(agent, seed, batch_size)
        given_up = regrets(self.values, actions)
        on_grids = duels().fill[self.positions].sum(axis=(1, 2))
        stages = np.digitize(on_grids, list(STAGES.values())) - 1
        legal = (actions[:, None] == np.arange(3)) & ~np.isnan(self.values)
        worst = np.argsort(-given_up, kind="stable")[:3]
        return {
            "version": VERSION,
            **self._figures(given_up),
            "illegal_moves": int((~legal.any(axis=1)).sum()),
            "by_stage": {
                name: self._figures(given_up[stages == k]) for k, name in enumerate(STAGES)
            },
            "by_source": {
                name: self._figures(given_up[self.sources == k]) for k, name in enumerate(SOURCES)
            },
            "worst_moves": [
                self._move(k, actions[k], given_up[k]) for k in worst if not is_best(given_up[k])
            ],
        }

    def _figures(self, given_up: Floats) -> dict[str, Any]:
        return {
            "positions": len(given_up),
            "regret": 100 * float(given_up.mean(dtype=np.float64)),
            "best_moves": float(self.is_best(given_up).mean()),
        }

    def _move(self, k: int, action: int, given_up: float) -> dict[str, Any]:
        own, facing = (tuple(map(rows.decode, side)) for side in duels().codes[self.positions[k]].T)
        return {
            "position": format_position((own, facing)),
            "die": int(self.dice[k]) + 1,
            "action": int(action),
            "values": [None if np.isnan(v) else round(float(v), 5) for v in self.values[k]],
            "regret": round(100 * float(given_up), 3),
        }


@functools.cache
def suite() -> Suite:
    stored = safetensors.numpy.load_file(FILE)
    values = np.where(stored["values"] == FULL_ROW, np.nan, stored["values"] / WIN)
    dice, sources = (stored[name].astype(np.int64) for name in ("dice", "sources"))
    return Suite(stored["positions"], dice, values.astype(np.float32), sources)
