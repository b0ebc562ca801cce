"""Scores replies to problems by the exact values of their moves: as figures, and as a reward."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, brief
from .answers import FAULTS, read

_OPEN_HAND = {3: False, 18: True}  # by the number of actions
_FAULT_REWARD = -1.0  # no move gives up more than a whole win


class Graded(NamedTuple):
    action: int | None
    fault: str | None
    regret: float  # from 0 to 1. A reply with a fault has that of the worst legal move

    def tally(self) -> dict[str, float]:
        """Numbers that can be averaged over replies. Regrets are in points."""
        from ..evaluation.review import is_best

        legal = self.fault is None
        return {
            "regret": 100 * self.regret,
            "best_moves": float(legal and is_best(np.array(self.regret))),
            "legal": float(legal),
            "legal_regret": 100 * self.regret * legal,
            **{fault: float(self.fault == fault) for fault in FAULTS},
        }


def grade(answer: Any, values: Iterable[float | None]) -> Graded:
    try:
        given = [math.nan if value is None else float(value) for value in values]
    except (TypeError, ValueError):
        given = []
    legal = {action: value for action, value in enumerate(given) if not math.isnan(value)}
    if len(given) not in _OPEN_HAND or not legal or not all(0 <= v <= 1 for v in legal.values()):
        raise InputError(
            "A problem's values must give each action's value from 0 to 1, with None where it is "
            f"masked, not {brief(values)}. Take them from text.problems or kb.sample_positions."
        )
    action, fault = read(answer, legal, open_hand=_OPEN_HAND[len(given)])
    taken = min(legal.values()) if fault or action is None else legal[action]
    return Graded(action, fault, max(legal.values()) - taken)


def score(problems: Iterable[Mapping[str, Any]], answers: Iterable[Any]) -> dict[str, Any]:
    """How well `answers` solve `problems`, one reply for each. This is not the gap.

    `regret` is in points a move, with a 95% interval from `low` to `high`. It charges a reply that
    gives no legal move as the worst legal move, and `legal_regret` leaves such replies out.
    `best_moves`, `cut_off`, `unreadable` and `illegal` are shares of all `problems`.
    """
    asked = _listed("problems", problems)
    if not asked or not all(isinstance(each, Mapping) and "values" in each for each in asked):
        raise InputError(
            f"score takes one or more problems from text.problems, not {brief(problems)}."
        )
    graded = _graded("answers", answers, [each["values"] for each in asked])
    return {"problems": len(graded), **summary([each.tally() for each in graded])}


def summary(tallies: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """Of independent problems' tallies, or of games', which add up those of their moves."""
    from ..evaluation.intervals import mean_interval

    total = {key: math.fsum(each[key] for each in tallies) for key in tallies[0]}
    replies = total["legal"] + sum(total[fault] for fault in FAULTS)
    regret, low, high = mean_interval(np.array([each["regret"] / 100 for each in tallies]))
    return {
        "regret": 100 * regret,
        "low": 100 * low,
        "high": 100 * high,
        "legal_regret": total["legal_regret"] / total["legal"] if total["legal"] else None,
        **{key: total[key] / replies for key in ("best_moves", *FAULTS)},
    }


def reward(
    completions: Iterable[Any],
    values: Iterable[Iterable[float | None]] | None = None,
    **columns: Any,
) -> list[float]:
    """A reward function for TRL: each move's value minus the best one's, so 0 at best.

    A reply that gives no legal move gets -1. `values` is the data set's column of that name, and
    other columns are ignored. A completion is text, or a list of chat messages.
    """
    if values is None:
        raise InputError(
            "reward needs the problems' values. Keep the column 'values' of text.problems in the "
            "data set, and leave remove_unused_columns off."
        )
    graded = _graded("completions", completions, _listed("values", values))
    return [_FAULT_REWARD if each.fault else 0.0 - each.regret for each in graded]


def _graded(name: str, answers: Iterable[Any], values: list[Any]) -> list[Graded]:
    replies = _listed(name, answers)
    if len(replies) != len(values):
        raise InputError(
            f"Got {len(replies):,} {name} for {len(values):,} problems. Give one for each, in the "
            "same order, with None for a reply that is missing."
        )
    return [grade(reply, each) for reply, each in zip(replies, values, strict=True)]


def _listed(name: str, given: Any) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list, with an entry a problem, not {brief(given)}.")
    return list(given)
