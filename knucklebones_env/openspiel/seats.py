"""OpenSpiel's bots and policies as our agents.

Our agents get observations, so each is decoded into an OpenSpiel state. That state has no history,
and its mover is the player that the bot was made for.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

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
from .game import NAME, KnucklebonesGame, KnucklebonesState, load_game

_PLAYERS = (pyspiel.Bot, pyspiel.Policy, policy.Policy)
_MAX_WRAPPER_DEPTH = 4


def seat(game: KnucklebonesGame, bot: object, *, player: int) -> _Seat:
    """Wrap an OpenSpiel bot or policy as an agent, given the `game` and `player` it was made for.

    Only one that does not expose those, such as a compiled bot, needs this.
    """
    if not (isinstance(game, KnucklebonesGame) and _is_player(bot)):
        raise InputError(
            f"seat takes the game {NAME} and an OpenSpiel bot or policy, "
            f"not {brief(game)} and {brief(bot)}."
        )
    check_fit(type(bot).__name__, (_game_of(bot, depth=0) or game).rules, game.rules)
    return _seat(bot, game, player)


def _is_player(agent: object) -> bool:
    return isinstance(agent, (_Seat, *_PLAYERS))


def _rules_of(player: object) -> Rules | None:
    game = _game_of(player)
    return game.rules if game else None


def _adapt(player: object, rules: Rules, seed: int | None) -> _Seat:
    game = _game_of(player) or load_game(**rules.options())
    check_fit(getattr(player, "name", type(player).__name__), game.rules, rules)
    return _seat(player, game, None)


FRAMEWORK = Framework(_is_player, _rules_of, _adapt)


def _seat(player: object, game: KnucklebonesGame, player_id: int | None) -> _Seat:
    if isinstance(player, _Seat):
        return player
    kind = _SeatedPolicy if hasattr(player, "action_probabilities") else _SeatedBot
    return kind(player, game, _player_id_of(player) if player_id is None else player_id)


def _game_of(player: object, depth: int = _MAX_WRAPPER_DEPTH) -> KnucklebonesGame | None:
    """The game among `player`'s attributes, or those of a bot or policy that it wraps."""
    parts = [getattr(player, "game", None), *getattr(player, "__dict__", {}).values()]
    games = (part for part in parts if isinstance(part, KnucklebonesGame))
    inner = (_game_of(part, depth - 1) for part in parts if depth and isinstance(part, _PLAYERS))
    return next(games, None) or next(filter(None, inner), None)


def _player_id_of(player: pyspiel.Bot | pyspiel.Policy) -> int:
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
    """An OpenSpiel bot or policy, with the game and the player id under which to query it."""

    def __init__(
        self, player: pyspiel.Bot | pyspiel.Policy, game: KnucklebonesGame, player_id: int
    ) -> None:
        self.game, self.name = game, type(player).__name__
        self._player, self._seat = player, whole_number("player", player_id, 0, 1)

    def _states(
        self, observations: ArrayLike, masks: ArrayLike
    ) -> Iterator[tuple[int, KnucklebonesState]]:
        """The row and the OpenSpiel state of each observation whose mask allows a move."""
        structs = read_states(observations, self.game.rules, self.name)
        if self._seat == 1:  # `read_states` makes the observer player 0, so swap the players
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
