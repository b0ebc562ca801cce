"""Exact measures of any agent in a small game: its best response, and its own policy's values."""

from __future__ import annotations

import copy
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import ArrayLike

from ..agents.base import AgentLike, Opponent, RatingOpponent, games_of
from ..agents.choices import Probs, Ratings
from ..agents.load import as_opponent, first_rules, rules_for
from ..agents.scripted import Expectimax
from ..errors import log, real_number, whole_number
from ..game.batch import Games
from ..game.layout import Floats, Ints, Masks, States
from ..game.observation import moves_next, read_states
from ..game.options import Rules, RulesLike
from ..game.transitions import copied
from ..judges.base import Judge, Scores
from ..oversight import Origin
from ..progress import Advance, progress_bar
from ..solver.general.iteration import Policy
from ..solver.general.space import Space
from ..solver.policies.tabulate import look_up, tabulate
from ..solver.policies.value_bounds import ValueBounds, bound_values
from ..solver.size import require_measurable

ERROR = 1e-6
_MIN_ERROR = 1e-7  # values are handed out as float32
MAX_SWEEPS = {2: 20_000, 3: 2_000, 4: 400}  # by faces: several times what usual agents need


class Tabulated(Opponent):
    """An agent, with a table of its move probabilities in every position."""

    def __init__(self, agent: Opponent, space: Space, policy: Policy) -> None:
        super().__init__(agent.name, agent.rules)
        self.agent, self.space, self.policy = agent, space, policy
        self.origin = agent.origin

    def choose(self, games: Games, index: Ints, masks: Masks | None = None) -> Ints:
        return self.agent.choose(games, index, masks)

    def action_probs(self, games: Games, index: Ints, masks: Masks | None = None) -> Probs:
        return self.agent.action_probs(games, index, masks)


class _Measured:
    """The `score` and every value are off by `error` at most. `exact` says if that is as asked."""

    def _measure(self, bounds: ValueBounds, tolerance: float) -> None:
        self.score = (bounds.low + bounds.high) / 2
        self.low, self.high = bounds.low, bounds.high  # the score's own bounds
        self.error, self.exact = bounds.error, bounds.error <= tolerance
        self.sweeps = bounds.sweeps


