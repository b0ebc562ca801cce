"""OpenSpiel's bots and policies as our agents. Importing this does not import OpenSpiel.

They are handed states with no history, in which they are the player that they were made for.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import InputError, whole_number
from ...game.layout import Ints
from ...game.observation import read_states
from ...game.options import Rules
from ...game.state import state_of
from ..exported import check_fit

_KINDS = (("pyspiel", "Bot"), ("pyspiel", "Policy"), ("open_spiel.python.policy", "Policy"))


def is_player(agent: Any) -> bool:
    """Whether it is one of OpenSpiel's. If so, its module has been imported already."""
    kinds = (getattr(sys.modules.get(module), name, ()) for module, name in _KINDS)
    return isinstance(agent, (_Seat, *kinds))


def player_rules(player: Any) -> Rules | None:
    """Those of the game that it was made for, where it shows that."""
    game = getattr(player, "game", None) or getattr(player, "_game", None)
    rules = getattr(game, "rules", None)
    return rules if isinstance(rules, Rules) else None


def seated(player: Any, rules: Rules, seat: int | None = None) -> _Seat:
    """An agent that asks `player`, as the player `seat` of OpenSpiel's game."""
    if isinstance(player, _Seat):
        check_fit(player.name, player.game.rules, rules)
        return player
    check_fit(type(player).__name__, player_rules(player) or rules, rules)
    kind = _SeatedPolicy if hasattr(player, "action_probabilities") else _SeatedBot
    return kind(player, rules, _seat_of(player) if seat is None else seat)


def _seat_of(player: Any) -> int:
    if callable(getattr(player, "player_id", None)):
        return int(player.player_id())
    if type(player) is sys.modules["pyspiel"].Bot:
        # Asked in the wrong seat, some of these read past an empty list and end the process.
        raise InputError(
            "This OpenSpiel bot does not say which player it was made for. Seat it with "
            "knucklebones_env.openspiel.seat(game, bot, player=0), or player=1."
        )
    return int(min(getattr(player, "player_ids", None) or [0]))


class _Seat:
    def __init__(self, player: Any, rules: Rules, seat: int) -> None:
        # By name, as the game lies above this layer, and needs the extra.
        self.game = import_module("knucklebones_env.openspiel").load_game(**rules.options())
        self.name = type(player).__name__
        self._player, self._seat = player, whole_number("player", seat, 0, 1)

    def _states(self, observations: ArrayLike, masks: ArrayLike) -> Iterator[tuple[int, Any]]:
        """OpenSpiel's state for each observation that has a move to make."""
        records = read_states(observations, self.game.rules, self.name)
        if self._seat == 1:
            for pair in ("rows", "hands", "purses", "unrolled"):
                records[pair] = records[pair][:, ::-1].copy()
            for player in ("turn", "starter"):
                records[player] ^= 1
        for k in np.flatnonzero(np.any(masks, axis=1)).tolist():
            yield k, self.game.state_from(state_of(self.game.rules, records, k))


class _SeatedPolicy(_Seat):
    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float64]:
        chances = np.zeros(np.shape(masks))
        for k, state in self._states(observations, masks):
            for action, chance in self._player.action_probabilities(state).items():
                chances[k, action] = chance
        return chances


class _SeatedBot(_Seat):
    _restarts = True

    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> Ints:
        actions, pyspiel = np.zeros(np.shape(masks)[0], np.int64), sys.modules["pyspiel"]
        # A compiled search's own `step` drops the GIL, and so crashes on any game in Python.
        compiled = type(self._player).__module__ == "pyspiel"
        step = partial(pyspiel.Bot.step, self._player) if compiled else self._player.step
        for k, state in self._states(observations, masks):
            if self._restarts:  # a bot that follows a game must be told that this is another
                try:
                    self._player.restart_at(state)
                except pyspiel.SpielError:  # it has no such method
                    self._restarts = False
            actions[k] = step(state)
        return actions
