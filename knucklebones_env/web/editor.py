"""The position editor's routes. Pairs have the mover's side first."""

from __future__ import annotations

import random
from dataclasses import asdict, replace

from ..errors import InputError, brief
from ..evaluation.analysis import analyze_state
from ..game.options import Rules
from ..game.state import State
from ..views.moves import move_of
from ..views.scene import YOU, scene_of
from .fields import Json, check_keys, read_rules

_NAMES = (YOU, "Opponent")
_HOLDINGS = ("die", "hands", "purses", "games_left", "starts_next")


def position(body: Json) -> Json:
    """Position text, tidied and scored, and a roll that could follow. It needs no judge."""
    check_keys(body, "position", "rules", "purses")
    rules = read_rules(body, Rules())
    state = State.at(_text(body), purses=body.get("purses"), **rules.options())
    board = asdict(scene_of(state, _NAMES))
    while state.roller is not None:
        state = state.roll(random.randint(1, rules.faces))
    return {"position": state.position, "board": board, "rolled": state.hands}


def analysis(body: Json) -> Json:
    check_keys(body, "position", "faces", "rules", "mine", *_HOLDINGS)
    rules, mine = read_rules(body, Rules()), body.get("mine", True)
    if "faces" in body:
        if "faces" in (body.get("rules") or {}):
            raise InputError("faces is given twice, in rules and beside it. Keep one.")
        rules = replace(rules, faces=body["faces"])
    if not isinstance(mine, bool):
        raise InputError(f"mine must be true or false, not {brief(mine)}.")
    names = _NAMES if mine else _NAMES[::-1]
    state = State.at(_text(body), **{key: body.get(key) for key in _HOLDINGS}, **rules.options())
    if state.roller is not None:
        wanted = "hands" if rules.open_hand else "die"
        raise InputError(f"{wanted} is missing. Give faces from 1 to {rules.faces}.")
    after = {action: state.play(action) for action in state.legal_actions}
    return {
        **asdict(analyze_state(state)),
        "position": state.position,
        "board": asdict(scene_of(state, names)),
        "after": {action: None if then.over else then.position for action, then in after.items()},
        "moves": {action: asdict(move_of(state, action, names)) for action in after},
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


def _text(body: Json) -> str:
    text: str | None = body.get("position")
    if text is None:
        raise InputError("position is missing. Give position text, such as 455,-,12/-,66,3.")
    return text
