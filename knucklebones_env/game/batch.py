"""Many games stepped in one call: the engine under every environment, training and evaluation.

An `index` is an int64 array of game numbers. It limits a call to those games, and `actions` and the
results follow its order. None means every game. A `seat` is a player, 0 or 1.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, brief
from .chance import draw, roll_dice, seed_streams
from .jit import inlined, kernel
from .layout import NOBODY, Flags, Floats, Ints, Masks, States, Struct, blank_states
from .observation import Layout, Switches, as_numbers, write_mask, write_observation
from .options import MAX_FACES, ROWS, Rules
from .position import EMPTY, Start, row_codes
from .rules import begin, forfeit, is_legal, play, score, worth
from .threads import call_in_chunks

MOVER = -1  # as a seat: whoever is to move in each game
TALLIES = ("score", "opponent_score", "illegal", "opponent_illegal", "worth", "opponent_worth")
# The mover, whether it is over, player 0's result, the forfeiter, both scores and both worths.
Summary = tuple[int, bool, int, int, tuple[int, int], tuple[int, int]]
_EMPTY_GRIDS = row_codes(EMPTY)


@inlined
def _move(s: Struct, action: int) -> None:
    """Play `action` if it is legal, and otherwise forfeit. A finished game ignores it."""
    if 0 <= action < (ROWS * MAX_FACES if s.open_hand else ROWS) and is_legal(s, action):
        play(s, action)
    elif not s.over:
        forfeit(s)


@inlined
def restart(s: Struct) -> None:
    """Autoreset: a new episode on empty grids, with a random starter and no scripted dice.

    Its first dice are left due, so `roll_dice` must follow.
    """
    begin(s, draw(s, 2), _EMPTY_GRIDS)
    s.scripted = 0


@kernel
def _reset(
    states: States,
    first: int,
    grids: NDArray[np.uint16],
    scripted: int,
    script: NDArray[np.int8],
    index: Ints,
) -> None:
    for i in index:
        s: Struct = states[i]
        random_starter = draw(s, 2)
        begin(s, random_starter if first == NOBODY else first, grids)
        s.scripted = scripted
        roll_dice(s, script)


@kernel
def _step(states: States, script: NDArray[np.int8], index: Ints, actions: Ints) -> None:
    for k in range(len(index)):
        s: Struct = states[index[k]]
        _move(s, actions[k])
        roll_dice(s, script)


@kernel
def _step_and_restart(
    script: NDArray[np.int8],
    states: States,
    actions: Ints,
    rewards: Floats,
    ended: Flags,
    forfeited: Flags,
) -> None:
    for i in range(len(states)):
        s: Struct = states[i]
        _move(s, actions[i])
        rewards[i, 0], rewards[i, 1], ended[i] = s.result, -s.result, s.over
        forfeited[i] = s.forfeiter != NOBODY
        if s.over:
            restart(s)
        roll_dice(s, script)


@inlined
def _observe_each(
    states: States, switches: Switches, index: Ints, seat: int, observations: Floats, masks: Masks
) -> None:
    for k in range(len(index)):
        s: Struct = states[index[k]]
        observer = s.turn if seat == MOVER else seat
        write_observation(s, switches, observer, observations, k)
        write_mask(s, switches[1], observer, masks, k)


@kernel
def _observe(states: States, seat: int, index: Ints, observations: Floats, masks: Masks) -> None:
    if len(index) == 0:
        return
    s: Struct = states[index[0]]
    if s.lines or s.open_hand or s.betting:
        _observe_each(states, (s.lines, s.open_hand, s.betting), index, seat, observations, masks)
    else:  # with constants, the compiler leaves the variations out of the classic game's loop
        _observe_each(states, (False, False, False), index, seat, observations, masks)


@kernel
def _tally(states: States, seat: int, out: Ints, index: Ints) -> None:
    for i in index:
        s: Struct = states[i]
        out[0, i], out[1, i] = score(s, seat), score(s, 1 - seat)
        out[2, i], out[3, i] = s.forfeiter == seat, s.forfeiter == 1 - seat
        if s.betting:
            out[4, i], out[5, i] = worth(s, seat), worth(s, 1 - seat)


@kernel
def _outcomes(states: States, rewards: Floats, over: Flags) -> None:
    for i in range(len(states)):
        s: Struct = states[i]
        rewards[i], over[i] = s.result, s.over


@kernel
def _summary(states: States) -> Summary:
    s: Struct = states[0]
    scores, worths = (score(s, 0), score(s, 1)), (worth(s, 0), worth(s, 1))
    return s.turn, s.over, s.result, s.forfeiter, scores, worths


@kernel
def _select_turn(states: States, index: Ints, seat: int, out: Ints) -> int:
    """Write the unfinished games in which `seat` is to move into `out`, and return their count."""
    count = 0
    for i in index:
        s: Struct = states[i]
        out[count] = i
        count += (s.turn == seat) & (not s.over)
    return count


@kernel
def _first_invalid(states: States, actions: Ints, num_actions: int, strict: bool) -> int:
    """The first game whose action is outside the space, or if `strict`, masked. -1 if none."""
    for i in range(len(states)):
        s: Struct = states[i]
        if not 0 <= actions[i] < num_actions or (
            strict and not s.over and not is_legal(s, actions[i])
        ):
            return i
    return -1


class Games:
    """A batch of games under one set of rules. Call `seed`, and then `reset`.

    `states` has a struct for each game. `reset` and the steps roll the dice that follow them, so
    afterwards every game is either over or waiting for a move.
    """

    def __init__(self, rules: Rules, count: int) -> None:
        self.rules = rules
        self.layout = Layout.of(rules)
        self.states = blank_states(rules, count)
        self.all_indices = np.arange(count, dtype=np.int64)  # the `index` of the whole batch
        self.tally_names = TALLIES if rules.betting else TALLIES[:4]
        # A callback for a move budget. It gets the number of moves before they are made.
        self.on_moves: Callable[[int], None] | None = None
        self.forfeited: Flags = np.zeros(count, np.bool_)  # by the last `step_and_restart`
        self._script = np.zeros(0, np.int8)  # the reset option `dice`: see `roll_dice`
        self._action, self._num_actions = np.zeros(1, np.int64), rules.actions

    def __len__(self) -> int:
        return len(self.states)

    def seed(self, seeds: NDArray[np.uint64]) -> None:
        """Set each game's random streams from its own seed."""
        if seeds.shape != self.states.shape:
            raise InputError(f"Got {seeds.size} seeds for {len(self)} games. Give one for each.")
        seed_streams(self.states, seeds)

    def reset(self, index: Ints | None = None, start: Start | None = None) -> None:
        """Begin new episodes, on empty grids or from `start`. The random streams carry on."""
        index = self.all_indices if index is None else index
        if start is None:
            call_in_chunks(_reset, (self.states, NOBODY, _EMPTY_GRIDS, 0, self._script), index)
            return
        if start.dice:  # other games may be partway through earlier lists, which must stay
            self.states["scripted"][index] = 0
            pending = self._script[len(self._script) - self.states["scripted"].max() :]
            self._script = np.concatenate([np.array([*start.dice, 0], np.int8), pending])
        grids = row_codes(start.grids)
        first = NOBODY if start.first is None else start.first
        scripted = len(self._script) if start.dice else 0
        call_in_chunks(_reset, (self.states, first, grids, scripted, self._script), index)

    def check_actions(self, actions: object, *, strict: bool) -> Ints:
        """Validate a user's actions, one for each game, and return them as int64 [game].

        An action outside the space raises `InputError`. If `strict`, so does a masked one.
        """
        array = as_numbers(actions, "actions from the action space", "step")
        if array.dtype.kind not in "iu" or array.shape != self.states.shape:
            expected = "a whole number" if len(self) == 1 else f"{len(self)} whole numbers in a row"
            raise InputError(f"Expected {expected} from the action space, not {brief(actions)}.")
        checked = np.ascontiguousarray(array, np.int64)
        num_actions = self.rules.actions
        invalid = _first_invalid(self.states, checked, num_actions, strict)
        if invalid >= 0:
            action = f"Action {array[invalid]}" + (f" in game {invalid}" if len(self) > 1 else "")
            if not 0 <= checked[invalid] < num_actions:
                raise InputError(
                    f"{action} is outside the action space. Use 0 to {num_actions - 1}."
                )
            legal = np.flatnonzero(self.observe()[1][invalid]).tolist()
            raise InputError(f"{action} is illegal here. The action mask allows {legal}.")
        return checked

    def step(self, actions: Ints, index: Ints | None = None) -> None:
        """Move and roll. An illegal action forfeits, and a finished game ignores its action."""
        index = self.all_indices if index is None else index
        if self.on_moves:
            self.on_moves(int(np.count_nonzero(~self.states["over"][index])))
        call_in_chunks(_step, (self.states, self._script), index, actions)

    def step_one(self, action: Any, *, strict: bool) -> None:
        """`check_actions` and `step` for a batch of one, with a fast path for a plain integer."""
        if not strict and type(action) in (int, np.int64) and 0 <= action < self._num_actions:
            self._action[0] = action
        else:
            self._action = self.check_actions([action], strict=strict)
        if self.on_moves:
            self.step(self._action)
        else:
            _step(self.states, self._script, self.all_indices, self._action)

    def step_and_restart(self, actions: Ints) -> tuple[Floats, Flags]:
        """`step` with same-step autoreset: a game that ends begins again at once.

        Returns the rewards [game, player] and terminated [game] of the episodes that ended, and
        sets `forfeited`.
        """
        if self.on_moves:
            self.on_moves(len(self))
        rewards, ended = np.empty((len(self), 2), np.float32), np.empty(len(self), np.bool_)
        self.forfeited = np.empty(len(self), np.bool_)
        outputs = rewards, ended, self.forfeited
        call_in_chunks(_step_and_restart, (self._script,), self.states, actions, *outputs)
        return rewards, ended

    def observe(self, seat: int = MOVER, index: Ints | None = None) -> tuple[Floats, Masks]:
        """New arrays of observations [game, entry] and masks [game, action], from `seat`'s side."""
        index = self.all_indices if index is None else index
        return _observe_games(self.states, index, seat, self.layout.size, self._num_actions)

    def tally(self, seat: int) -> Ints:
        """The info values that `tally_names` lists, as [name, game], from `seat`'s side."""
        out = np.empty((len(self.tally_names), len(self)), np.int64)
        call_in_chunks(_tally, (self.states, seat, out), self.all_indices)
        return out

    def outcomes(self) -> tuple[Floats, Flags]:
        """New arrays [game] of player 0's reward (0 until the end) and of terminated."""
        rewards, over = np.empty(len(self), np.float32), np.empty(len(self), np.bool_)
        call_in_chunks(_outcomes, (), self.states, rewards, over)
        return rewards, over

    def summary(self) -> Summary:
        """The first game's status as Python values, in one kernel call: see `Summary`."""
        return _summary(self.states)

    def to_move(self, seat: int, index: Ints | None = None) -> Ints:
        """The part of `index` whose games are unfinished, with `seat` to move."""
        index = self.all_indices if index is None else index
        out = np.empty(len(index), np.int64)
        return out[: _select_turn(self.states, index, seat, out)]


def observe(states: States, rules: Rules, seat: int = MOVER) -> tuple[Floats, Masks]:
    """`Games.observe`, for structs that are not in a `Games`."""
    return _observe_games(
        states, np.arange(len(states)), seat, Layout.of(rules).size, rules.actions
    )


def _observe_games(
    states: States, index: Ints, seat: int, size: int, num_actions: int
) -> tuple[Floats, Masks]:
    observations = np.empty((len(index), size), np.float32)
    masks = np.empty((len(index), num_actions), np.int8)
    call_in_chunks(_observe, (states, seat), index, observations, masks)
    return observations, masks
