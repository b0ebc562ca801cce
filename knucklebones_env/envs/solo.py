"""Turns the two-player game into a single-agent one, by playing the opponent's moves."""

from __future__ import annotations

import numpy as np

from ..agents.base import AgentLike, Opponent
from ..agents.load import as_opponent
from ..agents.scripted import THREAD_SAFE
from ..errors import InputError
from ..files import SHIPPED
from ..game.layout import Ints
from ..game.options import Rules
from ..game.position import Start
from ..game.state import snapshot
from ..game.threads import parallel_for
from ..oversight import report_agent_query
from .overseen import OverseenGames

LEARNER = 0


class SoloGames(OverseenGames):
    """Games in which the learner is player 0, and each game has an opponent as player 1.

    After `begin` or `move`, every game is over or waits for the learner. With `strict`, a masked
    move by an opponent raises, where it would otherwise forfeit.
    """

    def __init__(self, rules: Rules, count: int, opponent: AgentLike) -> None:
        super().__init__(rules, count)
        self._opponents: list[tuple[AgentLike, Opponent]] = []  # as given, and as loaded
        self._opponent_index = np.zeros(count, np.intp)  # [game]: into `_opponents`
        self._reply_failed = False
        if opponent is None:  # the default, whatever lies in the working folder
            self._opponents = [("random", as_opponent(SHIPPED + "random", rules))]
        else:
            self.seat(opponent)

    def seat(self, agent: AgentLike, index: Ints | None = None) -> None:
        """Make `agent` the opponent in the games `index`, from its next move on."""
        duplicates = [k for k, (given, _) in enumerate(self._opponents) if given is agent]
        opponent = as_opponent(agent, self.rules)
        if self.overseer:
            self.overseer.admit(opponent.name, opponent.origin)
        opponents = [*self._opponents, (agent, opponent)]
        self._opponent_index[slice(None) if index is None else index] = len(self._opponents)
        self._opponent_index[np.isin(self._opponent_index, duplicates)] = len(self._opponents)
        kept, self._opponent_index = np.unique(self._opponent_index, return_inverse=True)
        self._opponents = [opponents[k] for k in kept]

    def opponents(self) -> list[Opponent]:
        """The loaded opponents that play in at least one game."""
        return [opponent for _, opponent in self._opponents]

    def opponent_in(self, game: int) -> AgentLike:
        """A game's opponent as the user gave it, such as a name."""
        return self._opponents[self._opponent_index[game]][0]

    def begin(
        self, index: Ints | None = None, start: Start | None = None, *, strict: bool = False
    ) -> None:
        """Reset, and play the opponents' moves up to the learner's first turn."""
        self.reset(index, start)
        self.open(index, strict=strict)

    def open(self, index: Ints | None = None, *, strict: bool = False) -> None:
        """Play the opponents' first moves in games that have just been reset."""
        if index is None or len(index) == len(self):
            self._reply_failed = False
        self.reply(index, strict=strict)

    def move(self, actions: Ints, *, strict: bool = False) -> None:
        """Play the learner's `actions` [game], and the opponents' replies."""
        self.require_no_failed_reply()
        self.step(actions)
        self.reply(strict=strict)

    def require_no_failed_reply(self) -> None:
        """Refuse a step after an opponent has raised: it would be played from the wrong seat."""
        if self._reply_failed:
            raise RuntimeError("The opponent's last move failed. Call reset() for every game.")

    def reply(self, index: Ints | None = None, *, strict: bool = False) -> None:
        """Play the opponents' moves until each game is over or waits for the learner."""
        index = self.all_indices if index is None else index
        # The flag stays set if an opponent raises.
        before, self._reply_failed = self._reply_failed, True
        for k, (_, opponent) in enumerate(self._opponents):
            theirs = index if len(self._opponents) == 1 else index[self._opponent_index[index] == k]
            self._play_for(opponent, theirs, strict)
        self._reply_failed = before

    def _play_for(self, opponent: Opponent, index: Ints, strict: bool) -> None:
        def play(start: int, stop: int) -> None:
            waiting = index[start:stop]
            # With open hand or betting there may be several moves in a row.
            while len(waiting := self.to_move(1 - LEARNER, waiting)):
                actions = opponent.choose(self, waiting)
                if strict:
                    self._refuse_masked(opponent, waiting, actions)
                self.step(actions, waiting)

        if self.overseer:
            with self.overseer.opponent_turn():
                return play(0, len(index))
        report_agent_query(opponent.name, opponent.origin)
        if type(opponent) in THREAD_SAFE and not self._on_moves:
            parallel_for(len(index), play)
        else:
            play(0, len(index))

    def _refuse_masked(self, opponent: Opponent, index: Ints, actions: Ints) -> None:
        masks = self.observe(index=index)[1]
        chosen = actions[:, None] == np.arange(self.rules.actions)
        if len(illegal := np.flatnonzero(~(masks * chosen).any(axis=1))):
            k = illegal[0]
            played = f"action {actions[k]}" if chosen[k].any() else "an action outside the space"
            raise InputError(
                f"The opponent {opponent.name} played {played}, which is illegal at the position "
                f"{snapshot(self, index[k]).position} (its rows second). The action mask allows "
                f"{np.flatnonzero(masks[k]).tolist()}. Make it follow the mask."
            )
