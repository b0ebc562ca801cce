"""The handlers of the position editor's routes.

In requests the mover is player 0, so positions, hands and purses have the mover's side first.
"""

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
    """The position's canonical text, its scored board, and a random roll. It needs no judge."""
    rules = body.rules_or(Rules())
    state = _state_of(body, rules)
    board = asdict(scene_of(state, _NAMES))
    while state.roller is not None:
        state = state.roll(random.randint(1, rules.faces))
    return {"position": state.position, "board": board, "rolled": state.hands}


def analysis(body: Analysis) -> Json:
    """The mover's expected score for each action, with each one's description and next state."""
    rules = body.rules_or(Rules())
    if body.faces is not None:
        if "faces" in (body.rules or {}):
            raise InputError("faces is given twice, in rules and beside it. Keep one.")
        rules = replace(rules, faces=body.faces)
    names = _NAMES if body.mine else _NAMES[::-1]
    state = _state_of(body, rules)
    if state.roller is not None:
        missing = "hands" if rules.open_hand else "die"
        raise InputError(f"{missing} is missing. Give faces from 1 to {rules.faces}.")
    after = {action: state.play(action) for action in state.legal_actions}
    return {
        **asdict(analyze_state(state)),
        "position": state.position,
        "board": asdict(scene_of(state, names)),
        "after": {
            action: None if child.over else child.position for action, child in after.items()
        },
        "moves": {action: asdict(narrate(state, action, names)) for action in after},
        "next": {action: situation(child) for action, child in after.items()},
    }


def _state_of(body: Position, rules: Rules) -> State:
    fields = {key: getattr(body, key, None) for key in _STATE_FIELDS}
    return State.at(body.position, **fields, **rules.options())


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
