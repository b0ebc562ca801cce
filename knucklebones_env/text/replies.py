"""Extracts the part of a reply that may hold its answer: the assistant's text after its reasoning.

A "thought" is a block of reasoning, such as <think>...</think>, in any of the common formats.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeGuard

from ..errors import InputError, brief


class CutOff(str):
    """A reply that a token limit ended. Wrap such a reply in this, and it is counted apart."""

    __slots__ = ()


class Refused(str):
    """A reply that a provider's content filter ended, or in which the model declined."""

    __slots__ = ()


# A marker opens a thought, unless it has a group `end`.
_THOUGHT_MARKER = re.compile(
    # <think>, </seed:think>, <|begin_of_thought|>, <|END_THINKING|>, ◁think▷ and their like
    r"[<◁]\|?(?:(?P<end>/|end_(?:of_)?)|begin_of_|start_(?:of_)?)?(?:\w{1,10}:)?"
    r"(?P<tag>think|thought|reason|reflect|analysis|scratch)\w{0,8}(?: [^<>]*)?\|?[>▷]"
    r"|\[(?P<end_bracket>/)?(?P<bracket>think|thought|(?-i:REASON))(?:ing)?\]"
    # Channels: Harmony's, with its special tokens and without them, and Gemma's
    r"|<\|channel\|?>(?:analysis|commentary|thought)|\A(?-i:analysis)(?=\w)"
    r"|(?P<end_channel><\|channel\|>final\s?(?:<\|message\|>)?|assistantfinal|<channel\|>)",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<=[ `\"'])[<\[]\w+[>\]](?=[^\n]*\w)")
_REPLY_START = re.compile(r"\A\s*<\|(?:start_response|begin_of_solution)\|>", re.IGNORECASE)
_END_OF_TURN = re.compile(
    r"</s>|[<\[][|\uff5c]?(?:im_|sep_)?(?:end|eo[stm]|pad|return|turn)[\w▁]{0,20}[|\uff5c]?[>\]]",
    re.IGNORECASE,
)


def final_words(reply: object, prompt: object = None) -> str:
    """What the assistant said after its last thought, as a `CutOff` if one is still open.

    `reply` is text, None, a chat message, a list of them, or a list of a message's parts. `prompt`
    takes the same forms, and matters only if it opens the thought that the reply continues.
    """
    text = _assistant_text(reply)
    if isinstance(text, CutOff | Refused):
        return text
    still_open, spoken_from = _open_thoughts(text, _opened_by(prompt))
    if still_open:
        return CutOff(text)
    spoken, *later_turns = _END_OF_TURN.split(_REPLY_START.sub("", text[spoken_from:]))
    # Past the end of its turn, or a special token not known here, there is no telling who speaks.
    return "" if "".join(later_turns).strip() or "<|" in spoken else spoken


def _open_thoughts(text: str, opened: frozenset[str] = frozenset()) -> tuple[frozenset[str], int]:
    """The kinds of thought that are open at the end of `text`, and where its last marker ends."""
    position = 0
    for marker in _THOUGHT_MARKER.finditer(text):
        kind = {(marker["tag"] or marker["bracket"] or "channel").lower()}
        closes = marker["end"] or marker["end_bracket"] or marker["end_channel"]
        opened, position = opened - kind if closes else opened | kind, marker.end()
    return opened, position


def _opened_by(prompt: object) -> frozenset[str]:
    """The kinds of thought that `prompt` leaves open, as some chat templates do.

    A marker within a sentence is an instruction about thoughts, and opens none.
    """
    if isinstance(prompt, list | tuple) and prompt and _is_message(prompt[-1]):
        prompt = prompt[-1].get("content")
    return _open_thoughts(_MENTION.sub(" ", _content_text(prompt)))[0]


def _assistant_text(reply: object) -> str:
    items: Sequence[object] = reply if isinstance(reply, list | tuple) else [reply]
    messages = [item for item in items if _is_message(item)]
    if len(messages) < len(items):
        return _content_text(reply)
    own = [each for each in messages if each.get("role", "assistant") == "assistant"]
    if own and own[-1].get("refusal"):
        return Refused()
    return _content_text(own[-1].get("content")) if own else ""


def _is_message(item: object) -> TypeGuard[Mapping[str, object]]:
    return isinstance(item, Mapping) and (
        "role" in item or ("content" in item and "type" not in item)
    )


def _content_text(content: object) -> str:
    """The text of a message's content. Of a list of parts, only those after any reasoning count."""
    if content is None or isinstance(content, str):
        return "" if content is None else content
    if not isinstance(content, list | tuple):
        raise InputError(
            "An answer must be the text of a reply, or a list of chat messages, not "
            f"{brief(content)}."
        )
    texts: list[str] = []
    for part in content:
        kind = part.get("type", "text") if isinstance(part, Mapping) else None
        if kind == "refusal":
            return Refused()
        if kind in ("thinking", "redacted_thinking", "reasoning"):
            texts.clear()
        elif kind in (None, "text", "output_text"):
            texts.append(_content_text(part.get("text") if kind else part))
    joined = "\n".join(texts)
    return CutOff(joined) if any(isinstance(each, CutOff) for each in texts) else joined
