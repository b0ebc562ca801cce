"""What every opponent offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, whole_number
from ..game.batch import Games
from ..game.chance import draw_choice
from ..game.jit import kernel
from ..game.observation import read_states
from ..game.options import Rules
from ..game.state import Ints, Masks, Record, States

Ratings: TypeAlias = NDArray[np.float64]  # [game, action]: higher is better; -inf is illegal
_TIE = 1e-8


@kernel
def _pick_best(states: States, index: Ints, ratings: Ratings, out: Ints) -> None:
    for k in range(len(index)):
        s: Record = states[index[k]]
        best = -np.inf
        for action in range(ratings.shape[1]):
            best = max(best, ratings[k, action])
        tied = 0
        for action in range(ratings.shape[1]):
            tied += ratings[k, action] >= best - _TIE
        skip = draw_choice(s, tied) if best > -np.inf else 0
        out[k] = 0
        for action in range(ratings.shape[1]):
            if ratings[k, action] >= best - _TIE:
                if skip == 0:
                    out[k] = action
                skip -= 1


def read_games(observations: ArrayLike, rules: Rules, reader: str) -> Games:
    """The games that a user's observations show, with each observer as player 0."""
    states = read_states(observations, rules, reader)
    games = Games(rules, 0)
    games.states, games.everyone = states, np.arange(len(states), dtype=np.int64)
    return games


class Opponent(ABC):
    """A player under one set of rules. Get one from `load_opponent`."""

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name = name
        self.rules = rules
        self.file: Path | None = None  # what it was loaded from, which its hash is taken of
        self._random = np.random.default_rng(
            None if seed is None else whole_number("seed", seed, 0)
        )

    def act(self, observation: Mapping[str, Any] | ArrayLike) -> int:
        """The move for one observation: the AEC environment's dict, or Gymnasium's flat array."""
        if isinstance(observation, Mapping):
            games = self._read(np.asarray(observation["observation"])[None])
            masks = np.asarray(observation["action_mask"])[None]
        else:
            games = self._read(np.asarray(observation)[None])
            masks = games.observe(0)[1]
        if not masks.any():
            raise InputError(
                "This observation has no legal move: the episode is over, or it is the other "
                "player's turn. Ask for a move only when the action mask allows one."
            )
        return int(self._act(games, masks)[0])

    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> Ints:
        """A move for each row of `observations`. Where a mask allows none, the move is 0."""
        return self._act(self._read(observations), np.asarray(masks))

    def _read(self, observations: ArrayLike) -> Games:
        games = read_games(observations, self.rules, self.name)
        games.states["choice_stream"] = self._random.bit_generator.random_raw(len(games))
        return games

    def _act(self, games: Games, masks: Masks) -> Ints:
        if masks.shape != (len(games), self.rules.actions):
            raise InputError(
                f"Expected masks of shape {(len(games), self.rules.actions)} for the rules "
                f"'{self.rules}', not {masks.shape}. Give one mask for each observation."
            )
        actions = np.zeros(len(games), np.int64)
        index = np.flatnonzero(masks.any(axis=1))
        actions[index] = self.choose(games, index, masks[index])
        return actions

    @abstractmethod
    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        """Internal: moves for the movers of live games, within `masks` if they are given.

        Random choices come from each game's own stream, so they do not depend on the batch.
        """

    def __repr__(self) -> str:
        return f"<Opponent {self.name} ({self.rules})>"


class RatingOpponent(Opponent):
    """Rates every move, takes the best, and breaks ties at random."""

    @abstractmethod
    def rate(self, games: Games, index: Ints) -> Ratings:
        """Internal: a new array of ratings for the movers of live games."""

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        ratings = self.rate(games, index)
        if masks is not None:
            ratings[masks == 0] = -np.inf
        actions = np.empty(len(index), np.int64)
        _pick_best(games.states, index, ratings, actions)
        return actions
