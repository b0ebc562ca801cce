"""Monte Carlo tree search with chance nodes, over a whole batch of games at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import InputError, brief, real_number, whole_number
from ...game.batch import Games, observe
from ...game.layout import Flags, Floats, Ints, Masks, States
from ...game.observation import as_numbers
from ...game.options import Rules
from ...game.transitions import copied
from ...oversight import Origin
from ..base import AgentLike, Opponent, RatingOpponent, games_of
from ..choices import Ratings, softmax
from ..external.objects import takes_batches
from ..identity import derived_fingerprint
from .trees import Doubles, Trees

GuideFunction: TypeAlias = Callable[[Floats, Masks], tuple[ArrayLike, ArrayLike]]
MAX_SIMULATIONS = 10_000
_MAX_BYTES = 2**30  # for the trees of one pass; a batch that needs more is searched in parts
_Q_SCALE = 150.0  # the weight of Q, from -1 to 1, against the log prior; see `_result_of`
_AGENT_METHODS = ("act", "act_batch", "probabilities", "values")


class SearchResult(NamedTuple):
    """What a search returns. A game with no move to make has NaN values, and zeros elsewhere."""

    policy: Doubles  # [game, action]: the prior, improved by the move values
    visits: Ints  # [game, action]: simulations that began with the move
    move_values: Doubles  # [game, action]: the mover's expected score; NaN if illegal or untried
    values: Doubles  # [game]: the mover's expected score


class GuidedSearch(RatingOpponent):
    """The implementation of `TreeSearch`, for a guide that is already loaded.

    `TreeSearch` itself is in `load.py`, since it loads its guide by name.
    """

    has_critic = True

    def __init__(
        self,
        guide: Opponent | GuideFunction,
        simulations: int,
        exploration: float,
        rules: Rules,
        seed: int | None,
    ) -> None:
        self.guide = guide
        self.simulations = whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
        self.exploration = real_number("exploration", exploration, 0, 100)
        name = getattr(guide, "__name__", type(guide).__name__)
        if isinstance(guide, Opponent):
            name = guide.name
            if not guide.has_critic:
                raise InputError(
                    f"{name} has no critic, and a search needs one to value positions. Use a "
                    "policy that has one, such as ppo, or give yours values(observations, masks)."
                )
        super().__init__(f"mcts:{self.simulations}:{name}", rules, seed)
        self.origin = Origin(rules=True) | getattr(self.guide, "origin", Origin())
        self.moves_searched = 0  # made inside the trees, so far
        self.positions_valued = 0  # by the guide, so far

    def search(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        *,
        noise: ArrayLike | None = None,
        noise_share: float = 0.25,
    ) -> SearchResult:
        """Search from each observation, among the moves that its mask allows.

        The result has the improved `policy`, the `visits` and the `move_values`, each [game,
        action], and the `values` [game]. Values are the mover's expected scores, from 0 to 1. A
        move that is illegal or was never tried has the value NaN.

        `noise` [game, action] is normalised over the allowed moves, and each root's prior becomes
        `(1 - noise_share) * prior + noise_share * noise`. Draws of `Generator.gamma(alpha)` thus
        give AlphaZero's Dirichlet noise.
        """
        games, live, allowed = self._read(observations, masks)
        shape = len(games), self.rules.actions
        share = real_number("noise_share", noise_share, 0, 1)
        if noise is not None:
            noise = self._shaped(noise, "noise", shape)[live].astype(np.float64)
            if not (np.isfinite(noise) & (noise >= 0)).all():
                raise InputError("noise must be finite and 0 or more, as Generator.gamma gives.")
        result = _empty_result(*shape)
        part = self._search(copied(games.states, live), allowed != 0, noise, share)
        for column, rows in zip(result, part, strict=True):
            column[live] = rows
        return result

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        allowed = (games.observe(index=index)[1] if masks is None else masks) != 0
        return np.where(allowed, self._search(copied(games.states, index), allowed).policy, -np.inf)

    def policy_probs(self, games: Games, index: Ints) -> Doubles:
        return self._search(copied(games.states, index)).policy

    def critic(self, games: Games, index: Ints) -> Doubles:
        return self._search(copied(games.states, index)).values

    def fingerprint(self) -> str | None:
        if not isinstance(self.guide, Opponent):
            return None
        return derived_fingerprint(f"mcts:{self.simulations}:{self.exploration}", self.guide)

    def _search(
        self,
        roots: States,
        allowed: Flags | None = None,
        noise: Doubles | None = None,
        noise_share: float = 0.0,
    ) -> SearchResult:
        result = _empty_result(len(roots), self.rules.actions)
        chunk_size = max(1, _MAX_BYTES // Trees.bytes_per_tree(self.rules, self.simulations))
        for at in range(0, len(roots), chunk_size):
            part = slice(at, at + chunk_size)
            trees = Trees(roots[part], self.rules, self.simulations)
            self._evaluate_leaves(trees)
            if allowed is not None:
                trees.set_root_priors(
                    allowed[part], None if noise is None else noise[part], noise_share
                )
            for _ in range(self.simulations):
                self.moves_searched += trees.select_and_expand(self.exploration)
                self._evaluate_leaves(trees)
                trees.back_up()
            for column, rows in zip(result, _result_of(trees, self.simulations), strict=True):
                column[part] = rows
        return result

    def _evaluate_leaves(self, trees: Trees) -> None:
        """Get priors and values for the trees' new nodes, in one call of the guide."""
        states = trees.new_states()
        if len(states) == 0:
            return
        observations, masks = observe(states, self.rules)
        output = self._call_guide(states, observations, masks.copy())
        if not (isinstance(output, tuple | list) and len(output) == 2):
            raise InputError(
                f"The guide of {self.name} must return (probabilities, values), "
                f"not {brief(output)}."
            )
        scores = as_numbers(output[1], "its guide's values", self.name)
        scores = scores[:, 0] if scores.shape == (len(states), 1) else scores
        fault = trees.set_evaluations(
            self._shaped(output[0], "its guide's probabilities", masks.shape),
            self._shaped(scores, "its guide's values", states.shape),
            masks,
        )
        if fault:
            raise InputError(f"The guide of {self.name} gave {fault}")
        self.positions_valued += len(states)

    def _call_guide(self, states: States, observations: Floats, masks: Masks) -> object:
        if isinstance(self.guide, Opponent):
            return self.guide.priors_and_values(games_of(self.rules, states), observations, masks)
        return self.guide(observations, masks)

    def _shaped(self, given: object, what: str, shape: tuple[int, ...]) -> NDArray[np.number]:
        array = as_numbers(given, what, self.name)
        if array.shape != shape:
            raise InputError(f"{self.name} takes {what} in the shape {shape}, not {array.shape}.")
        return array


