"""The ways in which models state a move in English.

A move is stated after a label such as `Answer:`, or in a closing sentence such as "I choose row 2".
The last label counts, so a model may change its mind. Rows that are only discussed do not count,
and nor does a move that is hedged or taken back.
"""

from __future__ import annotations

import re
import unicodedata
from typing import TypeAlias

Move: TypeAlias = tuple[int | None, int]  # the face, if one is named, and the row from 1

_NUMBERS = ("one", "two", "three", "four", "five", "six")
_PLACES = {"first": 1, "second": 2, "third": 3, "1st": 1, "2nd": 2, "3rd": 3}
_PLACES |= {"top": 1, "middle": 2, "bottom": 3}
_WORDS = _PLACES | {word: number for number, word in enumerate(_NUMBERS, 1)}

# The patterns read text as `_plain` leaves it.
_N = rf"(?:[0-9]{{1,9}}|{'|'.join(_NUMBERS)})\b(?![.,][0-9])"
_ROW = rf"(?:(?:my|your|the) )?(?:row ?(?:number |no\. ?)?:? ?{_N}|(?:{'|'.join(_PLACES)}) row\b)"
_DIE = rf"(?:(?:my|your|the|an?) )?(?:rolled )?(?:(?:die|face|f)(?: with face)? ?[:=]? ?)?{_N}"
_PUT = r"(?:(?:to )?(?:plac(?:e|ing)|put(?:ting)?|play(?:ing)?|choose|pick) )?"
_INTO = r"(?: ?(?:,|->|→|@) ?| (?:in|into|on|onto|to|at) | )"
_DIE_AND_ROW = re.compile(rf"{_PUT}(?P<face>{_DIE})(?: die)?{_INTO}(?P<row>{_ROW})")
_MOVES = (
    _DIE_AND_ROW,
    re.compile(rf"{_PUT}(?P<face>{_DIE}) in (?P<row>{_N})"),
    re.compile(rf"(?P<row>{_ROW})(?:,? (?=die|face)|,? with )(?P<face>{_DIE})"),
    re.compile(rf"{_PUT}(?:(?:it|the die|my die) )?(?:(?:in|into|on) )?(?P<row>{_ROW})"),
    re.compile(rf"(?:n ?= ?)?(?P<row>{_N})"),
)
_AFTER_MOVE = re.compile(
    r" ?(?:$|[.!;,()✅✓✔🎲🎯👍-])| (?:because|since|as|to|for|which|with|instead|giving|making)\b"
    r"| is (?:the |my )?(?:best|optimal|strongest|choice|answer|move)\b"
)
_MENTION = rf"(?:{_ROW}|\b[1-6]\b(?![.,][0-9]))"
_ALTERNATIVE = re.compile(
    rf"[ ,(]*(?:[,&-]|to|and|then) ?{_MENTION} ?(?:$|[.,)]|or\b|and\b|in row)"
    rf"|[^.\n]{{0,80}}?\b(?:or|maybe|perhaps|possibly|alternatively),? (?:\w+ ){{0,3}}{_MENTION}"
)

_SO = r"(?:(?:so|thus|hence|therefore|actually|wait|no|but|okay|ok|hmm|overall|finally)\W{1,4})"
_LABEL = re.compile(
    r"(?P<own_line>^(?:- )?(?:my |the )?(?:final |correct(?:ed)? )?answer(?: ?[:=]| -(?= )|$))"
    r"|(?<!such as )(?<!like )(?<!example )(?<!e\.g\. )(?<!form )(?<!format )\banswer ?[:=]"
    rf"|(?:^|(?<=[.!?,;:-] )){_SO}{{0,4}}(?:i (?:think|believe) (?:that )?)?"
    r"(?:the|my) (?:\w+ )?answer (?:is|(?:sh|w)ould be):?",
    re.MULTILINE,
)
_DECLARATION = re.compile(
    rf"{_SO}{{0,4}}(?:i(?:ll|d| will| would| should)? (?:choose |pick |select |go with |(?=p))"
    r"|(?:(?:the|my) )?(?:best |optimal |final )?(?:move|choice|action)(?: is:?|:) "
    r"|(?=(?:place|put|play) ))"
)
_SECOND_THOUGHT = re.compile(
    r"(?:^|[.!?,;(-] ?)(?:but |oh |hmm\W{1,4})?(?:wait|actually|no[,.!]|oops|correction|hold on"
    r"|on second thought|or\b|i meant?\b)"
    rf"|{_ROW} (?:(?:is|would be|looks|seems) (?:\w+ )?better|instead(?:\.|$))",
    re.MULTILINE,
)
_TAKEN_BACK = re.compile(
    r"\b(?:(?:thats|that is|this is|i was|im) (?:wrong|incorrect|a mistake|not right|not sure)"
    r"|scratch that|never ?mind|i take (?:that|it) back|i changed? my mind)"
)


