"""Reads the move in a model's reply, or finds that it names none. It never guesses."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import InputError, brief
from ..game.options import MAX_FACES, ROWS
from .phrases import stated_move

if TYPE_CHECKING:
    from ..game.state import State

FAULTS = ("cut_off", "unreadable", "illegal")  # why a reply gave no move to play


class CutOff(str):
    """A reply that a token limit ended. Wrap such a reply in this, and it is counted apart."""

    __slots__ = ()


class Reading(NamedTuple):
    action: int | None
    fault: str | None  # one of FAULTS, or None for a legal move


def parse(answer: str | None, state: State) -> int | None:
    """The action that `answer` names, legal or not. None if it names none, or several."""
    from .prompts import require_state

    open_hand = require_state(state).rules.open_hand
    return read(answer, state.legal_actions, open_hand=open_hand).action


def read(answer: Any, legal: Collection[int], *, open_hand: bool) -> Reading:
    """`answer` is text, None for an empty reply, or chat messages of which the last is read."""
    reply = _text_of(answer)
    # Reasoning models close their thoughts with a tag, and a chat template may have opened it.
    spoken = re.split(r"(?i)</think(?:ing)?>", reply)[-1]
    if isinstance(reply, CutOff) or re.search(r"(?i)<think(?:ing)?>", spoken):
        return Reading(None, "cut_off")
    face, row = stated_move(spoken) or (None, 0)
    held = {action // ROWS + 1 for action in legal}
    if not open_hand or (face is None and len(held) == 1):  # there is no die to choose
        face = min(held, default=1)
    if face is None or not (1 <= row <= ROWS and 1 <= face <= MAX_FACES):
        return Reading(None, "unreadable")
    action = ROWS * (face - 1) + row - 1
    return Reading(action, None if action in legal else "illegal")


def _text_of(answer: Any) -> str:
    found = answer[-1] if isinstance(answer, list) and answer else answer
    if isinstance(found, Mapping) and found.keys() & {"role", "content"}:
        found = found.get("content")
    if found is None or isinstance(found, str):
        return "" if found is None else found
    raise InputError(
        f"An answer must be the text of a reply, or a list of chat messages, not {brief(answer)}."
    )
