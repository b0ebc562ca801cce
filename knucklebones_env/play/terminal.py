"""The dialogue of a game in the terminal. It uses no colour and no cursor control."""

from __future__ import annotations

import re
import sys
import textwrap
from collections.abc import Callable
from contextlib import suppress

from ..errors import InputError, brief
from ..game.options import ROWS
from ..game.state import State
from ..views.moves import choices
from ..views.text import WIDTH, scene_text
from .advice import hint, why_no_coach
from .live import LiveGame
from .narration import NarratedMove
from .recap_text import review_text

_REVIEW = ("r", "review")
_MOVE = re.compile(r"([0-9])?[\s,]*([0-9])")


def play_in_terminal(game: LiveGame, on_move: Callable[[], None]) -> None:
    """Play until the game is over, or someone quits, presses Ctrl-C or runs out of input.

    `on_move` is called after each move.
    """
    _print_wrapped(f"Knucklebones ({game.state.rules}). {_instructions(game.state)}")
    try:
        while not game.state.over:
            agent = game.agent_to_move
            action = game.agent_action(agent) if agent else _read_move(game)
            if action is None:
                break
            move = game.play(action)
            on_move()
            _print_move(move, game.state.over)
    except (EOFError, KeyboardInterrupt):
        print()
    print(f"\n{scene_text(game.scene)}" if game.state.over else "Left the game unfinished.")


def offer_review(game: LiveGame, requested: bool) -> None:
    """Print the review if it was `requested`. Otherwise offer it, to a person at a terminal."""
    with suppress(EOFError, KeyboardInterrupt):
        interactive = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
        if not requested and interactive and game.state.over and not why_no_coach(game.state.rules):
            requested = _read_line("Type r to review, or Enter to leave> ").lower() in _REVIEW
        if requested:
            print()
            _print_wrapped(review_text(game.record))


def _print_move(move: NarratedMove, over: bool) -> None:
    _print_wrapped(move.text)
    for change in move.changes:
        _print_wrapped(change, "  ")
    if move.ending and over:
        _print_wrapped(move.ending)
    _print_wrapped(move.reason or move.announcement or "")
    if move.ending and not over:
        print(f"\n{scene_text(move.after)}\n")


def parse_move(text: str, state: State) -> int:
    """The action for a typed row (from 1), or a face and a row. InputError says what is wrong.

    The face may be left out when the mover holds only one face.
    """
    typed = _MOVE.fullmatch(text.strip())
    hand = state.hands[state.mover]
    if not typed or (not typed[1] and len(set(hand)) > 1):
        raise InputError(f"{brief(text)} is not a move. {_instructions(state)}")
    face, row = int(typed[1] or hand[0]), int(typed[2])
    if face not in hand:
        raise InputError(f"You hold no {face}. You hold {' '.join(map(str, hand))}.")
    if not 1 <= row <= ROWS:
        raise InputError(f"There is no row {row}. The rows are 1 to {ROWS}.")
    for action, choice in choices(state).items():
        if choice == (face, row - 1):
            return action
    raise InputError(f"Row {row} is full. Choose another.")


def _read_move(game: LiveGame) -> int | None:
    """Prompt until a legal move is typed, serving hints and reviews meanwhile. None to quit."""
    print(f"\n{scene_text(game.scene)}")
    while True:
        text = _read_line("Face and row> " if game.state.rules.open_hand else "Row> ")
        if text.lower() in ("q", "quit", "exit"):
            return None
        if text.lower() in ("h", "hint"):
            _print_wrapped(hint(game.state))
        elif text.lower() in _REVIEW:
            _print_wrapped(review_text(game.record))
        elif text.lower() in ("", "?", "help"):
            _print_wrapped(_instructions(game.state))
        else:
            try:
                return parse_move(text, game.state)
            except InputError as error:
                _print_wrapped(str(error))


def _read_line(prompt: str) -> str:
    if sys.stdin is None:
        raise EOFError
    with suppress(AttributeError, OSError):  # a stray byte is a mistyped move like any other
        sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        text = input(prompt).lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
    except OSError:  # the terminal has hung up
        raise EOFError from None
    if not sys.stdin.isatty():
        print(ascii(text[:40])[1:-1])  # nothing else echoes piped moves
    return text


def _instructions(state: State) -> str:
    move = "a face and a row, such as 5 2" if state.rules.open_hand else f"a row from 1 to {ROWS}"
    return f"Type {move}; h for a hint; r to review; q to quit."


def _print_wrapped(text: str, indent: str = "") -> None:
    for line in text.splitlines():
        print(textwrap.fill(line, WIDTH, initial_indent=indent, subsequent_indent=indent))
