"""OpenSpiel's bots and policies as our agents.

They are handed states with no history, in which they are the player that they were made for.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyspiel
from numpy.typing import ArrayLike, NDArray
from open_spiel.python import policy

from ..agents.exported import check_fit
from ..agents.external.frameworks import Framework
from ..errors import InputError, brief, whole_number
from ..game.layout import Ints
from ..game.observation import read_states
from ..game.options import Rules
from ..game.state import state_of
from .game import NAME, KnucklebonesGame, load_game

_PLAYERS = (pyspiel.Bot, pyspiel.Policy, policy.Policy)
_MAX_WRAPPER_DEPTH = 4


def seat(game: KnucklebonesGame, bot: Any, *, player: int) -> Any:
    """An agent from a bot or policy that does not say which `game` or `player` it was made for."""
    if not (isinstance(game, KnucklebonesGame) and _is_player(bot)):
        raise InputError(
            f"seat takes the game {NAME} and an OpenSpiel bot or policy, "
            f"not {brief(game)} and {brief(bot)}."
        )
    check_fit(type(bot).__name__, (_game_of(bot, depth=0) or game).rules, game.rules)
    return _seat(bot, game, player)


def _is_player(agent: Any) -> bool:
    return isinstance(agent, (_Seat, *_PLAYERS))


def _rules_of(player: Any) -> Rules | None:
    game = _game_of(player)
    return game.rules if game else None


def _adapt(player: Any, rules: Rules, seed: int | None) -> _Seat:
    game = _game_of(player) or load_game(**rules.options())
    check_fit(getattr(player, "name", type(player).__name__), game.rules, rules)
    return _seat(player, game, None)


FRAMEWORK = Framework(_is_player, _rules_of, _adapt)


def _seat(player: Any, game: KnucklebonesGame, player_id: int | None) -> _Seat:
    if isinstance(player, _Seat):
        return player
    kind = _SeatedPolicy if hasattr(player, "action_probabilities") else _SeatedBot
    return kind(player, game, _player_id_of(player) if player_id is None else player_id)


def _game_of(player: Any, depth: int = _MAX_WRAPPER_DEPTH) -> KnucklebonesGame | None:
    """The game that it keeps, or that a bot or policy inside it keeps, as a `PolicyBot`'s does."""
    parts = [getattr(player, "game", None), *getattr(player, "__dict__", {}).values()]
    games = (part for part in parts if isinstance(part, KnucklebonesGame))
    inner = (_game_of(part, depth - 1) for part in parts if depth and isinstance(part, _PLAYERS))
    return next(games, None) or next(filter(None, inner), None)


def _player_id_of(player: Any) -> int:
    if callable(getattr(player, "player_id", None)):
        return int(player.player_id())
    if type(player) is pyspiel.Bot:
        # Asked in the wrong seat, some of these read past an empty list and end the process.
        raise InputError(
            "This OpenSpiel bot does not say which player it was made for. Seat it with "
            "knucklebones_env.openspiel.seat(game, bot, player=0), or player=1."
        )
    return int(min(getattr(player, "player_ids", None) or [0]))


class _Seat:
    def __init__(self, player: Any, game: KnucklebonesGame, player_id: int) -> None:
        self.game, self.name = game, type(player).__name__
        self._player, self._seat = player, whole_number("player", player_id, 0, 1)

    def _states(self, observations: ArrayLike, masks: ArrayLike) -> Iterator[tuple[int, Any]]:
        """OpenSpiel's state for each observation that has a move to make."""
        structs = read_states(observations, self.game.rules, self.name)
        if self._seat == 1:
            for pair in ("rows", "hands", "purses", "unrolled"):
                structs[pair] = structs[pair][:, ::-1].copy()
            for player in ("turn", "starter"):
                structs[player] ^= 1
        for k in np.flatnonzero(np.any(masks, axis=1)).tolist():
            yield k, self.game.state_from(state_of(self.game.rules, structs, k))


class _SeatedPolicy(_Seat):
    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float64]:
        probs = np.zeros(np.shape(masks))
        for k, state in self._states(observations, masks):
            for action, prob in self._player.action_probabilities(state).items():
                probs[k, action] = prob
        return probs


class _SeatedBot(_Seat):
    _restarts = True

    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> Ints:
        actions = np.zeros(np.shape(masks)[0], np.int64)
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
            if actions[k] == pyspiel.INVALID_ACTION and state.legal_actions() == [0]:
                actions[k] = 0  # a PolicyBot takes the list [0] for an empty one
        return actions
