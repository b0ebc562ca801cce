"""A small game as a tabular model: its states, transition matrix and optimal Q-values."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse import csr_matrix

from ..agents.load import rules_for
from ..errors import InputError
from ..game.batch import observe
from ..game.branches import after_moves, dice_due
from ..game.layout import Flags, Floats, Ints, Masks, States
from ..game.observation import Layout, moves_next, read_states
from ..game.options import GRID, Rules, RulesLike
from ..game.state import openings
from ..game.transitions import copied, joined, roll_each
from ..judges.base import Judge, for_player
from ..machine import gigabytes, require_memory
from ..oversight import report_answer_key
from ..solver.general.space import Space
from ..solver.size import Size
from .answer_key import answer_key

_MAX_STATES = 25_000_000  # as counted before it is known which of them play can reach
_CHUNK = 16_384  # games at a time
_UNSEEN = -1


@dataclass(frozen=True, eq=False, repr=False)
class TabularGame:
    """Every state that play can reach with a move to make, as its mover sees it.

    `values` is Q(s, a), the mover's expected score, and solves this Bellman equation. With V =
    nanmax(values, axis=1) and E = transitions @ V, Q(s, a) is `results` if the move ends the
    episode, E if the same player moves again, and otherwise 1 - E.
    """

    rules: Rules
    observations: Floats  # [state, entry]
    masks: Masks  # [state, action]
    transitions: csr_matrix  # [state * actions + action, next state]; empty if masked or the end
    results: Floats  # [state, action]: the mover's score if the move ends the episode, else NaN
    moves_again: Flags  # [state, action]: whether the same player moves next
    start: NDArray[np.float64]  # [state]: the initial distribution
    values: Floats  # [state, action]: under perfect play; NaN where masked
    _space: Space
    _state_at: NDArray[np.int32]  # [key]: the state for each of `_state_keys`, or _UNSEEN

    def __len__(self) -> int:
        return len(self.observations)

    def index(self, observations: ArrayLike) -> Ints:
        """[game]: the state that each observation shows. Its observer must have a move to make."""
        games = read_states(observations, self.rules, "index")
        if not (ready := moves_next(games)).all():
            raise InputError(
                f"Observation {ready.argmin()} has no move to make, so it is not a state. Give "
                "index the observations whose action masks allow a move."
            )
        states = self._state_at[_state_keys(self._space, games)].astype(np.int64)
        if (states == _UNSEEN).any():
            raise InputError(
                f"Observation {states.argmin()} is not a state, since no play from empty grids "
                "reaches it. For the values of such a position, use load_judge."
            )
        return states

    def __repr__(self) -> str:
        return f"<TabularGame ({self.rules}), {len(self):,} states>"


def tabular(rules: RulesLike | None = None) -> TabularGame:
    """A small game as a tabular model, for dynamic programming.

    The result has every reachable state's `observations` and `masks`, a sparse matrix of
    `transitions`, the `start` distribution and the optimal action `values`. It takes the classic
    game with up to 3 faces, and any one variation with 2. The game is solved first if it has no
    table.
    """
    game_rules = rules_for(None, rules)
    upper_bound = Size(game_rules, merged=False).states
    needed = upper_bound * (4 * Layout.of(game_rules).size + 14 * game_rules.actions + 200)
    if upper_bound > _MAX_STATES:
        raise InputError(
            f"The rules '{game_rules}' have up to {upper_bound:,} states, which would take about "
            f"{gigabytes(needed)} of memory, and the limit is {_MAX_STATES:,} states. Choose the "
            "classic game with up to 3 faces or a variation with 2, as in rules={'faces': 2}, or "
            "draw some positions with sample_positions."
        )
    require_memory(needed, f"Listing '{game_rules}'", "Close other programs, or use fewer faces.")
    report_answer_key("kb.tabular")
    return _Enumeration(answer_key(game_rules)).build()


class _Enumeration:
    """Numbers the reachable states by a breadth-first search from the opening.

    A move leads to an afterstate, and the afterstate's rolls lead to states. Many moves share an
    afterstate, so each one's rolls are listed once, and its row is copied into the transition
    matrix.
    """

    def __init__(self, judge: Judge) -> None:
        self.judge, self.rules = judge, judge.rules
        self.space = Space(self.rules, merged=False)
        self.state_at = np.full(self.space.cells * self.space.dice, _UNSEEN, np.int32)
        self.afterstate_at = np.full(self.space.cells, _UNSEEN, np.int32)
        # Afterstate 0 leads nowhere, and stands for masked moves and the episode's end.
        self.num_states, self.num_afterstates = 0, 1
        self.parts: defaultdict[str, list[NDArray[np.generic]]] = defaultdict(list)
        self.parts["outcomes"].append(np.zeros(2, np.int8))

    def build(self) -> TabularGame:
        frontier = [self._add_afterstates(openings(self.rules)[:1])[1]]
        while frontier:
            level, frontier = joined(frontier), []
            for at in range(0, len(level), _CHUNK):
                frontier.append(self._expand(level[at : at + _CHUNK]))
            frontier = [some for some in frontier if len(some)]

        def collected(name: str, dtype: DTypeLike | None = None) -> NDArray[Any]:
            return np.concatenate(self.parts.pop(name), dtype=dtype)

        # [afterstate, state]: the probability that the roll leads there.
        rolls = csr_matrix(
            (collected("probs"), collected("rolled"), collected("outcomes").cumsum(dtype=np.int32)),
            shape=(self.num_afterstates, self.num_states),
        )
        rolls.sort_indices()
        legal = (masks := collected("masks")) == 1

        def by_action(name: str, fill: np.generic | bool) -> NDArray[Any]:
            out = np.full(masks.shape, fill)
            out[legal] = collected(name)
            return out

        return TabularGame(
            rules=self.rules,
            transitions=rolls[by_action("leads_to", np.int32(0)).ravel()],
            start=rolls[1].toarray()[0],
            masks=masks,
            results=by_action("results", np.float32(np.nan)),
            moves_again=by_action("moves_again", False),
            values=by_action("values", np.float32(np.nan)),
            observations=collected("observations", np.float32),
            _space=self.space,
            _state_at=self.state_at,
        )

    def _expand(self, states: States) -> States:
        """Record every move of `states`, and return the new states that they lead to."""
        observations, masks = observe(states, self.rules)
        moved, slots = after_moves(states, masks == 1)
        movers, live = states["turn"][slots // self.rules.actions], ~moved["over"]
        values = for_player(movers, self.judge.scores(moved)).astype(np.float32)
        leads_to = np.zeros(len(moved), np.int32)
        leads_to[live], new = self._add_afterstates(copied(moved, np.flatnonzero(live)))
        self._append(
            observations=observations.astype(np.int8),
            masks=masks,
            leads_to=leads_to,
            values=values,
            results=np.where(live, np.nan, values).astype(np.float16),
            moves_again=live & (moved["turn"] == movers),
        )
        return new

    def _add_afterstates(self, afterstates: States) -> tuple[NDArray[np.int32], States]:
        """Number the new `afterstates`. Returns every number, and the states newly reached."""
        cells = self.space.locate(afterstates)
        fresh, new = (
            copied(afterstates, _first_unseen(self.afterstate_at, cells)),
            [afterstates[:0]],
        )
        for some, rolled, probs in _every_roll(fresh, self.rules.faces):
            self.afterstate_at[self.space.locate(some)] = self.num_afterstates + np.arange(
                len(some)
            )
            self.num_afterstates += len(some)
            keys = _state_keys(self.space, rolled)
            firsts = _first_unseen(self.state_at, keys)
            self.state_at[keys[firsts]] = self.num_states + np.arange(len(firsts))
            self.num_states += len(firsts)
            new.append(copied(rolled, firsts))
            self._append(
                outcomes=np.full(len(some), len(probs), np.int16),
                rolled=self.state_at[keys],
                probs=np.tile(probs, len(some)),
            )
        return self.afterstate_at[cells], joined(new)

    def _append(self, **arrays: NDArray[np.generic]) -> None:
        for name, array in arrays.items():
            self.parts[name].append(array)


def _state_keys(space: Space, states: States) -> Ints:
    """[game]: a unique key for each state, from its cell in the solver's table and its die."""
    unrolled = copied(states)
    unrolled["die"] = 0
    numbers: Ints = space.locate(unrolled) * space.dice + (states["die"] - 1).clip(0)
    return numbers


