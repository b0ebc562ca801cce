"""Who the learner plays: itself, snapshots of its past, and fixed opponents."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from knucklebones_env.game.batch import Games
from knucklebones_env.game.options import Rules
from knucklebones_env.game.state import Floats, Ints, Masks
from knucklebones_env.networks.export import Export
from knucklebones_env.opponents.base import Opponent
from knucklebones_env.opponents.exported import Exported
from knucklebones_env.opponents.lookup import as_opponent

from ..config.schema import OpponentsConfig
from .base import Arrays, under

LATEST = -1  # the learner takes both seats, and both players' moves are data
_SCORE_MEMORY = 2000  # games


class Pool(Opponent):
    """Draws an opponent for each episode, and has each one move for all its games in a batch."""

    def __init__(self, config: OpponentsConfig, rules: Rules, games: int) -> None:
        super().__init__("pool", rules)
        self._config = config
        self._fixed = [as_opponent(spec, rules) for spec in config.fixed]
        self._snapshots: list[Exported] = []  # a ring, in which the newest replaces the oldest
        self._taken = 0
        self.scores = np.full(config.max_snapshots, 0.5)  # the learner's, lately, against each
        self.seated = np.full(games, LATEST)  # [game]: LATEST, or a place in fixed + snapshots

    def add_snapshot(self, latest: Export) -> None:
        slot = self._taken % self._config.max_snapshots
        self._snapshots[slot : slot + 1] = [Exported("snapshot", latest)]
        self.scores[slot] = 0.5
        self._taken += 1

    def chances(self) -> np.ndarray:
        """How likely each opponent is: the latest policy, then the fixed, then the snapshots."""
        config = self._config
        past = np.ones(len(self._snapshots))
        if config.sampling == "hardest":
            past = (1 - self.scores[: len(past)]) ** 2 + 1e-3
        fixed = np.ones(len(self._fixed))
        weights = np.concatenate(
            [
                [config.latest],
                config.fixed_weight * fixed / max(len(fixed), 1),
                config.snapshots * past / (past.sum() or 1),
            ]
        )
        chances: np.ndarray = weights / weights.sum()
        return chances

    def seat(self, index: Ints, random: np.random.Generator) -> None:
        """Draw opponents for new episodes."""
        chances = self.chances()
        self.seated[index] = random.choice(len(chances), len(index), p=chances) + LATEST

    def record(self, index: Ints, rewards: Floats) -> None:
        """Note the learner's rewards from finished episodes."""
        slots = self.seated[index] - len(self._fixed)
        past, size = slots >= 0, len(self.scores)
        games = np.bincount(slots[past], minlength=size)
        points = np.bincount(slots[past], (rewards[past] + 1) / 2, minlength=size)
        self.scores += (points - games * self.scores) / (_SCORE_MEMORY + games)

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        actions, seated = np.empty(len(index), np.int64), self.seated[index]
        for place, opponent in enumerate([*self._fixed, *self._snapshots]):
            if (theirs := seated == place).any():
                actions[theirs] = opponent.choose(games, index[theirs])
        return actions

    def state(self) -> Arrays:
        arrays: Arrays = {"seated": self.seated, "scores": self.scores}
        arrays["taken"] = np.array([self._taken])
        for slot, snapshot in enumerate(self._snapshots):
            arrays |= {f"{slot}/{name}": w for name, w in snapshot.export.weights.items()}
        return arrays

    def restore(self, arrays: Arrays, like: Export) -> None:
        self.seated[:], self.scores[:] = arrays["seated"], arrays["scores"]
        self._taken = int(arrays["taken"][0])
        self._snapshots = [
            Exported("snapshot", replace(like, weights=under(f"{slot}/", arrays)))
            for slot in range(min(self._taken, self._config.max_snapshots))
        ]
