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
    """Goes on from where `record` stops. `agents` has None for a seat where a person sits.

    Given the seed that it began with, and agents made anew with that seed, it goes on as it would
    have done without the break.
    """

    def __init__(
        self, record: GameRecord, agents: Sequence[Opponent | None], seed: int | None = None
    ) -> None:
        self.agents, self.names, self.seed = tuple(agents), record.players, seed
        self._random = np.random.default_rng(None if seed is None else [seed, 1])
        *earlier, last = record.replay()
        if seed is not None:
            self._catch_up(record, earlier)
        self._arrive(last, record)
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
        return len(self.record.actions)

    @property
    def scene(self) -> Scene:
        return scene_of(self.state, self.names)

    @property
    def agent_to_move(self) -> Opponent | None:
        return None if self.state.over else self.agents[self.state.mover]

    def play(self, action: int) -> NarratedMove:
        """Make the mover's move, and roll whatever dice follow."""
        move = narrate(self.state, action, self.names)
        # Whoever goes on with an opened record may not be who began it.
        moved = replace(self.record, actions=(*self.record.actions, action), fingerprints=None)
        self._arrive(self.state.play(action), moved)
        self.last_move = move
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

    def _roll(self, rules: Rules) -> int:
        return int(self._random.integers(rules.faces)) + 1

    def _arrive(self, state: State, record: GameRecord) -> None:
        dice = list(record.dice)
        while state.roller is not None:
            dice.append(self._roll(state.rules))
            state = state.roll(dice[-1])
        # The record changes in one step, so it replays whenever Ctrl-C comes.
        rewards = state.rewards if state.over else None
        self.record = replace(record, dice=tuple(dice), rewards=rewards)
        self.state = state

    def _catch_up(self, record: GameRecord, earlier: Sequence[State]) -> None:
        """Advance the dice's and the agents' generators to where the recorded moves left them."""
        for _ in record.dice:
            self._roll(record.rules)
        for seat, agent in enumerate(self.agents):
            seen = [state.observation()["observation"] for state in earlier if state.mover == seat]
            if agent and seen:
                # An agent draws once for each observation, and an empty mask spares it the search.
                agent.act_batch(seen, np.zeros((len(seen), record.rules.actions), np.int8))
