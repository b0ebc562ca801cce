"""Scores replies to problems by the exact values of their moves: as metrics, and as a reward.

Q(s, a) is the mover's expected score, from 0 to 1, and a point is a hundredth of that. The cost of
a reply is max_b Q(s, b) - Q(s, a), where a reply with no legal move forfeits and so has Q = 0.
Regret is the same difference, taken over legal moves alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, TypeVar, cast

import numpy as np

from ..errors import InputError, brief
from .answers import FAULTS, parse_reply
from .replies import CutOff

_Entry = TypeVar("_Entry")
_OPEN_HAND = {3: False, 18: True}  # by the number of actions


class Metrics(TypedDict):
    """What `score` gives. Costs and regrets are in points a problem, and the rest are shares."""

    problems: int
    cost: float  # over all replies, forfeits included
    cost_low: float  # each low and high bound a 95% interval
    cost_high: float
    regret: float | None  # over the legal moves, and None if there were none
    low: float | None
    high: float | None
    legal_regret: float | None  # equal to `regret`
    best_moves: float  # this and the four faults are shares of all replies
    cut_off: float
    refused: float
    unreadable: float
    illegal: float


class GradedReply(NamedTuple):
    action: int | None
    fault: str | None
    cost: float  # max_b Q(s, b) - Q(s, a). A reply with a fault forfeits, so its Q(s, a) is 0

    def tally(self) -> dict[str, float]:
        """This reply's terms of the metrics, to sum over replies. Cost and regret are in points."""
        from ..evaluation.review import is_best

        legal = self.fault is None
        return {
            "cost": 100 * self.cost,
            "legal": float(legal),
            "legal_regret": 100 * self.cost * legal,
            "best_moves": float(legal and is_best(np.array(self.cost))),
            **{fault: float(self.fault == fault) for fault in FAULTS},
        }


def grade(answer: object, values: Iterable[float | None], prompt: object = None) -> GradedReply:
    """Parse one reply and find its cost. `values` is Q(s, a) [action], None or NaN if masked."""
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
    action, fault = parse_reply(answer, legal, open_hand=_OPEN_HAND[len(given)], prompt=prompt)
    taken = 0.0 if fault or action is None else legal[action]
    return GradedReply(action, fault, max(legal.values()) - taken)


def score(problems: Iterable[Mapping[str, Any]], answers: Iterable[object]) -> Metrics:
    """Score a model's `answers` to `problems`, given one reply for each.

    `cost` is the mean of the points given up on a problem, with a 95% interval from `cost_low` to
    `cost_high`. A reply with no legal move forfeits, and so gives up the position's whole value.
    `regret`, from `low` to `high`, is the same mean over the legal moves alone, and None if there
    were none. `best_moves`, `cut_off`, `refused`, `unreadable` and `illegal` are shares of all
    `problems`.

    These are for single moves, whereas `kb.gap` sums the regrets of a whole game.
    """
    problem_list = _as_list("problems", problems)
    if not problem_list or not all(
        isinstance(each, Mapping) and "values" in each for each in problem_list
    ):
        raise InputError(
            f"score takes one or more problems from text.problems, not {brief(problems)}."
        )
    replies = _one_per_problem("answers", answers, len(problem_list))
    tallies = [
        grade(reply, each["values"], each.get("prompt")).tally()
        for reply, each in zip(replies, problem_list, strict=True)
    ]
    return cast(Metrics, {"problems": len(problem_list), **problem_metrics(tallies)})


def problem_metrics(tallies: Sequence[Mapping[str, float]]) -> dict[str, float | None]:
    """Cost and regret with their intervals, from each problem's `GradedReply.tally`.

    With several epochs a tally is a mean over replies. So regret is the ratio estimator
    sum(legal_regret) / sum(legal), with problems as the independent units.
    """
    from ..evaluation.intervals import mean_interval, ratio_interval

    costs, regrets, moves = (
        np.array([each[key] for each in tallies]) for key in ("cost", "legal_regret", "legal")
    )
    has_legal = moves > 0
    cost = mean_interval(costs / 100)
    regret = (
        ratio_interval(regrets[has_legal] / 100, moves[has_legal])
        if has_legal.any()
        else (None,) * 3
    )
    keys = "cost", "cost_low", "cost_high", "regret", "low", "high"
    points = (None if each is None else 100 * each for each in (*cost, *regret))
    return dict(zip(keys, points, strict=True)) | reply_metrics(tallies)


def reply_metrics(tallies: Sequence[Mapping[str, float]]) -> dict[str, float | None]:
    """The mean regret of a legal move, and the share of replies of each kind."""
    total = {key: math.fsum(each[key] for each in tallies) for key in tallies[0]}
    replies = total["legal"] + sum(total[fault] for fault in FAULTS)
    return {
        "legal_regret": total["legal_regret"] / total["legal"] if total["legal"] else None,
        **{key: total[key] / replies for key in ("best_moves", *FAULTS)},
    }


def reward(
    completions: Iterable[object],
    values: Iterable[Iterable[float | None]] | None = None,
    **columns: Any,
) -> list[float]:
    """A reward function for TRL: Q(s, a) - max_b Q(s, b) for each completion, so 0 at best.

    A reply with no legal move forfeits, so its Q(s, a) is 0. A completion is text, or a list of
    chat messages. `values` is the data set's column of that name. TRL's `prompts` and
    `completion_ids` show which completions were cut off, and other columns are ignored.
    """
    if values is None:
        raise InputError(
            "reward needs the problems' values. Keep the column 'values' of text.problems in the "
            "data set, and leave remove_unused_columns off."
        )
    q_values = _as_list("values", values)
    replies = _one_per_problem("completions", completions, len(q_values))
    prompts = _one_per_problem(
        "prompts", columns.get("prompts") or [None] * len(replies), len(replies)
    )
    for k in _truncated(columns):
        replies[k] = CutOff()
    return [0.0 - grade(*each).cost for each in zip(replies, q_values, prompts, strict=True)]


def _truncated(columns: Mapping[str, Any]) -> list[int]:
    """The completions that reached TRL's token limit with no end token.

    Their text cannot show it: a chat template may open the thought, and decoding drops special
    tokens. The limit and the end tokens are the trainer's, and `log_metric` is its method.
    """
    trainer = getattr(columns.get("log_metric"), "__self__", None)
    limit = getattr(getattr(trainer, "args", None), "max_completion_length", None)
    if limit is None:
        return []
    end_tokens = getattr(trainer, "eos_token_ids", ())
    completions = enumerate(columns["completion_ids"])
    return [k for k, ids in completions if len(ids) >= limit and ids[-1] not in end_tokens]


def _one_per_problem(name: str, given: Iterable[_Entry], count: int) -> list[_Entry]:
    if len(entries := _as_list(name, given)) != count:
        raise InputError(
            f"Got {len(entries):,} {name} for {count:,} problems. Give one for each, in the same "
            "order, with None for one that is missing."
        )
    return entries


def _as_list(name: str, given: Iterable[_Entry]) -> list[_Entry]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list, with an entry a problem, not {brief(given)}.")
    return list(given)