def _first_unseen(numbers: NDArray[np.int32], keys: Ints) -> Ints:
    """The index in `keys` of the first occurrence of each key that has no number yet."""
    where = np.flatnonzero(numbers[keys] == _UNSEEN)
    return where[np.unique(keys[where], return_index=True)[1]]


def _every_roll(states: States, faces: int) -> Iterator[tuple[States, States, NDArray[np.float64]]]:
    """Every outcome of the rolls that are due, for one group of games at a time.

    The games of a group have the same numbers of dice to roll. It yields them, their rolled copies
    [game x outcome], and the probabilities [outcome].
    """
    movers = states["unrolled"][np.arange(len(states)), states["turn"]].astype(np.int64)
    kinds = movers * (GRID + 1) + dice_due(states) - movers
    for kind in np.unique(kinds).tolist():
        some = copied(states, np.flatnonzero(kinds == kind))
        hands = (_hands(faces, dice) for dice in divmod(kind, GRID + 1))
        outcomes = list(itertools.product(*hands))
        rolled = copied(some, np.arange(len(some)).repeat(len(outcomes)))
        for die in np.array([own + other for (own, _), (other, _) in outcomes], np.int64).T:
            roll_each(rolled, np.tile(die, len(some)))
        yield some, rolled, np.array([own * other for (_, own), (_, other) in outcomes])


def _hands(faces: int, dice: int) -> Iterator[tuple[tuple[int, ...], float]]:
    """Each sorted hand that so many dice can show, and its multinomial probability."""
    for hand in itertools.combinations_with_replacement(range(1, faces + 1), dice):
        repeats = math.prod(math.factorial(hand.count(face)) for face in set(hand))
        yield hand, math.factorial(dice) / repeats / faces**dice
