"""The value of each move in a position: exact with a table, and estimated without."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ..errors import InputError
from ..game.layout import Floats
from ..game.options import MAX_FACES, Rules
from ..game.state import State
from ..judges.find import find_estimate, require_judge, solve_if_quick
from ..oversight import report_answer_key
from .review import advice, as_tuple, best_actions


@dataclass(frozen=True)
class Analysis:
    """The mover's expected score after each action, where a win counts 1 and a draw 1/2."""

    values: tuple[float | None, ...]  # None for an action that is not legal
    exact: bool
    best: tuple[int, ...] = ()  # the actions that share the highest value


def analyze(
    position: str,
    die: int | None = None,
    *,
    faces: int = MAX_FACES,
    hands: Sequence[Sequence[int]] | None = None,
    purses: Sequence[Sequence[int]] | None = None,
    games_left: int | None = None,
    starts_next: int | None = None,
    **rule_options: Any,
) -> Analysis:
    """The value of every move in one position. The arguments are those of `State.at`."""
    match: dict[str, Any] = {"purses": purses, "games_left": games_left, "starts_next": starts_next}
    state = State.at(position, die=die, hands=hands, faces=faces, **match, **rule_options)
    solve_if_quick(state.rules)
    return analyze_state(state)


def analyze_state(state: State) -> Analysis:
    if not state.legal_actions:
        raise InputError("There is no move to make: the game is over, or a die is still to roll.")
    report_answer_key("kb.analyze")
    judge = require_judge(state.rules)
    action_values = advice(judge, [state])[0]
    return Analysis(as_tuple(action_values), judge.exact, best_actions(action_values))


def move_values(observations: ArrayLike, *, faces: int = MAX_FACES, exact: bool = True) -> Floats:
    """[batch, row]: each move's expected score, for a batch of classic observations.

    It is NaN for a full row, and for an observer who is not to move. The values come from the
    solved table, or with `exact=False` from the champion's bare net, which needs no table.
    `load_judge` does the same under any rules.
    """
    rules = Rules(faces=faces)
    judge = None if exact else find_estimate(rules)
    return (judge or require_judge(rules, exact=True)).move_values(observations)
