"""What `evaluate --exact` adds to a card."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..agents.base import Opponent
from ..agents.external.objects import Foreign, UnknownPlayError
from .exact import PolicyValues, best_response, policy_values, surveyed


@dataclass(frozen=True)
class ExactFigures:
    exploitability: dict[str, Any]
    scores: list[dict[str, Any] | None]  # [opponent]
    own_values: PolicyValues | None  # of the agent against itself, if it has a critic
    notes: list[str]


def exact_figures(agent: Opponent, opponents: Sequence[Opponent]) -> ExactFigures:
    """The agent is asked about every position once, for all of them."""
    known, notes = surveyed(agent, agent.rules), []
    if isinstance(agent, Foreign) and agent.has_probabilities and not agent.plays_by_probabilities:
        notes.append(
            f"Every figure is for the moves that {agent.name} makes, which never vary. To measure "
            "its probabilities, put sample: before its name, or take away act and act_batch."
        )

    # Each measure is let go before the next begins, since one can take gigabytes.
    def bounded(what: str, found: Any) -> dict[str, Any]:
        if not found.exact:
            notes.append(
                f"{what} is known to within {found.error:.2g} alone, as these players can keep a "
                "game going for very long."
            )
        return {"score": float(found.score), "error": float(found.error), "exact": found.exact}

    def score_against(opponent: Opponent) -> dict[str, Any] | None:
        try:
            return bounded(f"The score against {opponent.name}", policy_values(known, opponent))
        except UnknownPlayError as error:
            notes.append(f"One score has no exact figure. {error}")
            return None

    response = bounded("The best response's score", best_response(known))
    exploitability = {"points": 100 * (response["score"] - 0.5), "exact": response["exact"]}
    scores = [score_against(opponent) for opponent in opponents]
    own_values = policy_values(known, known) if agent.has_critic else None
    return ExactFigures(exploitability, scores, own_values, notes)
