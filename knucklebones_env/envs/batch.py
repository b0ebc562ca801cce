"""Both players of many games at once, for people who write their own self-play."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..game.layout import Flags, Floats, Ints, Masks, States
from ..game.options import RuleOptions
from ..game.state import State, snapshot
from ..game.transitions import copied, roll_all
from .common import game_count, game_seeds, observation_box, reseed
from .model import BatchModel, model_of, structs_in
from .overseen import OverseenGames
from .settings import Settings


class _Transition(NamedTuple):
    observations: Floats  # [game, entry], as the player to move sees them
    masks: Masks  # [game, action]
    players: Ints  # [game]: who is to move, 0 or 1
    rewards: Floats  # [game, player]: for the episode that this step ended, and otherwise 0
    terminated: Flags  # [game]


class BatchStep(_Transition):
    """What `BatchEnv.reset` and `step` return: new arrays, each with a row for every game.

    It unpacks as `observations, masks, players, rewards, terminated`. `forfeited` is read by name.
    Where a game ended, the observation, mask and player are already those of the next episode.
    """

    forfeited: Flags  # [game]: whether a masked action is what ended it


class BatchEnv(Settings):
    """`num_envs` games in which the caller plays both seats, as self-play does.

    Each step makes one move in every game, for whichever player is to move there. Observations are
    from that player's side, and a finished game restarts in the same step.
    """

    def __init__(
        self, num_envs: int, *, illegal: str = "forfeit", **rule_options: Unpack[RuleOptions]
    ) -> None:
        self._set_up(rule_options, None, illegal)
        self.num_envs = game_count(num_envs)
        self.num_actions = self.rules.actions
        self.single_observation_space = observation_box(self.rules)
        self._games = OverseenGames(self.rules, self.num_envs)
        self._games.seed(game_seeds(None, self.num_envs))

    def reset(
        self,
        *,
        seed: int | Sequence[int] | None = None,
        options: Mapping[str, object] | None = None,
        states: BatchModel | Iterable[State] | None = None,
    ) -> BatchStep:
        """Begin every game. Game `i` takes the seed `seed + i`, and each takes `options`.

        With `states`, game `i` goes on from `states[i]` instead, and any dice due are rolled.
        """
        structs = None if states is None else self._checked_starts(states, options)
        start = self._start(options)
        reseed(self._games, seed)
        if structs is None:
            self._games.reset(start=start)
        else:
            for stream in ("dice_stream", "choice_stream"):
                structs[stream] = self._games.states[stream]
            roll_all(structs)
            self._games.states[:] = structs
        self._begun = True
        terminated, forfeited = np.zeros((2, self.num_envs), np.bool_)
        return self._make_step(np.zeros((self.num_envs, 2), np.float32), terminated, forfeited)

    def step(self, actions: ArrayLike) -> BatchStep:
        """Play `actions` [game], and roll the dice that follow.

        The result has the next movers' `observations`, `masks` and `players`. Its `rewards` [game,
        player] and `terminated` [game] are for the episodes that this step ended.
        """
        self._require_reset()
        checked = self._games.check_actions(actions, strict=self._strict)
        rewards, terminated = self._games.step_and_restart(checked)
        return self._make_step(rewards, terminated, self._games.forfeited)

    def snapshot(self, game: int) -> State:
        """One game as it stands, as an immutable value to search from or to draw."""
        self._require_reset()
        return snapshot(self._games, range(self.num_envs)[game])

    def model(self) -> BatchModel:
        """A copy of every game as it stands, to search from. It cannot foresee their dice."""
        self._require_reset()
        return model_of(self.rules, copied(self._games.states))

    def _checked_starts(self, states: BatchModel | Iterable[State], options: object) -> States:
        if options:
            raise InputError("reset takes options or states, not both. A State is a whole start.")
        structs = structs_in(states, self.rules)
        if len(structs) != self.num_envs:
            raise InputError(
                f"Got {len(structs)} states for {self.num_envs} games. Give one for each."
            )
        if structs["over"].any():
            raise InputError(
                f"State {structs['over'].argmax()} is over, so no game can begin there. "
                "Give states from which play can go on."
            )
        return structs

    def _make_step(self, rewards: Floats, terminated: Flags, forfeited: Flags) -> BatchStep:
        players = self._games.states["turn"].astype(np.int64)
        step = BatchStep(*self._games.observe(), players, rewards, terminated)
        step.forfeited = forfeited
        return step
