"""One game as an immutable value, with pure transitions, for search and for drawing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, brief, whole_number
from ..oversight import report_simulated_moves
from . import rows
from .arrange import arrange
from .batch import Games, observe
from .jit import kernel
from .layout import NOBODY, STRUCT, States, Struct, blank_states
from .observation import Observation, as_numbers, read_states
from .options import RuleOptions, Rules
from .position import Grids, Start, format_position, row_codes
from .rules import apply_roll, begin, is_legal, mark_dice_due, play, roller, score


@kernel
def _begin(states: States, first: int, grids: NDArray[np.uint16]) -> None:
    begin(states[0], first, grids)


@kernel
def _mark_dice_due(states: States) -> None:
    mark_dice_due(states[0])


@kernel
def _advance(states: States, choice: int) -> None:
    """Take one step. `choice` is a face if a die is due, and otherwise an action."""
    s: Struct = states[0]
    if roller(s) == NOBODY:
        play(s, choice)
    else:
        apply_roll(s, roller(s), choice)


@kernel
def _summary(states: States, num_actions: int) -> tuple[int, int, int, int]:
    """The roller, the legal actions as a bit set, and both players' scores."""
    s: Struct = states[0]
    legal_bits = 0
    for action in range(num_actions):
        legal_bits |= int(is_legal(s, action)) << action
    return roller(s), legal_bits, score(s, 0), score(s, 1)


