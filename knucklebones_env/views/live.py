"""A game in the terminal or the browser: it rolls the dice and keeps the record."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..evaluation.records import GameRecord
from ..game.options import Rules
from ..game.snapshot import State
from ..opponents.base import Opponent
from .scene import Move, Scene, move_of, scene_of


class LiveGame:
    """Goes on from where `record` stops. `agents` has None for a seat where a person sits."""

    def __init__(
        self, record: GameRecord, agents: Sequence[Opponent | None], seed: int | None = None
    ) -> None:
        self.agents, self.names = tuple(agents), record.players
        self._opening = record
        self._dice, self._actions = list(record.dice), list(record.actions)
        self._random = np.random.default_rng(None if seed is None else [seed, 1])
        self.state = self._rolled(record.replay()[-1])

    @classmethod
    def begin(
        cls,
        rules: Rules,
        names: Sequence[str],
        agents: Sequence[Opponent | None],
        *,
        first: int | None = None,
        position: str | None = None,
        seed: int | None = None,
    ) -> LiveGame:
        """Without `first`, a roll decides who starts; but from a `position`, player 0 does."""
        if first is None and position is None:
            first = int(np.random.default_rng(None if seed is None else [seed, 2]).integers(2))
        if position is not None:
            position = State.start(position, **rules.options()).position
        players = names[0], names[1]
        opening = GameRecord(
            rules=rules, first=first or 0, dice=(), actions=(), players=players, position=position
        )
        return cls(opening, agents, seed)

    @property
    def moves_made(self) -> int:
        return len(self._actions)

    @property
    def scene(self) -> Scene:
        return scene_of(self.state, self.names)

    @property
    def record(self) -> GameRecord:
        return GameRecord(
            rules=self._opening.rules,
            first=self._opening.first,
            dice=tuple(self._dice),
            actions=tuple(self._actions),
            players=self.names,
            position=self._opening.position,
            rewards=self.state.rewards if self.state.over else None,
        )

    @property
    def agent_to_move(self) -> Opponent | None:
        return None if self.state.over else self.agents[self.state.mover]

    def play(self, action: int) -> Move:
        """Make the mover's move, and roll whatever dice follow."""
        move = move_of(self.state, action, self.names)
        self.state = self._rolled(self.state.play(action))
        self._actions.append(action)
        return move

    def ask(self, agent: Opponent) -> int:
        """The move that `agent` would make."""
        action = agent.act(self.state.observation())
        if action not in self.state.legal_actions:
            raise InputError(
                f"{agent.name} chose the action {action}, but the legal ones are "
                f"{list(self.state.legal_actions)}. Make it follow the action mask."
            )
        return action

    def _rolled(self, state: State) -> State:
        while state.roller is not None:
            self._dice.append(int(self._random.integers(state.rules.faces)) + 1)
            state = state.roll(self._dice[-1])
        return state
