"""The game for OpenSpiel: a thin wrapper around `State`, with a chance node for every die."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
import pyspiel

from ..errors import InputError, brief
from ..game.observation import Layout
from ..game.options import MAX_FACES, ROWS, SWITCHES, RuleOptions, Rules
from ..game.position import format_position
from ..game.state import State

NAME = "python_knucklebones"
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
# OpenSpiel requires a maximum length, and the game has none. No game is cut short at this one.
_NOMINAL_GAME_LENGTH = 10_000
_BETTING_DEFAULTS = Rules(betting=True)
_PARAMETERS = {
    "faces": MAX_FACES,
    "purse": "",
    "stake": _BETTING_DEFAULTS.stake,
    "games": _BETTING_DEFAULTS.games,
}
_PARAMETERS |= dict.fromkeys(SWITCHES, False)
_SEAT = "observe_seat"  # the one parameter that is no rule option

GAME_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="Python Knucklebones",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.PERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=2,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS | {_SEAT: False},
)


class KnucklebonesGame(pyspiel.Game):  # type: ignore[misc]
    """The `pyspiel.Game`. Its parameters are the rule options, and `observe_seat`.

    `purse` is text, such as `1;1;1;2;2;2;3;3;3`. `observe_seat` appends the observer's number to
    each tensor, for learners that predict player 0's return and not the mover's.
    """

    def __init__(self, params: Mapping[str, object] | None = None) -> None:
        params = dict(params or {})
        observe_seat = params.pop(_SEAT, False)
        if not isinstance(observe_seat, bool):
            raise InputError(f"{_SEAT} must be True or False, not {brief(observe_seat)}.")
        self.observe_seat = observe_seat
        self.rules = rules = _rules_from(params)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.actions,
            max_chance_outcomes=rules.faces,
            num_players=2,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_NOMINAL_GAME_LENGTH * (rules.games or 1),
        )
        super().__init__(GAME_TYPE, info, parameters_of(rules, self.observe_seat))

    def __reduce__(self) -> tuple[type[KnucklebonesGame], tuple[dict[str, object]]]:
        # OpenSpiel's own pickling leaves out `rules`.
        return KnucklebonesGame, (parameters_of(self.rules, self.observe_seat),)

    def new_initial_state(self) -> KnucklebonesState:
        return KnucklebonesState(self)

    def state_from(self, state: State) -> KnucklebonesState:
        """A `kb.State` as an OpenSpiel state of this game, with an empty history."""
        if not isinstance(state, State) or state.rules != self.rules:
            raise InputError(
                f"This game takes a kb.State under the rules '{self.rules}', not {brief(state)}."
            )
        return KnucklebonesState(self, state)

    def make_py_observer(
        self, iig_obs_type: pyspiel.IIGObservationType | None = None, params: object = None
    ) -> _Observer:
        if params:
            raise InputError(f"Observations take no parameters, but got {brief(params)}.")
        return _Observer(self, public=getattr(iig_obs_type, "public_info", True))


class KnucklebonesState(pyspiel.State):  # type: ignore[misc]
    """The `pyspiel.State`. `snapshot` is the `kb.State` that it wraps.

    Outcome k of the first chance node lets player k start. At any other, it is the face k + 1.
    """

    def __init__(self, game: KnucklebonesGame, state: State | None = None) -> None:
        super().__init__(game)
        self._set_state(state)

    def _set_state(self, state: State | None) -> None:
        self.snapshot = state  # None until chance has chosen who starts
        if state is None or state.roller is not None:
            self._player = _CHANCE
        else:
            self._player = _TERMINAL if state.over else state.mover

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == _TERMINAL

    def returns(self) -> list[float]:
        return [0.0, 0.0] if self.snapshot is None else list(map(float, self.snapshot.rewards))

    def chance_outcomes(self) -> list[tuple[int, float]]:
        count = 2 if self.snapshot is None else self.snapshot.rules.faces
        return [(outcome, 1 / count) for outcome in range(count) if self._player == _CHANCE]

    def _legal_actions(self, player: int) -> list[int]:
        return [] if self.snapshot is None else list(self.snapshot.legal_actions)

    def _apply_action(self, action: int) -> None:
        if self.snapshot is None:
            self._set_state(State.start(first=action, **self.get_game().rules.options()))
        elif self._player == _CHANCE:
            self._set_state(self.snapshot.roll(action + 1))
        else:
            self._set_state(self.snapshot.play(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return f"player {action} starts" if self.snapshot is None else f"roll {action + 1}"
        if self.get_game().rules.open_hand:
            return f"{action // ROWS + 1} in row {action % ROWS}"
        return f"row {action}"

    def __str__(self) -> str:
        """Equal for states that play alike, since OpenSpiel's solvers key their tables by it."""
        state = self.snapshot
        if state is None:
            return "who starts?"
        grids: Sequence[Sequence[Sequence[int]]] = state.grids
        if not state.rules.lines:
            grids = [[sorted(row) for row in grid] for grid in grids]
        parts = [
            format_position(grids),
            f"mover {state.mover}",
            f"hands {_format_pair(state.hands)}",
        ]
        if state.rules.betting:
            parts.append(f"purses {_format_pair(state.purses)} games left {state.games_left}")
            parts.append(f"starts next {state.starts_next}")
        if state.over:
            parts.append("over")
        elif state.roller is not None:
            parts.append(f"roller {state.roller}")
        return " ".join(parts)


class _Observer:
    """The `v0` observation. It is a Markov state, so it serves as the information state too."""

    def __init__(self, game: KnucklebonesGame, *, public: bool) -> None:
        self._public = public  # nothing is private
        self._size = Layout.of(game.rules).size
        self.tensor = np.zeros(self._size + game.observe_seat if public else 0, np.float32)
        self.dict = {"observation": self.tensor} if public else {}

    def set_from(self, state: KnucklebonesState, player: int) -> None:
        if state.snapshot is None or not self._public:
            self.tensor[:] = 0
        else:
            self.tensor[: self._size] = state.snapshot.observation(player)["observation"]
        self.tensor[self._size :] = player

    def string_from(self, state: KnucklebonesState, player: int) -> str:
        return str(state) if self._public else ""


def load_game(
    *, observe_seat: bool = False, **rule_options: Unpack[RuleOptions]
) -> KnucklebonesGame:
    """`pyspiel.load_game("python_knucklebones", ...)`, from rule options as `kb.env` takes them."""
    return KnucklebonesGame(parameters_of(Rules.from_options(rule_options), observe_seat))


def parameters_of(rules: Rules, observe_seat: bool) -> dict[str, object]:
    """Rules as OpenSpiel's parameters. `purse` takes semicolons: commas separate parameters."""
    options = rules.options()
    purse = "" if rules.purse == _BETTING_DEFAULTS.purse else ";".join(map(str, rules.purse or ()))
    return _PARAMETERS | options | {"purse": purse, _SEAT: observe_seat}


def _rules_from(params: Mapping[str, object]) -> Rules:
    # OpenSpiel fills in every default, and the rules refuse a betting option without betting.
    options = {name: value for name, value in params.items() if value != _PARAMETERS.get(name)}
    if isinstance(purse := options.get("purse"), str):
        worths = re.split(r"[\s,;]+", purse.strip("[]() "))
        options["purse"] = [int(w) if re.fullmatch("[0-9]{1,9}", w) else w for w in worths]
    return Rules.from_options(options)


def _format_pair(sides: tuple[tuple[int, ...], ...]) -> str:
    return "/".join("".join(map(str, side)) or "-" for side in sides)