class PolicyValues(Judge, _Measured):
    """Policy evaluation: V, Q and A when an agent and its opponent go on playing as they do.

    Values are expected scores from 0 to 1, and the agent is the observer.
    """

    def __init__(
        self, bounds: ValueBounds, policies: tuple[Policy | None, ...], tolerance: float
    ) -> None:
        self.rules, self._bounds, self._policies = bounds.space.rules, bounds, policies
        self._seat = 0  # the agent's
        self._measure(bounds, tolerance)

    def values(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Floats:
        """[game]: the agent's expected score with its dice in hand. NaN if it is not to move."""
        return self._values(observations, masks)[0]

    def advantages(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Floats:
        """[game, action]: each move's value less the position's. NaN where masked."""
        values, action_values = self._values(observations, masks)
        return action_values - values[:, None]

    def _values(self, observations: ArrayLike, masks: ArrayLike | None) -> tuple[Floats, Floats]:
        action_values = self.move_values(observations, masks)
        states = read_states(observations, self.rules, "This judge")
        values = np.full(len(states), np.nan, np.float32)
        to_move = np.flatnonzero(moves_next(states) & ~np.isnan(action_values).all(axis=1))
        values[to_move] = self.mover_values(copied(states, to_move))
        return values, action_values

    def mover_values(self, states: States) -> Floats:
        """Internal: the mover's value in games whose dice are rolled."""
        # Probability that is missing, or that lies on an illegal move, is a forfeit.
        action_values, values = (
            np.nan_to_num(self.action_values(states)),
            np.empty(len(states), np.float32),
        )
        for player in range(2):
            index = np.flatnonzero(states["turn"] == player)
            if (policy := self._policies[player ^ self._seat]) is None:
                values[index] = action_values[index].max(axis=1)
            else:
                probs = look_up(self._bounds.space, policy, copied(states, index))
                values[index] = (probs * action_values[index]).sum(axis=1)
        return values

    def state_values(self, states: States) -> Scores:
        return self._bounds.state_values(states, self._seat)

    def seated(self, player: int) -> PolicyValues:
        """Internal: the same judge, for games in which the agent is `player`."""
        clone = copy.copy(self)
        clone._seat = player
        return clone

    def __repr__(self) -> str:
        return f"<PolicyValues ({self.rules}), score {self.score:.6f}, error {self.error:.0e}>"


class BestResponse(RatingOpponent, _Measured):
    """The opponent that scores most against one agent: greedy on the values of `best_response`."""

    origin = Origin(answer_key=True)

    def __init__(self, name: str, bounds: ValueBounds, tolerance: float) -> None:
        super().__init__(f"best response to {name}", bounds.space.rules)
        self._judge = PolicyValues(bounds, (None, None), tolerance)
        self._measure(bounds, tolerance)

    @property
    def exploitability(self) -> float:
        """The points that this response gains above an even score: 100 * (score - 0.5)."""
        return 100 * (self.score - 0.5)

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        ratings, turn = np.empty((len(index), self.rules.actions)), games.states["turn"][index]
        for player in range(2):
            in_seat = turn == player
            ratings[in_seat] = self._judge.seated(player).action_values(
                copied(games.states, index[in_seat])
            )
        ratings[np.isnan(ratings)] = -np.inf
        return ratings


def best_response(
    agent: AgentLike,
    rules: RulesLike | None = None,
    *,
    error: float = ERROR,
    max_sweeps: int | None = None,
    report: Advance | None = None,
) -> BestResponse:
    """The opponent that scores most against `agent`, and its exact `.score`, starters alternating.

    `agent` is asked about every position. Values are narrowed down to within `error`. If that takes
    more than `max_sweeps` a game, a warning says so and `.exact` is False. `report(done, total,
    remark)` takes the place of the progress bar.
    """
    game_rules = rules_for(agent, rules)
    limits = _limits(game_rules, error, max_sweeps)
    table = tabulated(agent, game_rules, report)
    bounds = _bound_values(table.space, (None, table.policy), "Best response", *limits, report)
    return BestResponse(table.name, bounds, error)


def policy_values(
    agent: AgentLike,
    against: AgentLike = "shipped:random",
    rules: RulesLike | None = None,
    *,
    error: float = ERROR,
    max_sweeps: int | None = None,
    report: Advance | None = None,
) -> PolicyValues:
    """`agent`'s exact `.score` against `against`, and the value of its every position and move.

    The keywords are those of `best_response`.
    """
    game_rules = rules_for(None, first_rules([agent, against]) if rules is None else rules)
    limits = _limits(game_rules, error, max_sweeps)
    self_play = against is agent or (isinstance(against, str) and against == agent)
    other = as_opponent(against, game_rules)  # a mistake in it shows before the long part
    first = tabulated(agent, game_rules, report)
    policies = (
        first.policy,
        (first if self_play else tabulated(other, game_rules, report, first.space)).policy,
    )
    bounds = _bound_values(first.space, policies, "Policy values", *limits, report)
    return PolicyValues(bounds, policies, error)


def tabulated(
    agent: AgentLike, rules: Rules, report: Advance | None = None, space: Space | None = None
) -> Tabulated:
    """Internal: `agent` with a table of its policy, so that no measure queries it again."""
    require_measurable(rules)
    player = as_opponent(agent, rules)
    if isinstance(player, Tabulated):
        return player

    def query(states: States) -> Probs:
        games = games_of(rules, states)
        return player.action_probs(games, games.all_indices)

    space = space or Space(rules, merged=False)
    total = space.count_decisions()
    with _bar(f"Asking {player.name}", report) as advance:
        remark = f"{total:,} positions"
        # Only a deep search costs more to ask than its answers cost to copy.
        symmetric = isinstance(player, Expectimax) and player.depth > 2 and not rules.lines
        policy = tabulate(space, query, lambda n: advance(n, total, remark), symmetric=symmetric)
        return Tabulated(player, space, policy)


def _limits(rules: Rules, error: object, max_sweeps: object) -> tuple[float, int]:
    require_measurable(rules)
    sweeps = MAX_SWEEPS[rules.faces] if max_sweeps is None else max_sweeps
    return real_number("error", error, _MIN_ERROR, 0.1), whole_number("max_sweeps", sweeps, 1)


def _bound_values(
    space: Space,
    policies: tuple[Policy | None, Policy],
    title: str,
    error: float,
    max_sweeps: int,
    report: Advance | None,
) -> ValueBounds:
    with _bar(title, report) as advance:
        bounds = bound_values(space, policies, error=error, max_sweeps=max_sweeps, report=advance)
    if bounds.error > error:
        log.warning(
            f"{title}: the error of {error:g} was not reached in {bounds.sweeps:,} sweeps, since "
            "these players can keep a game going for very long. The score is between "
            f"{bounds.low:.6f} and {bounds.high:.6f}, and any other value is within "
            f"{bounds.error:.2g}. Raise max_sweeps, or ask for a larger error."
        )
    return bounds


def _bar(title: str, report: Advance | None) -> AbstractContextManager[Advance]:
    return progress_bar(title) if report is None else nullcontext(report)
