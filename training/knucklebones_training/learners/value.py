"""Learners of an afterstate value net for the classic game: by self-play TD, or from the table.

An afterstate is the position after a move and before the next roll. `Positions` [batch, 3] holds
each as its three duels of facing rows.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from knucklebones_env.errors import InputError
from knucklebones_env.game.duels import NO_DUEL, Positions, duels
from knucklebones_env.game.layout import Floats, Ints
from knucklebones_env.game.options import MAX_FACES, ROWS
from knucklebones_env.judges.base import best
from knucklebones_env.solver.classic.table import Table
from knucklebones_env.solver.classic.values import move_values, roll_values

from ..config.schema import Config, Count, Section, Share
from .base import Learner

_CHUNK = 2048


class ValueConfig(Section):
    n_envs: Count = 4096
    updates: Annotated[int, Field(ge=1, le=10_000)] = 8
    explore: Share = 0.1


class _ValueLearner(Learner):
    """A step is one move, and every `n_envs` steps make an update. Both seats are the learner's."""

    sections: ClassVar = {"value": ValueConfig}
    networks: ClassVar = {"value": [128, 64, 32]}
    # With `after_move`, these make `Td` one of the solver's `Values`, for `roll_values`.
    exact = False
    duels = property(lambda _: duels())

    @classmethod
    def check(cls, config: Config) -> None:
        if not (rules := config.rules.build()).classic:
            raise ValueError(
                f"algorithm {cls.name} learns the classic rules alone, not '{rules}'. "
                "Use algorithm piece-td or ppo for a variation."
            )

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        count = config.value.n_envs
        self.require_room(2000 * count, count, "value.n_envs")
        self.network = self.make_network()
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.games = self.make_games(count)
        # The net is asked about poor moves too, so a few games have a far higher ε.
        self._epsilons = (3 * config.value.explore * np.linspace(0, 1, count) ** 2)[:, None]

    @abstractmethod
    def _loss(self, positions: Positions, dice: Ints) -> tuple[Tensor, Floats]:
        """The loss on the movers' positions, and their moves' expected scores [game, row]."""

    def advance(self) -> dict[str, float]:
        rng, games = self.round_random(), self.games
        for _ in range(self.config.value.updates):
            loss, move_scores = self._loss(*self.duels.of_movers(games.states, games.all_indices))
            self.update(loss, len(games))

            # The noise also breaks ties between identical rows.
            noise = np.where(rng.random((len(games), 1)) < self._epsilons, 1e3, 1e-6)
            noisy = move_scores + noise * rng.random(move_scores.shape)
            games.step_and_restart(np.nan_to_num(noisy, nan=-np.inf).argmax(axis=1))
            self.steps += len(games)
        return {"value_loss": loss.item()}

    def _scores(self, positions: Positions) -> Tensor:
        """The net's expected score for the player who just moved."""
        numbers = torch.from_numpy(positions.astype(np.int64)).to(self.device)
        values: Tensor = self.network.architecture.rate(self.network.ops(), numbers)[1]
        return (values + 1) / 2


class Td(_ValueLearner):
    """Self-play TD(0) on afterstates (Sutton, 1988), with an expectation over the next roll.

    V is the expected score, from 0 to 1, of the player who has just moved. It regresses on

        target(s) = 1 - mean over rolls of max over the opponent's replies of V(s')
    """

    @torch.no_grad()
    def after_move(self, positions: Positions) -> Floats:
        chunks = np.array_split(positions, len(positions) // _CHUNK + 1)
        return torch.cat([self._scores(chunk) for chunk in chunks]).cpu().numpy()

    def _loss(self, positions: Positions, dice: Ints) -> tuple[Tensor, Floats]:
        move_scores = roll_values(self, positions)
        self.searched += len(positions) * self.rules.faces * ROWS
        targets = 1 - best(move_scores[:, : self.rules.faces]).mean(axis=1)
        errors = self._scores(self.duels.mirror[positions]) - self.tensor(targets)
        return errors.square().mean(), move_scores[np.arange(len(dice)), dice]


class Fit(_ValueLearner):
    """Regression on the exact value of every move, in games of ε-greedy perfect play.

    With e a move's error, and m the mean error over its position's moves, the loss is
    (e - m)^2 + _SHARED_ERROR_WEIGHT * m^2.
    """

    # An error that all the moves of a position share changes no choice there, so it counts less.
    _SHARED_ERROR_WEIGHT = 0.3

    @classmethod
    def track(cls, config: Config) -> None:
        return None

    def __init__(self, config: Config) -> None:
        if config.rules.faces != MAX_FACES:
            raise InputError(
                f"algorithm fit needs the classic rules with six faces, not "
                f"'{config.rules.build()}'. A smaller game's own table is quick to solve."
            )
        self._table = Table.open()
        super().__init__(config)

    def _loss(self, positions: Positions, dice: Ints) -> tuple[Tensor, Floats]:
        move_scores = move_values(self._table, positions, dice)
        after = self.duels.after[positions, dice[:, None]]
        games, rows = np.nonzero(after != NO_DUEL)
        moved = np.where(rows[:, None] == np.arange(ROWS), after[games], positions[games])
        errors = self._scores(moved) - self.tensor(move_scores[games, rows])
        game_of_move, moves = self.tensor(games), self.tensor(np.bincount(games).astype(np.float32))
        shared = (torch.zeros_like(moves).index_add(0, game_of_move, errors) / moves)[game_of_move]
        loss = (errors - shared).square() + self._SHARED_ERROR_WEIGHT * shared.square()
        return loss.mean(), move_scores