class State:
    """One game state, for search. It is immutable, and equal states hash alike.

    Chance is explicit. While `roller` is not None this is a chance node, and the next step is
    `roll`. Otherwise it is `play`, until the episode is `over`. Both return a new state. Players
    are 0 and 1, and every pair of values has player 0's first.
    """

    __slots__ = ("_legal", "_roller", "_rules", "_scores", "_struct")

    def __init__(self, rules: Rules, struct: States) -> None:
        """Internal: use `State.start`, or an environment's `snapshot()`."""
        self._rules, self._struct = rules, struct
        self._roller, self._legal, *self._scores = _summary(struct, rules.actions)

    @classmethod
    def start(
        cls, position: str | None = None, *, first: int = 0, **rule_options: Unpack[RuleOptions]
    ) -> State:
        """A new episode, before any die is rolled. `position` has player 0's rows first."""
        rules = Rules.from_options(rule_options)
        grids = Start.from_options({"position": position}, rules).grids
        struct = blank_states(rules, 1)
        _begin(struct, whole_number("first", first, 0, 1), row_codes(grids))
        return cls(rules, struct)

    @classmethod
    def at(
        cls,
        position: str,
        *,
        die: int | None = None,
        hands: Sequence[Sequence[int]] | None = None,
        purses: Sequence[Sequence[int]] | None = None,
        games_left: int | None = None,
        starts_next: int | None = None,
        **rule_options: Unpack[RuleOptions],
    ) -> State:
        """A moment in mid-game, with player 0 to move.

        Give the `die`, or with open hand both `hands`; with neither, they are still to be rolled.
        A betting match is by default in its first game, with the purses as dealt, and player 1
        starts the next.
        """
        rules = Rules.from_options(rule_options)
        match = {"purses": purses, "games_left": games_left, "starts_next": starts_next}
        struct = arrange(rules, position, die=die, hands=hands, **match)
        if not (struct["die"].any() or struct["hands"].any()):
            _mark_dice_due(struct)
        return cls(rules, struct)

    @classmethod
    def from_observation(
        cls, observation: Mapping[str, object] | ArrayLike, **rule_options: Unpack[RuleOptions]
    ) -> State:
        """The state that one observation shows, with its observer as player 0.

        `observation` is the AEC environment's dict, or Gymnasium's flat array. Without lines the
        dice of a row come back in order of face, which plays the same.
        """
        rules, reader = Rules.from_options(rule_options), "State.from_observation"
        if isinstance(observation, Mapping) and "observation" not in observation:
            raise InputError(f"{reader} found no 'observation' entry in {brief(observation)}.")
        entries = observation["observation"] if isinstance(observation, Mapping) else observation
        array = as_numbers(entries, "an observation", reader)
        if array.ndim != 1:
            raise InputError(
                f"{reader} takes one observation, not an array of shape {array.shape}. "
                "For a batch, use BatchModel.from_observations."
            )
        return cls(rules, read_states(array[None], rules, reader))

    def roll(self, *faces: int) -> State:
        """The state after the next dice come up as `faces`. Each face is equally likely."""
        state = self
        for face in faces:
            if state.roller is None:
                raise InputError("No die is waiting to be rolled. Check `roller` before `roll`.")
            state = state._after(whole_number("A die", face, 1, self._rules.faces))
        return state

    def play(self, action: int) -> State:
        """The state after the mover takes `action`, before any further roll."""
        if self.roller is not None:
            raise InputError("A die must be rolled first. Call `roll` while `roller` is not None.")
        action = whole_number("An action", action, 0, self._rules.actions - 1)
        if not self._legal >> action & 1:
            legal = list(self.legal_actions)
            raise InputError(f"Action {action} is illegal here. The legal actions are {legal}.")
        report_simulated_moves(1)
        return self._after(action)

    def _after(self, choice: int) -> State:
        struct = self._struct.copy()
        _advance(struct, choice)
        return State(self._rules, struct)

    def observation(self, player: int | None = None) -> Observation:
        """What `player` (by default the mover) sees, as in the AEC environment."""
        seat = self.mover if player is None else whole_number("player", player, 0, 1)
        observations, masks = observe(self._struct, self._rules, seat)
        return {"observation": observations[0], "action_mask": masks[0] * (self.roller is None)}

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def mover(self) -> int:
        """Who moves next; after the end, who moved last."""
        return int(self._struct["turn"][0])

    @property
    def starter(self) -> int:
        """Who started the game in progress."""
        return int(self._struct["starter"][0])

    @property
    def starts_next(self) -> int | None:
        """Who starts the next game of a betting match. None without betting."""
        return 1 - self.starter if self._rules.betting else None

    @property
    def roller(self) -> int | None:
        """Whose die must be rolled before anyone moves. None if no die is due."""
        return None if self._roller == NOBODY else self._roller

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The actions that `play` takes. There are none while a roll is due, or after the end."""
        actions = range(self._rules.actions if self.roller is None else 0)
        return tuple(action for action in actions if self._legal >> action & 1)

    @property
    def over(self) -> bool:
        """Whether the episode has ended: the game, or with betting the whole match."""
        return bool(self._struct["over"][0])

    @property
    def rewards(self) -> tuple[int, int]:
        """[player]: 0 until the episode is over, and then +1, -1 or 0."""
        result = int(self._struct["result"][0])
        return result, -result

    @property
    def grids(self) -> Grids:
        """[player][row]: the faces in cell order."""
        near, far = (tuple(map(rows.decode, grid)) for grid in self._struct["rows"][0])
        return near, far

    @property
    def position(self) -> str:
        """The grids as position text, such as `455,-,12/-,66,3`, with player 0's rows first."""
        return format_position(self.grids)

    @property
    def scores(self) -> tuple[int, int]:
        """[player]: what the dice on the grid add up to."""
        return self._scores[0], self._scores[1]

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """[player]: the faces rolled and not yet played. Without open hand, the mover's die."""
        if self._rules.open_hand:
            return _expand_counts(self._struct["hands"][0])
        die = int(self._struct["die"][0])
        return tuple((die,) if die and player == self.mover else () for player in range(2))

    @property
    def purses(self) -> tuple[tuple[int, ...], ...]:
        """[player]: the worth of each die owned, on the grid or off it. Empty without betting."""
        return _expand_counts(self._struct["purses"][0])

    @property
    def games_left(self) -> int:
        """How many games may follow the one in progress."""
        return int(self._struct["games_left"][0])

    def _key(self) -> tuple[bytes, ...]:
        # Field by field, since the padding between fields holds arbitrary bytes.
        return tuple(self._struct[name].tobytes() for name in STRUCT.names or ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __deepcopy__(self, memo: object) -> State:
        return self

    def __repr__(self) -> str:
        return f"<State {self.position} mover={self.mover} hands={self.hands} ({self._rules})>"


def snapshot(games: Games, game: int = 0) -> State:
    """One game of a batch, as a `State`."""
    return state_of(games.rules, games.states, game)


def state_of(rules: Rules, states: States, game: int) -> State:
    """`states[game]` as a `State`. Its random streams are cleared, so it cannot foresee dice."""
    struct = states[game : game + 1].copy()
    for name in ("dice_stream", "choice_stream", "scripted"):
        struct[name] = 0
    return State(rules, struct)


def structs_of(states: Iterable[State], rules: Rules) -> States:
    """A new array of the structs of `states`, which must all be under `rules`."""
    parts = []
    for state in states:
        if not isinstance(state, State):
            raise InputError(f"{brief(state)} is not a State. Make one with kb.State.start.")
        if state._rules is not rules and state._rules != rules:
            raise InputError(
                f"A state is under the rules '{state._rules}', but '{rules}' are in force here. "
                "Give both the same rule options."
            )
        parts.append(state._struct.tobytes())
    return np.frombuffer(bytearray().join(parts), STRUCT)


def openings(rules: Rules) -> States:
    """Two structs, for a new episode that player 0 or player 1 starts, before its first roll."""
    return structs_of([State.start(first=first, **rules.options()) for first in range(2)], rules)


def _expand_counts(counts: NDArray[np.int8]) -> tuple[tuple[int, ...], ...]:
    """Turn counts [player, value - 1] into each player's sorted values."""
    values = np.arange(1, counts.shape[1] + 1)
    return tuple(tuple(np.repeat(values, side).tolist()) for side in counts)
