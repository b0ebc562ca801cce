"""What a learner is handed: one task's rules, and environments whose moves are counted."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

from ..agents.load import as_opponent, checkpoint_names, split_prefixes
from ..agents.mcts.search import TreeSearch
from ..agents.mixed import Mixed
from ..agents.scripted import Search
from ..agents.valued import Valued
from ..envs.aec import KnucklebonesEnv
from ..envs.batch import BatchEnv
from ..envs.single import KnucklebonesGymEnv
from ..envs.solo import SoloGames
from ..envs.vector import KnucklebonesVectorEnv
from ..errors import InputError, brief, whole_number
from ..game.batch import Games
from ..game.chance import unrelated_seeds
from .protocol import MODEL_FREE, UNDECLARED, task_rules

Env = TypeVar("Env")


class Task:
    """`name`, `rules` (the rule options), `seed`, `budget` and `steps`, both in moves.

    A move by either player counts, an opponent's reply too. Every environment comes seeded from
    `seed`. A planner may add the moves that it tries in look-ahead to `searched`: they are
    reported, and take nothing from the budget.
    """

    def __init__(
        self,
        name: str,
        seed: int,
        budget: int,
        track: str = UNDECLARED,
        before_moves: Callable[[int, int], None] = lambda steps, moves: None,
    ) -> None:
        self._rules = task_rules(name)
        self.name, self.seed, self.budget, self.track = name, seed, budget, track
        self.rules = self._rules.options()
        self.searched = 0
        self._meter = _Meter(before_moves)
        self._made = 0

    @property
    def steps(self) -> int:
        return self._meter.moves

    def batch_env(self, num_envs: int, **options: Any) -> BatchEnv:
        """A `kb.BatchEnv`: both players of many games."""
        return self._seeded(BatchEnv(num_envs, **options | self.rules))

    def env(self, **options: Any) -> KnucklebonesEnv:
        """The PettingZoo environment."""
        return self._seeded(KnucklebonesEnv(**options | self.rules))

    def gym_env(self, opponent: Any = "random", **options: Any) -> KnucklebonesGymEnv:
        """The Gymnasium environment."""
        env = self.counted(KnucklebonesGymEnv(opponent=opponent, **options | self.rules))
        env.np_random = np.random.default_rng(self._next_key())
        return env

    def vector_env(
        self, num_envs: int, opponent: Any = "random", **options: Any
    ) -> KnucklebonesVectorEnv:
        """The Gymnasium vector environment."""
        options |= self.rules
        return self._seeded(KnucklebonesVectorEnv(num_envs, opponent=opponent, **options))

    def counted(self, env: Env) -> Env:
        """Count the moves of one of this package's environments that was made elsewhere."""
        games = _games_in(env)
        if games.rules != self._rules:
            raise InputError(
                f"This environment has the rules '{games.rules}', and {self.name} has "
                f"'{self._rules}'. Make it with **task.rules."
            )
        if isinstance(games, SoloGames):
            seated = map(games.opponent_in, range(len(games)))
            for given in {id(each): each for each in seated}.values():
                self._check_opponent(given)
        games.meter = self._meter
        return env

    def count(self, moves: int) -> None:
        """Count moves that are about to be made where the task cannot see them, as under JAX."""
        self._meter(whole_number("moves", moves, 0))

    def _seeded(self, env: Env) -> Env:
        games = _games_in(self.counted(env))
        games.seed(unrelated_seeds(self._next_key(), len(games)))
        return env

    def _next_key(self) -> tuple[int, int]:
        self._made += 1
        return self.seed, self._made

    def _check_opponent(self, given: Any) -> None:
        if (
            isinstance(given, str)
            and split_prefixes(given)[1].strip().lower() in checkpoint_names()
        ):
            raise InputError(
                f"{given} was trained outside the budget. Train against random, or your own agent."
            )
        opponent = as_opponent(given, self._rules)
        while isinstance(opponent, Mixed):
            opponent = opponent.inner
        if isinstance(opponent, Valued):
            raise InputError(
                f"No track may train on an answer key, and {opponent.name} plays by one. "
                "Train against random, or against your own agent."
            )
        if isinstance(opponent, Search | TreeSearch) and self.track == MODEL_FREE:
            raise InputError(
                f"{opponent.name} looks ahead by the rules, which the model-free track may not. "
                "Train against random or your own agent, or declare the planning track."
            )

    def __repr__(self) -> str:
        return f"<Task {self.name}, seed {self.seed}: {self.steps:,} of {self.budget:,} moves>"


def _games_in(env: object) -> Games:
    inner = getattr(env, "unwrapped", env)
    for part in (inner, *getattr(inner, "__dict__", {}).values()):
        if isinstance(part, Games):
            return part
    raise InputError(
        f"{brief(env)} is not one of this package's environments. Make it from task.gym_env or "
        "the like, or report its moves with task.count."
    )


class _Meter:
    """One count for all of a run's environments, and for their copies."""

    _ELSEWHERE = (
        "A task's environment cannot go to another process, where its moves would not be counted. "
        "Use task.vector_env or task.batch_env, which are faster too."
    )

    def __init__(self, before_moves: Callable[[int, int], None]) -> None:
        self.moves = 0
        self._before_moves = before_moves
        self._process, self._lock = os.getpid(), threading.RLock()

    def __call__(self, moves: int) -> None:
        if os.getpid() != self._process:
            raise InputError(self._ELSEWHERE)
        with self._lock:
            self._before_moves(self.moves, moves)
            self.moves += moves

    def __deepcopy__(self, memo: object) -> _Meter:
        return self

    def __reduce__(self) -> NoReturn:
        raise InputError(self._ELSEWHERE)
