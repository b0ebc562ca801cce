"""The grammar of an answer. It is small on purpose, since a misread move corrupts a reward.

The last sentence must be a label and a move, with nothing after them:

    answer = ["So" | "Therefore"] label move ["."]
    label  = ["The" | "My"] ["final"] "answer" (":" | "is")  |  "I choose"  |  a box or a tag
    move   = N  |  "row" N  |  F "in row" N

A move needs no label if it is the whole text. It replaces an earlier, different answer only if a
sentence stands between them. Any change to what is read needs a new PROMPT_VERSION.
"""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple


class Move(NamedTuple):
    face: int | None  # None if only a row is named
    row: int  # from 1


# These patterns read text as `_without_markup` leaves it.
_MOVE = (
    r"(?:(?:(?:place|put) )?(?:(?:the|a|my) )?(?:die )?(?P<face>[0-9])(?: in | ?, )(?=row))?"
    r"(?:row ?)?(?P<row>[0-9])\b"
)
_LABEL = (
    r"(?:(?:(?:the|my) )?(?:final |correct )?answer(?: ?:| is ?:?|(?=\n))|i choose(?!\s[0-9]\W*$))"
)
_ANSWER = rf"(?:{_LABEL}\s?){{1,3}}{_MOVE}"
_END = r"\s?[.!。]?\Z"
_SENTENCE_START = r"(?:^(?:- )?|(?<=[.!?] )(?<!\.[a-z]\. ))"  # "e.g." ends no sentence
_FINAL_ANSWER = re.compile(
    rf"{_SENTENCE_START}(?:(?:so|thus|hence|therefore) ?,? )?{_ANSWER}{_END}", re.MULTILINE
)

_MARKUP = re.compile(
    r"```\w*|\\(?:text|math)(?:bf|it|rm)?\b|\\[()\[\]]|</?(?:b|strong|p|br)>|</(?:final_)?answer>"
    r"|^>|<(?=[0-9]>)|(?<=<[0-9])>|[*`$#(){}\[\]\"'\u2018-\u201d]"
    r"|(?<![\s\[_])_+|(?<!_)_++(?![\s\]])",  # emphasis, and not the prompt's empty cells
    re.MULTILINE,
)
# Emoji are decoration, but for those that deny or question: crosses, a shrug, a thumb down...
_DOUBTFUL_EMOJI = frozenset("❌❎✖✗✘🚫⛔❓❔🤔🤷👎")


def stated_move(words: str) -> Move | None:
    """The move that `words` end with, or None if they do not fit the grammar."""
    text = _without_markup(words)
    final = re.match(_MOVE + _END, text) or _FINAL_ANSWER.search(text)
    if final is None:
        return None
    move, before = _move_of(final), text[: final.start()]
    # "Answer: 1 Answer: 2" hedges, whereas a sentence between the two makes it a correction.
    others = [match for match in re.finditer(_ANSWER, before) if _move_of(match) != move]
    if others and not re.search(r"[a-z][^a-z]*[.!?]\s*\Z", before[others[-1].end() :]):
        return None
    return move


def _move_of(match: re.Match[str]) -> Move:
    return Move(None if match["face"] is None else int(match["face"]), int(match["row"]))


def _without_markup(words: str) -> str:
    """In lower case, without Markdown, LaTeX, brackets, quotes, emoji or blank lines.

    A box, an answer tag and a JSON object's key `answer` each become the label "answer:".
    """
    text = unicodedata.normalize("NFKC", words).lower()
    text = re.sub(r'(?s)\A\s*(?:```\w*\s*)?\{.*?(?="answer"\s*:)', "", text)
    text = re.sub(r"\\boxed\b|<(?:final_)?answer>", " answer: ", text)
    text = "".join(" " if _is_decoration(each) else each for each in _MARKUP.sub(" ", text))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _is_decoration(character: str) -> bool:
    """Whether it is an emoji, a part of one, or invisible."""
    kind = unicodedata.category(character)
    is_part = kind in ("Sk", "Me", "Cf") or character == "\N{VARIATION SELECTOR-16}"
    return (
        not character.isascii() and (is_part or kind == "So") and character not in _DOUBTFUL_EMOJI
    )
