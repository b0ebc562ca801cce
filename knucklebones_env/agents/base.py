"""The interface of every agent.

Users call `act`, `act_batch`, `probabilities` and `values`, which take observations. The methods
marked internal take a batch of `games` and an `index` [n] of those with a move to make. Their
`masks` [n, action] narrow the legal moves, and their results have one row for each of `index`.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, whole_number
from ..game.batch import Games
from ..game.layout import Floats, Ints, Masks, States
from ..game.observation import as_masks, as_numbers, moves_next, read_states
from ..game.options import Rules
from ..oversight import Origin, seed_from_the_run, tell_of_agent
from .choices import Probs, Ratings, pick_best, share_best

# A name, a path, an `Opponent`, another library's model, or a user's own function or object.
AgentLike: TypeAlias = object

_NO_MOVE = "the episode is over, it is the other player's turn, or a die is not yet rolled"


def games_of(rules: Rules, states: States) -> Games:
    """A batch around structs that exist already. They are not copied."""
    games = Games(rules, 0)
    games.states, games.everyone = states, np.arange(len(states), dtype=np.int64)
    return games


def read_games(observations: ArrayLike, rules: Rules, reader: str) -> Games:
    """The games that a user's observations show, with each observer as player 0."""
    return games_of(rules, read_states(observations, rules, reader))


def _stream(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(
        seed_from_the_run() if seed is None else whole_number("seed", seed, 0)
    )


class Opponent(ABC):
    """A player under one set of rules. Get one from `load_opponent`."""

    has_critic = False
    origin = Origin()

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name = name
        self.rules = rules
        self._random = _stream(seed)

    def act(self, observation: Mapping[str, Any] | ArrayLike) -> int:
        """The move for one observation: the AEC environment's dict, or Gymnasium's flat array."""
        masks = None
        if isinstance(observation, Mapping):
            if not {"observation", "action_mask"} <= observation.keys():
                raise InputError("A dict for act needs the keys 'observation' and 'action_mask'.")
            masks = as_numbers(observation["action_mask"], "a mask", self.name)[None]
            observation = observation["observation"]
        seen = as_numbers(observation, "an observation", self.name)[None]
        games, index, allowed = self._read(seen, masks)
        if not len(index):
            raise InputError(
                f"This observation has no legal move: {_NO_MOVE}. "
                "Ask for a move only when the action mask allows one."
            )
        return int(self._act(games, index, allowed)[0])

    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> Ints:
        """A move for each row of `observations`. Where a mask allows none, the move is 0."""
        return self._act(*self._read(observations, masks))

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float64]:
        """[game, action]: how often `act_batch` takes each move. All 0 where a mask allows none."""
        games, index, allowed = self._read(observations, masks)
        probs = np.zeros((len(games), self.rules.actions))
        probs[index] = self.action_probs(games, index, allowed)
        return probs

    def values(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """[game]: the critic's expected score for the mover. NaN where a mask allows no move."""
        games, index, _ = self._read(observations, masks)
        values = np.full(len(games), np.nan, np.float32)
        values[index] = self.critic(games, index)
        return values

    def _read(self, observations: ArrayLike, masks: ArrayLike | None) -> tuple[Games, Ints, Masks]:
        """The games shown, those that ask for a move, and the moves that each of those allows."""
        tell_of_agent(self.name, self.origin)
        games = read_games(observations, self.rules, self.name)
        legal = games.observe(0)[1] * moves_next(games.states)[:, None]
        asked = legal if masks is None else as_masks(masks, len(games), self.rules, self.name)
        index = np.flatnonzero(asked.any(axis=1))
        allowed = (legal * (asked != 0))[index]
        if not (fits := allowed.any(axis=1)).all():
            at = index[fits.argmin()]
            cause = "it allows no legal move" if legal[at].any() else _NO_MOVE
            raise InputError(
                f"Mask {at} does not fit its observation: {cause}. "
                "Pass each observation with the mask that came with it."
            )
        return games, index, allowed

    def _act(self, games: Games, index: Ints, masks: Masks) -> Ints:
        games.states["choice_stream"] = self._random.bit_generator.random_raw(len(games))
        actions = np.zeros(len(games), np.int64)
        actions[index] = self.choose(games, index, masks)
        return actions

    @abstractmethod
    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        """Internal: moves for the movers of live games, within `masks` if they are given.

        Random choices come from each game's own stream, so they do not depend on the batch.
        """

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        """Internal: [n, action], how often `choose` takes each move. It draws nothing."""
        raise InputError(f"{self.name} does not say how often it takes each move.")

    def policy_probs(self, games: Games, index: Ints) -> Probs:
        """Internal: [n, action], the policy's softmax. `choose` may take just its argmax."""
        return self.action_probs(games, index)

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        """Internal: the movers' expected scores, as the agent sees them."""
        raise InputError(
            f"{self.name} has no critic, and so no values. Check `has_critic` first, or get "
            "values from knucklebones_env.load_judge."
        )

    def priors_and_values(
        self, games: Games, observations: Floats, masks: Masks
    ) -> tuple[Probs, NDArray[np.floating]]:
        """Internal: `policy_probs` and `critic` in every game, whose movers see what is given."""
        return self.policy_probs(games, games.everyone), self.critic(games, games.everyone)

    def fingerprint(self) -> str | None:
        """Internal: a SHA-256 that no other agent has, or None where that cannot be promised."""
        return None

    def notes(self) -> list[str]:
        """Internal: what a card should say about the moves that it has made so far."""
        return []

    def reseeded(self, seed: int | None) -> Self:
        """Internal: the same player, with a random stream of its own."""
        twin = copy.copy(self)
        twin._random = _stream(seed)
        return twin

    def __repr__(self) -> str:
        return f"<Opponent {self.name} ({self.rules})>"


class RatingOpponent(Opponent):
    """Rates every move, takes the best, and breaks ties at random."""

    @abstractmethod
    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        """Internal: a new array [n, action]. Higher is better, and an illegal move is -inf."""

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        return pick_best(games, index, self._rate_within(games, index, masks))

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        return share_best(self._rate_within(games, index, masks))

    def _rate_within(self, games: Games, index: Ints, masks: Masks | None) -> Ratings:
        ratings = self.rate(games, index, masks)
        if masks is not None:
            ratings[masks == 0] = -np.inf
        return ratings
