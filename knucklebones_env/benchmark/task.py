"""What a learner is handed: one task's rules, and environments whose moves are counted."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ..agents.base import AgentLike
from ..envs.aec import KnucklebonesEnv
from ..envs.batch import BatchEnv
from ..envs.overseen import OverseenGames
from ..envs.single import KnucklebonesGymEnv
from ..envs.solo import SoloGames
from ..envs.vector import KnucklebonesVectorEnv
from ..errors import InputError, brief, whole_number
from .ledger import Ledger
from .protocol import CURRENT, UNDECLARED, Protocol

Env = TypeVar("Env")


class Task:
    """The argument of a learner: it makes the run's environments, and counts their moves.

    `name` is such as `classic-3`, and `rules` holds its rule options. `budget` is the moves that
    the run may make, and `steps` those made so far. A move by either player counts, an opponent's
    reply too. Every environment comes seeded from `seed`. `folder` is the run's own, to save in.

    A planner may add the moves that it tries in look-ahead to `searched`. They are reported, and
    take nothing from the budget.
    """

    def __init__(
        self,
        name: str,
        seed: int,
        budget: int,
        track: str = UNDECLARED,
        before_moves: Callable[[int, int], None] = lambda steps, moves: None,
        *,
        folder: Path | None = None,
        protocol: Protocol = CURRENT,
    ) -> None:
        self._rules = protocol.rules(name)
        self.name, self.seed, self.budget, self.track = name, seed, budget, track
        self.rules, self.folder, self.protocol = self._rules.options(), folder, protocol
        self.searched = 0
        self._streams = itertools.count(1)  # stream 0 seeds the games of a config's learner
        self.ledger = Ledger(self._rules, track, self._next_seeds(1)[0], folder, before_moves)

    @property
    def steps(self) -> int:
        return self.ledger.moves

    def batch_env(self, num_envs: int, **options: Any) -> BatchEnv:
        """A `kb.BatchEnv`: both players of many games."""
        return self.counted(BatchEnv(num_envs, **self._with_rules(options)))

    def env(self, **options: Any) -> KnucklebonesEnv:
        """The PettingZoo environment."""
        return self.counted(KnucklebonesEnv(**self._with_rules(options)))

    def gym_env(self, opponent: AgentLike = "random", **options: Any) -> KnucklebonesGymEnv:
        """The Gymnasium environment."""
        return self.counted(KnucklebonesGymEnv(opponent=opponent, **self._with_rules(options)))

    def vector_env(
        self, num_envs: int, opponent: AgentLike = "random", **options: Any
    ) -> KnucklebonesVectorEnv:
        """The Gymnasium vector environment."""
        options = self._with_rules(options)
        return self.counted(KnucklebonesVectorEnv(num_envs, opponent=opponent, **options))

    def counted(self, env: Env) -> Env:
        """Adopt one of this package's environments that was made elsewhere, and return it.

        Its moves are counted from then on. It is seeded, with its spaces, and it is refused if it
        has other rules or an opponent that the track forbids.
        """
        inner = getattr(env, "unwrapped", env)
        parts = list(getattr(inner, "__dict__", {}).values())
        games = next((part for part in parts if isinstance(part, OverseenGames)), None)
        if games is None:
            raise InputError(
                f"{brief(env)} is not one of this package's environments. Make it from "
                "task.gym_env or the like, or report its moves with task.count."
            )
        if games.rules != self._rules:
            raise InputError(
                f"This environment has the rules '{games.rules}', and {self.name} has "
                f"'{self._rules}'. Make it with **task.rules."
            )
        for opponent in games.opponents() if isinstance(games, SoloGames) else ():
            self.ledger.admit(opponent.name, opponent.origin)
        games.overseer = self.ledger
        games.seed(self._next_seeds(len(games)))

        rng = np.random.default_rng(self._next_seeds(1))
        if isinstance(inner, gymnasium.Env | gymnasium.vector.VectorEnv):
            inner.np_random = rng
        for part in parts:  # PettingZoo keeps a space for each player
            for space in part.values() if isinstance(part, dict) else [part]:
                if isinstance(space, gymnasium.Space):
                    space.seed(int(rng.integers(2**63)))
        return env

    def count(self, moves: int) -> None:
        """Count moves that are about to be made where the task cannot see them, as under JAX."""
        self.ledger.declare(whole_number("moves", moves, 0))

    def _with_rules(self, options: dict[str, Any]) -> dict[str, Any]:
        return {**options, **self.rules}

    def _next_seeds(self, count: int) -> NDArray[np.uint64]:
        return self.protocol.training_seeds(self.seed, next(self._streams), count)

    def __repr__(self) -> str:
        return f"<Task {self.name}, seed {self.seed}: {self.steps:,} of {self.budget:,} moves>"
