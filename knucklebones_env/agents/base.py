"""The interface of every agent, and the base class of those that score their moves.

Users call `act`, `act_batch`, `probabilities` and `values`, which take observations and check them.
The rest of the package calls the methods marked internal, and a subclass implements those. They
work on the games themselves, and share these arguments:

- `games`: a batch. `games.observe(index=index)` gives the movers' observations and legal moves.
- `index`: int64 [n], the games in which this agent has a move to make.
- `masks`: int8 [n, action], a subset of the legal moves to choose from. None allows them all.

Their results have one row for each entry of `index`, and are seen from the side of the player to
move. Most agents need only subclass `RatingOpponent` and write `rate`.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, whole_number
from ..game.batch import Games
from ..game.layout import Floats, Ints, Masks, States
from ..game.observation import Observation, as_masks, as_numbers, moves_next, read_states
from ..game.options import Rules
from ..oversight import Origin, next_agent_seed, report_agent_query
from .choices import Probs, Ratings, argmax_actions, argmax_probs

# A name, a path, an `Opponent`, another library's model, or a user's own function or object.
AgentLike: TypeAlias = object

_NO_MOVE = "the episode is over, it is the other player's turn, or a die is not yet rolled"


def games_of(rules: Rules, states: States) -> Games:
    """Wrap existing game structs as a batch, without copying them."""
    games = Games(rules, 0)
    games.states, games.all_indices = states, np.arange(len(states), dtype=np.int64)
    return games


def read_games(observations: ArrayLike, rules: Rules, reader: str) -> Games:
    """The games that a user's observations show, with each observer as player 0.

    `reader` names the caller in the error for an observation that no game can show.
    """
    return games_of(rules, read_states(observations, rules, reader))


def _make_rng(seed: int | None) -> np.random.Generator:
    """With no seed, an open benchmark run supplies one, so that the run is reproducible."""
    return np.random.default_rng(
        next_agent_seed() if seed is None else whole_number("seed", seed, 0)
    )


class Opponent(ABC):
    """An agent that plays under one set of rules. Get one from `load_opponent`.

    Its methods take observations and action masks as the environments give them.
    """

    has_critic = False  # whether `values` works
    origin = Origin()  # what its play depends on, which decides its track in the benchmark

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name = name
        self.rules = rules
        self._rng = _make_rng(seed)

    def act(self, observation: Observation | Mapping[str, ArrayLike] | ArrayLike) -> int:
        """The move for one observation: the AEC environment's dict, or Gymnasium's flat array."""
        masks = None
        if isinstance(observation, Mapping):
            if not {"observation", "action_mask"} <= observation.keys():
                raise InputError("A dict for act needs the keys 'observation' and 'action_mask'.")
            masks = as_numbers(observation["action_mask"], "a mask", self.name)[None]
            observation = observation["observation"]
        flat = as_numbers(observation, "an observation", self.name)[None]
        games, index, allowed = self._read(flat, masks)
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
        """[game, action]: the probability that `act_batch` takes each move.

        A row is all 0 where its mask allows no move.
        """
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
        """Turn a user's batch into the `games`, `index` and `masks` of the internal methods.

        `index` leaves out the rows whose mask is empty.
        """
        report_agent_query(self.name, self.origin)
        games = read_games(observations, self.rules, self.name)
        legal = games.observe(0)[1] * moves_next(games.states)[:, None]
        requested = legal if masks is None else as_masks(masks, len(games), self.rules, self.name)
        index = np.flatnonzero(requested.any(axis=1))
        allowed = (legal * (requested != 0))[index]
        if not (fits := allowed.any(axis=1)).all():
            at = index[fits.argmin()]
            cause = "it allows no legal move" if legal[at].any() else _NO_MOVE
            raise InputError(
                f"Mask {at} does not fit its observation: {cause}. "
                "Pass each observation with the mask that came with it."
            )
        return games, index, allowed

    def _act(self, games: Games, index: Ints, masks: Masks) -> Ints:
        # Games that were rebuilt from observations have no random streams of their own.
        games.states["choice_stream"] = self._rng.bit_generator.random_raw(len(games))
        actions = np.zeros(len(games), np.int64)
        actions[index] = self.choose(games, index, masks)
        return actions

    @abstractmethod
    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        """Internal: [n], the action to take in each game, within `masks` if they are given.

        It must take exactly one number from each game's random stream, as the functions of
        `choices.py` do. A game then plays out the same way in any batch.
        """

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        """Internal: [n, action], the distribution of `choose`. It uses no random numbers."""
        raise InputError(f"{self.name} does not say how often it takes each move.")

    def policy_probs(self, games: Games, index: Ints) -> Probs:
        """Internal: [n, action], the underlying policy, which `sample:` and `mcts:N:` use.

        It differs from `action_probs` for a network, whose `choose` takes this policy's argmax.
        """
        return self.action_probs(games, index)

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        """Internal: [n], the agent's estimate of the mover's expected score, from 0 to 1."""
        raise InputError(
            f"{self.name} has no critic, and so no values. Check `has_critic` first, or get "
            "values from knucklebones_env.load_judge."
        )

    def priors_and_values(
        self, games: Games, observations: Floats, masks: Masks
    ) -> tuple[Probs, NDArray[np.floating]]:
        """Internal: `policy_probs` and `critic` for every game, to guide a tree search.

        `observations` and `masks` are the movers', so that a network can give both in one pass.
        """
        return self.policy_probs(games, games.all_indices), self.critic(games, games.all_indices)

    def fingerprint(self) -> str | None:
        """Internal: a SHA-256 that identifies how it plays, or None if that is unknown."""
        return None

    def notes(self) -> list[str]:
        """Internal: remarks for its evaluation card, about the moves that it has made so far."""
        return []

    def reseeded(self, seed: int | None) -> Self:
        """Internal: a shallow copy with a random generator of its own."""
        clone = copy.copy(self)
        clone._rng = _make_rng(seed)
        return clone

    def __repr__(self) -> str:
        return f"<Opponent {self.name} ({self.rules})>"


class RatingOpponent(Opponent):
    """An agent that scores every action and takes the argmax, with ties broken at random.

    A subclass writes `rate`, and gets `choose` and `action_probs` from it.
    """

    @abstractmethod
    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        """Internal: float64 [n, action]. Higher is better for the mover, and illegal is -inf.

        Return a new array, since the caller overwrites it. The caller also applies `masks`, so
        `rate` may ignore them. Ratings within 1e-8 of the best count as tied.
        """

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        return argmax_actions(games, index, self._masked_ratings(games, index, masks))

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        return argmax_probs(self._masked_ratings(games, index, masks))

    def _masked_ratings(self, games: Games, index: Ints, masks: Masks | None) -> Ratings:
        ratings = self.rate(games, index, masks)
        if masks is not None:
            ratings[masks == 0] = -np.inf
        return ratings
