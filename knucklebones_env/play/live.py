"""A game in the terminal or the browser: it rolls the dice and keeps the record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..agents.base import Opponent
from ..errors import InputError
from ..game.options import Rules
from ..game.state import State
from ..records.format import GameRecord
from ..views.scene import Scene, scene_of
from .narration import NarratedMove, narrate


class LiveGame:
    """A game in progress, which continues from the end of `record`. `begin` starts a new one.

    `agents` has an agent for each seat, or None where a person sits. `state` is always either over
    or waiting for a move, since dice are rolled as soon as they are due.

    A seeded game can be resumed exactly. Given its record, its `seed`, and new agents made with
    that seed, it has the dice and the agents' moves that it would have had without the break.
    """

    def __init__(
        self, record: GameRecord, agents: Sequence[Opponent | None], seed: int | None = None
    ) -> None:
        self.agents, self.names, self.seed = tuple(agents), record.players, seed
        self._rng = np.random.default_rng(None if seed is None else [seed, 1])
        *earlier, last = record.replay()
        if seed is not None:
            self._fast_forward_rngs(record, earlier)
        self._roll_and_commit(last, record)
        self.last_move = narrate(earlier[-1], record.actions[-1], self.names) if earlier else None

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
        """A new game, on empty grids or from `position`.

        `first` is the player who starts. By default that is drawn at random, or is 0 from a
        `position`.
        """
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
        return len(self.record.actions)

    @property
    def scene(self) -> Scene:
        return scene_of(self.state, self.names)

    @property
    def agent_to_move(self) -> Opponent | None:
        """None if a person is to move, or the game is over."""
        return None if self.state.over else self.agents[self.state.mover]

    def play(self, action: int) -> NarratedMove:
        """Make the mover's move, and roll whatever dice follow."""
        move = narrate(self.state, action, self.names)
        # The fingerprints identify the players, and a reopened game may have other players.
        moved = replace(self.record, actions=(*self.record.actions, action), fingerprints=None)
        self._roll_and_commit(self.state.play(action), moved)
        self.last_move = move
        return move

    def agent_action(self, agent: Opponent) -> int:
        """The action that `agent` chooses, checked to be legal and not yet played."""
        action = agent.act(self.state.observation())
        if action not in self.state.legal_actions:
            raise InputError(
                f"{agent.name} chose the action {action}, but the legal ones are "
                f"{list(self.state.legal_actions)}. Make it follow the action mask."
            )
        return action

    def _roll(self, rules: Rules) -> int:
        return int(self._rng.integers(rules.faces)) + 1

    def _roll_and_commit(self, state: State, record: GameRecord) -> None:
        """Roll the dice that are due in `state`, and store the resulting state and record."""
        dice = list(record.dice)
        while state.roller is not None:
            dice.append(self._roll(state.rules))
            state = state.roll(dice[-1])
        # One assignment, so that Ctrl-C at any moment leaves a record that replays.
        rewards = state.rewards if state.over else None
        self.record = replace(record, dice=tuple(dice), rewards=rewards)
        self.state = state

    def _fast_forward_rngs(self, record: GameRecord, earlier: Sequence[State]) -> None:
        """Advance the dice's and the agents' generators to where the recorded moves left them."""
        for _ in record.dice:
            self._roll(record.rules)
        for seat, agent in enumerate(self.agents):
            observations = [
                state.observation()["observation"] for state in earlier if state.mover == seat
            ]
            if agent and observations:
                # An agent draws once for each observation, and an empty mask spares it the search.
                agent.act_batch(
                    observations, np.zeros((len(observations), record.rules.actions), np.int8)
                )
