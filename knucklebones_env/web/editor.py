"""The position editor's routes. Pairs have the mover's side first."""

from __future__ import annotations

import random
from dataclasses import asdict, replace

from ..errors import InputError
from ..evaluation.analysis import analyze_state
from ..game.options import Rules
from ..game.state import State
from ..play.narration import narrate
from ..views.scene import YOU, scene_of
from .bodies import Analysis, Json, Position

_NAMES = (YOU, "Opponent")
_STATE_FIELDS = ("die", "hands", "purses", "games_left", "starts_next")


def position(body: Position) -> Json:
    """Position text, tidied and scored, and a roll that could follow. It needs no judge."""
    rules = body.rules_or(Rules())
    state = State.at(body.position, purses=body.purses, **rules.options())
    board = asdict(scene_of(state, _NAMES))
    while state.roller is not None:
        state = state.roll(random.randint(1, rules.faces))
    return {"position": state.position, "board": board, "rolled": state.hands}


def analysis(body: Analysis) -> Json:
    rules = body.rules_or(Rules())
    if body.faces is not None:
        if "faces" in (body.rules or {}):
            raise InputError("faces is given twice, in rules and beside it. Keep one.")
        rules = replace(rules, faces=body.faces)
    names = _NAMES if body.mine else _NAMES[::-1]
    holdings = {key: getattr(body, key) for key in _STATE_FIELDS}
    state = State.at(body.position, **holdings, **rules.options())
    if state.roller is not None:
        wanted = "hands" if rules.open_hand else "die"
        raise InputError(f"{wanted} is missing. Give faces from 1 to {rules.faces}.")
    after = {action: state.play(action) for action in state.legal_actions}
    return {
        **asdict(analyze_state(state)),
        "position": state.position,
        "board": asdict(scene_of(state, names)),
        "after": {action: None if then.over else then.position for action, then in after.items()},
        "moves": {action: asdict(narrate(state, action, names)) for action in after},
        "next": {action: situation(then) for action, then in after.items()},
    }


def situation(state: State) -> Json | None:
    """All that the editor needs to set up `state`, with player 0's side first. None at the end."""
    if state.over:
        return None
    return {
        "position": state.position,
        "mover": state.mover,
        "hands": state.hands,
        "purses": state.purses,
        "games_left": state.games_left,
        "starts_next": state.starts_next,
    }
