"""Many states at once, with a move and a roll as separate steps, for people who write searches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, brief, whole_number
from ..game import transitions
from ..game.batch import MOVER, observe
from ..game.chance import consecutive_seeds, seed_streams
from ..game.layout import NOBODY, Flags, Floats, Ints, Masks, States
from ..game.observation import as_numbers, read_states
from ..game.options import RuleOptions, Rules
from ..game.state import State, state_of, structs_of
from ..game.threads import call_in_chunks
from ..oversight import report_simulated_moves

_Selection: TypeAlias = slice | Sequence[int] | NDArray[np.integer] | Flags


class Rolls(NamedTuple):
    """The children of a batch's chance nodes, as flat arrays. A game's outcomes are adjacent."""

    outcomes: BatchModel
    games: Ints  # [outcome]: the game that it follows
    faces: Ints  # [outcome]: 0 where no die was due, and the outcome is the game itself
    probabilities: NDArray[np.float64]  # [outcome]: those of one game sum to 1


class BatchModel:
    """A simulator for search: a batch of states under one set of rules, stepped in place.

    Moves (`play`) and dice (`roll`, `sample_rolls`) are separate steps. No die is rolled
    automatically, and a finished game is never reset. A call that raises changes no game.
    `model[3]` is a `State`, and `model[[3, 3, 5]]` a new batch.
    """

    def __init__(self, states: Iterable[State]) -> None:
        listed = list(states) if isinstance(states, Iterable) else []
        if not listed or not isinstance(listed[0], State):
            raise InputError(
                f"A BatchModel takes a list of one State or more, not {brief(states)}. "
                "For observations, use BatchModel.from_observations."
            )
        self.rules = listed[0].rules
        self._states = structs_of(listed, self.rules)

    @classmethod
    def from_observations(
        cls, observations: ArrayLike, **rule_options: Unpack[RuleOptions]
    ) -> BatchModel:
        """The games that a batch of observations shows, with each observer as player 0."""
        rules = Rules.from_options(rule_options)
        return model_of(rules, read_states(observations, rules, "BatchModel"))

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[State]:
        return (self[game] for game in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> State: ...
    @overload
    def __getitem__(self, index: _Selection) -> BatchModel: ...
    def __getitem__(self, index: int | _Selection) -> State | BatchModel:
        if isinstance(index, int | np.integer):
            return state_of(self.rules, self._states, range(len(self))[index])
        games = np.arange(len(self))[index]
        if games.ndim != 1:
            raise InputError(f"Choose games with a slice or a flat list, not {brief(index)}.")
        return model_of(self.rules, transitions.copied(self._states, games))

    def copy(self) -> BatchModel:
        """An independent copy of every game."""
        return model_of(self.rules, transitions.copied(self._states))

    __copy__ = copy

    def play(self, actions: ArrayLike) -> None:
        """Play `actions` [game], and roll nothing. A finished game ignores its action.

        An illegal action, or a game that waits for a die, raises `ValueError`.
        """
        checked = self._per_game_ints(actions, "actions")
        invalid = transitions.play_each(self._states, checked, self.rules.actions)
        if invalid < 0:
            return report_simulated_moves(len(self))
        if self[invalid].roller is not None:
            raise InputError(
                f"Game {invalid} waits for a die. Call `roll` or `sample_rolls` before `play`."
            )
        raise InputError(
            f"Action {checked[invalid]} is illegal in game {invalid}. "
            f"The legal actions are {list(self[invalid].legal_actions)}."
        )

    def roll(self, faces: ArrayLike) -> None:
        """Resolve each game's next die as `faces` [game]. A game with none due ignores it."""
        checked = self._per_game_ints(faces, "faces")
        invalid = transitions.roll_each(self._states, checked)
        if invalid >= 0:
            raise InputError(
                f"The die of game {invalid} cannot show {checked[invalid]}. "
                f"Use faces from 1 to {self.rules.faces}."
            )

    def sample_rolls(self, random: np.random.Generator | ArrayLike | None = None) -> None:
        """Roll every die that is due, so that each game has a move to make or is over.

        `random` is a NumPy generator, a seed, or a seed for each game. With the last, a game's dice
        do not depend on its batch. The same seed gives the same dice at every call.
        """
        if random is None or isinstance(random, np.random.Generator):
            first = np.random.default_rng(random).bit_generator.random_raw()
            seeds = consecutive_seeds(int(first), len(self))
        elif np.ndim(random) == 0:
            seeds = consecutive_seeds(whole_number("A seed", random, 0), len(self))
        else:
            seeds = self._per_game_ints(random, "seeds").view(np.uint64)
        seed_streams(self._states, seeds)
        call_in_chunks(transitions.roll_all, (), self._states)

    def list_rolls(self) -> Rolls:
        """Every outcome of each game's next die, for an expectation over chance.

        The result has the `outcomes` as a new model, and for each its parent in `games`, its
        `faces` and its `probabilities`. A game with no die due is its own one outcome. An open hand
        takes one call for each die.
        """
        due = self.rollers != NOBODY
        counts = np.where(due, self.rules.faces, 1)
        games = np.repeat(np.arange(len(self)), counts)
        faces = (np.arange(len(games)) - (counts.cumsum() - counts)[games] + 1) * due[games]
        outcomes = self[games]
        outcomes.roll(faces)
        return Rolls(outcomes, games, faces, 1 / counts[games])

    def observe(self, player: int | None = None) -> tuple[Floats, Masks]:
        """Observations [game, entry] and masks [game, action], as `player` or each mover sees them.

        A mask is all 0 where that player cannot move now.
        """
        seat = MOVER if player is None else whole_number("player", player, 0, 1)
        observations, masks = observe(self._states, self.rules, seat)
        transitions.mask_chance_nodes(self._states, masks)
        return observations, masks

    @property
    def movers(self) -> Ints:
        """[game]: who moves next; after the end, who moved last."""
        return self._states["turn"].astype(np.int64)

    @property
    def rollers(self) -> Ints:
        """[game]: whose die must be rolled before anyone moves, or -1."""
        rollers = np.empty(len(self), np.int64)
        transitions.find_rollers(self._states, rollers)
        return rollers

    @property
    def over(self) -> Flags:
        """[game]: whether the episode has ended."""
        return self._states["over"].astype(np.bool_)

    @property
    def rewards(self) -> Floats:
        """[game, player]: 0 until the episode is over, and then +1, -1 or 0."""
        rewards = np.empty((len(self), 2), np.float32)
        rewards[:, 0], rewards[:, 1] = self._states["result"], -self._states["result"]
        return rewards

    def _per_game_ints(self, values: ArrayLike, what: str) -> Ints:
        array = as_numbers(values, what, "BatchModel")
        if array.shape != self._states.shape or (len(self) and array.dtype.kind not in "iu"):
            raise InputError(
                f"Expected {what} as {len(self)} whole numbers, one for each game, "
                f"not {brief(values)}."
            )
        return np.require(array, np.int64, ["C", "A", "W", "E"])

    def __repr__(self) -> str:
        return f"<BatchModel of {len(self)} games ({self.rules})>"


def model_of(rules: Rules, states: States) -> BatchModel:
    """Wrap `states` in a model, without copying or checking them."""
    model = BatchModel.__new__(BatchModel)
    model.rules, model._states = rules, states
    return model


def structs_in(states: BatchModel | Iterable[State], rules: Rules) -> States:
    """Copy a user's states or model into new structs. They must be under `rules`."""
    if isinstance(states, BatchModel) and states.rules == rules:
        return transitions.copied(states._states)
    if not isinstance(states, Iterable):
        raise InputError(f"Expected a list of States or a BatchModel, not {brief(states)}.")
    return structs_of(states, rules)
