"""A review in short, for the terminal."""

from __future__ import annotations

from ..errors import InputError
from ..records.format import GameRecord
from ..views.moves import choices
from ..views.scene import possessive
from .advice import exactness
from .recap import review

_MISTAKES_SHOWN = 5


def review_text(record: GameRecord) -> str:
    """The split into luck and skill, and the worst moves; or why there is no review.

    It is from the side of player 0, which in the terminal is always a person.
    """
    try:
        recap = review(record)
    except InputError as error:
        return str(error)
    split = recap.split
    if split is None:
        return f"There is no review. {recap.no_coach}"
    mine, theirs = (possessive(side.name) for side in recap.end.sides)
    tenths = split.tenths
    rolls = [(f"{mine} rolls", tenths.luck[0]), (f"{theirs} rolls", -tenths.luck[1])]
    if record.rules.open_hand:  # both hands are rolled at once
        rolls = [("The hands rolled", tenths.luck[0] - tenths.luck[1])]
    parts = [
        *rolls,
        (f"{mine} moves", -tenths.regret[0]),
        (f"{theirs} moves", tenths.regret[1]),
        *[("Drift in the estimates", tenths.unexplained)] * (not split.exact),
    ]
    lines = [
        f"Review ({exactness(split.exact)}). {mine} expected score, and what moved it:",
        f"  {'At the start':<34}{tenths.start / 1000:7.1%}",
        *(f"  {label:<34}{change / 10:+z6.1f}" for label, change in parts),
        f"  {'Result' if recap.end.mover is None else 'So far':<34}{tenths.result / 1000:7.1%}",
    ]
    if not split.trusted:
        lines.append("The drift is too large for this split into luck and skill to be trusted.")
    judged = ((index, step.judgement) for index, step in enumerate(recap.steps) if step.judgement)
    mistakes = sorted((pair for pair in judged if pair[1].mistake), key=lambda p: -p[1].regret)
    lines.append("The worst moves:" if mistakes else "No move gave up as much as one point.")
    states = record.replay()
    for index, judgement in mistakes[:_MISTAKES_SHOWN]:
        step, (face, row) = recap.steps[index], choices(states[index])[judgement.best]
        owner = (mine, theirs)[step.mover]
        lines.append(
            f"  {owner} move {index + 1}, a {step.face} in row {step.row + 1}: "
            f"a {face} in row {row + 1} was {100 * judgement.regret:.1f} points better."
        )
    return "\n".join(lines)