def is_guide_function(guide: AgentLike) -> TypeGuard[GuideFunction]:
    """Whether `guide` is a plain function of observations and masks, and not an agent."""
    return takes_batches(guide) and not any(hasattr(guide, name) for name in _AGENT_METHODS)


def _result_of(trees: Trees, simulations: int) -> SearchResult:
    """The improved policy and the values at the roots.

    The policy is softmax(log prior + _Q_SCALE sqrt(simulations) Q), after Gumbel MuZero (Danihelka
    et al., 2022), so Q outweighs the prior more as the search grows. An untried move's Q is
    completed with the prior-weighted mean of the tried ones.
    """
    priors, visits, q_values, value = trees.root_statistics()
    tried = visits > 0
    weights = priors * tried
    mean_q = (weights * q_values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        logits = np.log(priors) + _Q_SCALE * np.sqrt(simulations) * np.where(
            tried, q_values, mean_q
        )
    return SearchResult(
        softmax(logits), visits, np.where(tried, (1 + q_values) / 2, np.nan), (1 + value) / 2
    )


def _empty_result(games: int, actions: int) -> SearchResult:
    shape = games, actions
    return SearchResult(
        np.zeros(shape), np.zeros(shape, np.int64), np.full(shape, np.nan), np.full(games, np.nan)
    )