def stated_move(reply: str) -> Move | None:
    text = _plain(reply)
    labelled = _after_last_label(text)
    if labelled is None:
        return _closing_move(text, or_bare=True)
    move, rest = labelled
    doubt, taken_back = _SECOND_THOUGHT.search(rest), _TAKEN_BACK.search(rest)
    if not (doubt or taken_back):
        return move
    if closing := _closing_move(rest, or_bare=False):
        return closing
    confirmed = move and doubt and not taken_back and _names_no_other(rest[doubt.start() :], move)
    return move if confirmed else None


def _plain(reply: str) -> str:
    """In lower case, without markdown, LaTeX, tags, quotes or blank lines."""
    text = unicodedata.normalize("NFKC", reply).lower()
    text = re.sub(r"~~[^~\n]{0,200}~~|\\(?:text|math)\w{0,2}\b|<\|\w{0,30}\|>", "", text)
    text = re.sub(r"\\boxed\b|<(?:final_)?answer>", "\nanswer: ", text)
    text = re.sub(r"</\w{1,20}>|<br>", "\n", text)
    text = re.sub(
        r"<[a-z]{1,8}>|```[a-z]*|\\[()\[\],]|(?<!-)>|[*_`$#<{}\[\]\"'\u2018-\u201d]", "", text
    )
    lines = (" ".join(line.split()) for line in re.sub("[\u2013\u2014]", " - ", text).splitlines())
    return "\n".join(filter(None, lines))


def _after_last_label(text: str) -> tuple[Move | None, str] | None:
    """The last label's move, and the text after it. Inside a line, a label needs a move."""
    for label in reversed(list(_LABEL.finditer(text))):
        line, below = _first_line(text, label.end())
        if on_next_line := not line:
            line, below = _first_line(text, below)
        move, tail = _leading_move(line)
        if move or label["own_line"]:
            next_move, next_tail = _leading_move(_first_line(text, below)[0])
            several = (
                (on_next_line and line[:1].isdigit() and tail.startswith((". ", ")")))  # a list
                or (next_move not in (None, move) and next_tail in ("", "."))
                or re.search(r"\bor\s$", text[max(0, label.start() - 4) : label.start()])
            )
            return None if several else move, f"{tail}\n{text[below:]}"
    return None


def _first_line(text: str, start: int) -> tuple[str, int]:
    """As much of the line at `start` as a move and its hedges can take, and where the rest is."""
    line = text[start : start + 400].partition("\n")[0]
    return line.strip(), start + len(line) + 1


def _closing_move(text: str, *, or_bare: bool) -> Move | None:
    """That of a last sentence which declares one. A bare row or number must be the whole text."""
    *earlier, last = re.split(r"\n|(?<=[.!?]) ", text.strip())
    declared = _DECLARATION.match(last)
    stated = last[declared.end() :] if declared else last
    move, tail = _leading_move(stated)
    alone = not re.search(_ROW, tail)
    return move if alone and (declared or (or_bare and not earlier)) else None


def _leading_move(line: str) -> tuple[Move | None, str]:
    """The one move that `line` begins with, and what follows it."""
    for pattern in _MOVES:
        if found := pattern.match(line):
            tail = line[found.end() :]
            if _AFTER_MOVE.match(tail) and not _ALTERNATIVE.match(tail):
                return _move_of(found), tail
            break
    return None, line


def _names_no_other(text: str, move: Move) -> bool:
    face, row = move
    if face is not None:
        text = _DIE_AND_ROW.sub(lambda found: "" if _move_of(found) == move else found[0], text)
    return {_number(each) for each in re.findall(_MENTION, text)} <= (set() if face else {row})


def _move_of(found: re.Match[str]) -> Move:
    face = found.groupdict().get("face")
    return None if face is None else _number(face), _number(found["row"])


def _number(phrase: str) -> int:
    found = re.findall(rf"{'|'.join(_WORDS)}|[0-9]+", phrase)[0]
    return _WORDS.get(found) or int(found)
