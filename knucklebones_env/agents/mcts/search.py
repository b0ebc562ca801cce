"""Monte Carlo tree search with chance nodes, over a whole batch of games at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import InputError, brief, real_number, whole_number
from ...game.batch import Games, observe
from ...game.layout import Floats, Ints, Masks, States
from ...game.observation import as_numbers
from ...game.options import Rules
from ...game.transitions import copied
from ...oversight import Origin
from ..base import AgentLike, Opponent, RatingOpponent, games_of
from ..choices import Ratings, softmax
from ..external.objects import takes_batches
from ..identity import derived_fingerprint
from .trees import Trees

Doubles: TypeAlias = NDArray[np.float64]
Network: TypeAlias = Callable[[Floats, Masks], tuple[ArrayLike, ArrayLike]]
MAX_SIMULATIONS = 10_000
_MAX_BYTES = 2**30  # for the trees of one pass; a batch that needs more is searched in parts
_TRUST = 150.0  # nats of the prior that a whole unit of reward outweighs, after one simulation
_OF_AGENTS = ("act", "act_batch", "probabilities", "values")


class Found(NamedTuple):
    """What a search found. A game with no move to make has NaN for values, and otherwise zeros."""

    policy: Doubles  # [game, action]: the prior, improved by the move values
    visits: Ints  # [game, action]: simulations that began with the move
    move_values: Doubles  # [game, action]: the mover's expected score; NaN if illegal or untried
    values: Doubles  # [game]: the mover's expected score


class GuidedSearch(RatingOpponent):
    """`TreeSearch`, once its guide is loaded."""

    has_critic = True

    def __init__(
        self,
        guide: Opponent | Network,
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
    ) -> Found:
        """Search from each observation, among the moves that its mask allows.

        `noise` [game, action] is scaled to sum to 1 over those moves, and takes `noise_share` of
        each root's prior. Draws of `Generator.gamma(alpha)` so give Dirichlet noise.
        """
        games, live, allowed = self._read(observations, masks)
        shape = len(games), self.rules.actions
        share = real_number("noise_share", noise_share, 0, 1)
        if noise is not None:
            noise = self._shaped(noise, "noise", shape)[live].astype(np.float64)
            if not (np.isfinite(noise) & (noise >= 0)).all():
                raise InputError("noise must be finite and 0 or more, as Generator.gamma gives.")
        found = _nothing_found(*shape)
        part = self._search(copied(games.states, live), allowed != 0, noise, share)
        for whole, some in zip(found, part, strict=True):
            whole[live] = some
        return found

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
        self, roots: States, allowed: Any = None, noise: Any = None, share: float = 0.0
    ) -> Found:
        found = _nothing_found(len(roots), self.rules.actions)
        most = max(1, _MAX_BYTES // Trees.bytes_each(self.rules, self.simulations))
        for at in range(0, len(roots), most):
            part = slice(at, at + most)
            trees = Trees(roots[part], self.rules, self.simulations)
            self._value(trees)
            if allowed is not None:
                trees.steer(allowed[part], None if noise is None else noise[part], share)
            for _ in range(self.simulations):
                self.moves_searched += trees.descend(self.exploration)
                self._value(trees)
                trees.back_up()
            for whole, some in zip(found, _summary(trees, self.simulations), strict=True):
                whole[part] = some
        return found

    def _value(self, trees: Trees) -> None:
        """Have the guide value the trees' new nodes."""
        states = trees.new_states()
        if len(states) == 0:
            return
        observations, masks = observe(states, self.rules)
        answer = self._ask(states, observations, masks.copy())
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise InputError(
                f"The guide of {self.name} must return (probabilities, values), "
                f"not {brief(answer)}."
            )
        scores = as_numbers(answer[1], "its guide's values", self.name)
        scores = scores[:, 0] if scores.shape == (len(states), 1) else scores
        fault = trees.take(
            self._shaped(answer[0], "its guide's probabilities", masks.shape),
            self._shaped(scores, "its guide's values", states.shape),
            masks,
        )
        if fault:
            raise InputError(f"The guide of {self.name} gave {fault}")
        self.positions_valued += len(states)

    def _ask(self, states: States, observations: Floats, masks: Masks) -> Any:
        if isinstance(self.guide, Opponent):
            return self.guide.priors_and_values(games_of(self.rules, states), observations, masks)
        return self.guide(observations, masks)

    def _shaped(self, given: Any, what: str, shape: tuple[int, ...]) -> NDArray[Any]:
        array = as_numbers(given, what, self.name)
        if array.shape != shape:
            raise InputError(f"{self.name} takes {what} in the shape {shape}, not {array.shape}.")
        return array


def is_network(guide: AgentLike) -> bool:
    """Whether it is a plain function of observations and masks, and no agent."""
    return takes_batches(guide) and not any(hasattr(guide, name) for name in _OF_AGENTS)


def _summary(trees: Trees, simulations: int) -> Found:
    priors, visits, rewards, value = trees.roots()
    tried = visits > 0
    weights = priors * tried
    usual = (weights * rewards).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    # As in Gumbel MuZero: an untried move counts as a usual one, and values outweigh the prior
    # more as the search goes on.
    with np.errstate(divide="ignore"):
        logits = np.log(priors) + _TRUST * np.sqrt(simulations) * np.where(tried, rewards, usual)
    return Found(
        softmax(logits), visits, np.where(tried, (1 + rewards) / 2, np.nan), (1 + value) / 2
    )


def _nothing_found(games: int, actions: int) -> Found:
    shape = games, actions
    return Found(
        np.zeros(shape), np.zeros(shape, np.int64), np.full(shape, np.nan), np.full(games, np.nan)
    )
