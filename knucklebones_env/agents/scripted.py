"""The scripted agents `random`, `greedy` and `expectimax:N`, which play under any rules.

`Random` is the shortest example of a `RatingOpponent`. This package's `__init__` says how to add
one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..game.batch import Games
from ..game.chance import draw_choice
from ..game.jit import inlined, kernel
from ..game.layout import STRUCT, Ints, Masks, States, Struct
from ..game.options import Rules
from ..game.rules import apply_roll, is_legal, play, score, worth
from ..oversight import Origin
from .base import Opponent, RatingOpponent
from .choices import Ratings
from .identity import derived_fingerprint

# Each further move costs about 15 times more. Seven would take most of a second a move.
MAX_DEPTH = 6
# A leaf's value ranks a win first, then the lead in worth, and then the lead in score.
_WORTH = 1e3  # more than any two leads in score can differ by
_WIN = 1e6  # more than any lead in worth


@kernel
def _random_moves(states: States, index: Ints, actions: int, out: Ints) -> None:
    """A uniform draw among the legal actions of each game: the move that `rate` would lead to."""
    for k in range(len(index)):
        s: Struct = states[index[k]]
        legal = 0
        for action in range(actions):
            legal += is_legal(s, action)
        skip = draw_choice(s, legal)
        chosen = 0
        for action in range(actions - 1):
            skip -= is_legal(s, action)
            chosen += skip >= 0
        out[k] = chosen


@inlined
def _leaf_value(s: Struct, player: int, sees_wins: bool) -> float:
    """The search's heuristic, from `player`'s side: its lead, or with `sees_wins` the result."""
    if sees_wins and s.over:
        result: int = s.result
        return _WIN * (result if player == 0 else -result)
    lead = float(score(s, player) - score(s, 1 - player))
    if s.betting:
        lead += _WORTH * (worth(s, player) - worth(s, 1 - player))
    return lead


@kernel
def _expectimax(
    states: States,
    index: Ints,
    depth: int,
    sees_wins: bool,
    stack: States,
    cursor: Ints,
    moves_left: Ints,
    value: NDArray[np.float64],
    out: Ratings,
) -> None:
    """Expectimax to `depth` moves. Fills `out` [game, action] with each legal root move's value.

    The root's mover takes the maximum, the other player the minimum, and a roll the mean. Numba
    cannot cache a recursive function safely, so the recursion is on an explicit stack. For each
    level, `stack` holds the game, `cursor` the next move or face to try, `moves_left` the depth
    that remains, and `value` the running maximum, minimum or sum.
    """
    for k in range(len(index)):
        stack[0] = states[index[k]]
        root: Struct = stack[0]
        player = root.turn
        top, cursor[0], moves_left[0] = 0, 0, depth
        while True:
            s: Struct = stack[top]
            rolling = s.unrolled[s.turn] > 0
            choices = s.faces if rolling else out.shape[1]
            choice = cursor[top]
            while not rolling and choice < choices and not is_legal(s, choice):
                choice += 1

            if choice < choices:
                cursor[top] = choice + 1
                stack[top + 1] = s
                child: Struct = stack[top + 1]
                if rolling:
                    apply_roll(child, s.turn, choice + 1)
                else:
                    play(child, choice)
                remaining = moves_left[top] - (0 if rolling else 1)
                rolls_next = child.unrolled[child.turn] > 0
                # Two new hands have too many outcomes to average, so a round's end is a leaf.
                if remaining > 0 and not child.over and not (child.open_hand and rolls_next):
                    top += 1
                    cursor[top], moves_left[top] = 0, remaining
                    value[top] = 0.0 if rolls_next else -np.inf if child.turn == player else np.inf
                    continue
                backed_up = _leaf_value(child, player, sees_wins)
            elif top == 0:
                break
            else:
                backed_up = value[top] / s.faces if rolling else value[top]
                top -= 1

            parent: Struct = stack[top]
            if top == 0:
                out[k, cursor[0] - 1] = backed_up
            elif parent.unrolled[parent.turn] > 0:
                value[top] += backed_up
            else:
                value[top] = (
                    max(value[top], backed_up)
                    if parent.turn == player
                    else min(value[top], backed_up)
                )


class Random(RatingOpponent):
    """Every legal action is equally likely."""

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        return np.where(games.observe(index=index)[1], 0.0, -np.inf)

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        if masks is not None:
            return super().choose(games, index, masks)
        actions = np.empty(len(index), np.int64)
        _random_moves(games.states, index, self.rules.actions, actions)
        return actions

    def fingerprint(self) -> str | None:
        return derived_fingerprint("random")


class Expectimax(RatingOpponent):
    """Expectimax on the lead in score. `greedy` is depth 1, and does not look for wins."""

    origin = Origin(rules=True)

    def __init__(
        self, name: str, rules: Rules, seed: int | None, *, depth: int, sees_wins: bool
    ) -> None:
        super().__init__(name, rules, seed)
        self.depth, self._sees_wins = depth, sees_wins

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        levels = 2 * self.depth + 1
        stack, value = np.empty(levels, STRUCT), np.empty(levels)
        cursor, remaining = np.empty(levels, np.int64), np.empty(levels, np.int64)
        out = np.full((len(index), self.rules.actions), -np.inf)
        # Compiled code cannot see Ctrl-C, so deep searches return to Python often.
        chunk = max(1, 10 ** (MAX_DEPTH - self.depth))
        for at in range(0, len(index), chunk):
            chunk_index, chunk_out = index[at : at + chunk], out[at : at + chunk]
            _expectimax(
                games.states,
                chunk_index,
                self.depth,
                self._sees_wins,
                stack,
                cursor,
                remaining,
                value,
                chunk_out,
            )
        return out

    def fingerprint(self) -> str | None:
        return derived_fingerprint(f"expectimax:{self.depth}" if self._sees_wins else "greedy")


THREAD_SAFE = (Random, Expectimax)  # they keep no state outside the games
# The scripted agents, by their lower-case names. Each is made from that name, the rules and a seed.
# load.py adds `expectimax:N`.
SCRIPTED: dict[str, Callable[[str, Rules, int | None], Opponent]] = {
    "random": Random,
    "greedy": functools.partial(Expectimax, depth=1, sees_wins=False),
}
