"""Turns a model's reply into an action, or into the reason why it gives none."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from ..game.options import MAX_FACES, ROWS
from .grammar import stated_move
from .replies import CutOff, Refused, final_words

if TYPE_CHECKING:
    from ..game.state import State

FAULTS = ("cut_off", "refused", "unreadable", "illegal")  # why a reply forfeits


class ParsedReply(NamedTuple):
    action: int | None  # None if it names none; an illegal action is kept
    fault: str | None  # one of FAULTS, or None for a legal move


def parse(answer: object, state: State) -> int | None:
    """The action that a model's reply ends with, legal or not. None if that is in any doubt.

    `answer` is text, None for an empty reply, or chat messages, of which the assistant's last is
    read. docs/language-models.md gives the grammar.
    """
    from .prompts import require_state

    open_hand = require_state(state).rules.open_hand
    return parse_reply(answer, state.legal_actions, open_hand=open_hand).action


def parse_reply(
    answer: object, legal: Collection[int], *, open_hand: bool, prompt: object = None
) -> ParsedReply:
    """The action that `answer` names, and its fault if that is not one of the `legal` actions.

    With open hand an action is 3 * (face - 1) + row - 1. Otherwise it is row - 1. `prompt` matters
    only if it opens a thought, which the reply must then close.
    """
    words = final_words(answer, prompt)
    if isinstance(words, CutOff | Refused):
        return ParsedReply(None, "cut_off" if isinstance(words, CutOff) else "refused")
    face, row = stated_move(words) or (None, 0)
    face = face if open_hand else 1
    if face is None or not (1 <= row <= ROWS and 1 <= face <= MAX_FACES):
        return ParsedReply(None, "unreadable")
    action = ROWS * (face - 1) + row - 1
    return ParsedReply(action, None if action in legal else "illegal")
