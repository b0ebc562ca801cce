"""What `evaluate --exact` adds to a card."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..agents.base import Opponent
from ..agents.external.objects import ExternalAgent, UnknownPlayError
from ..errors import log
from ..progress import Advance, progress_bar
from ..results import ExactScore, Exploitability
from ..solver.policies.forward import score_bounds
from .exact import MOST_SWEEPS, PolicyValues, best_response, policy_values, tabulated

_ERROR = 1e-4  # a hundredth of a point, which is the last digit that a card prints
# Roughly how the time divides, for the progress bar.
_ASKING, _RESPONSE, _EACH_OPPONENT, _OWN_VALUES = 20, 8, 2, 4


@dataclass(frozen=True)
class ExactFigures:
    exploitability: Exploitability
    scores: list[ExactScore | None]  # [opponent]
    own_values: PolicyValues | None  # of the agent against itself, if it has a critic
    notes: list[str]


class _Stages:
    """Shows the stages of a job, one after another, on one bar."""

    def __init__(self, advance: Advance, total: float) -> None:
        self._advance, self._total, self._done = advance, total, 0.0

    def begin(self, name: str, size: float) -> Advance:
        before, self._done = self._done, self._done + size

        def advance(done: float, total: float, remark: str = "", /) -> None:
            self._advance(before + size * done / total, self._total, f"{name}: {remark}")

        return advance


def exact_figures(agent: Opponent, opponents: Sequence[Opponent]) -> ExactFigures:
    """The agent is asked about every position once, for all of them."""
    log.warning(f"Asking {agent.name} about every position, for its exact best response.")
    total = _ASKING + _RESPONSE + _EACH_OPPONENT * len(opponents) + _OWN_VALUES * agent.has_critic
    with progress_bar("Measuring exactly") as advance:
        return _measure(agent, opponents, _Stages(advance, total))


def _measure(agent: Opponent, opponents: Sequence[Opponent], stages: _Stages) -> ExactFigures:
    """Each measure is let go before the next begins, since one can take gigabytes."""
    rules, notes = agent.rules, []
    known = tabulated(agent, rules, stages.begin("asking the agent", _ASKING))
    if (
        isinstance(agent, ExternalAgent)
        and agent.has_probabilities
        and not agent.plays_by_probabilities
    ):
        notes.append(
            f"Every figure is for the moves that {agent.name} makes, which never vary. To measure "
            "its probabilities, put sample: before its name, or take away act and act_batch."
        )

    def bounded(what: str, low: float, high: float) -> ExactScore:
        error = (high - low) / 2
        if error > _ERROR:
            notes.append(
                f"{what} is known to within {error:.2g} alone, as these players can keep a game "
                "going for very long."
            )
        return {"score": (low + high) / 2, "error": error, "exact": error <= _ERROR}

    def respond() -> ExactScore:
        found = best_response(known, error=_ERROR, report=stages.begin("best response", _RESPONSE))
        return bounded("The best response's score", found.low, found.high)

    def score_against(opponent: Opponent) -> ExactScore | None:
        asking, playing = (stages.begin(opponent.name, _EACH_OPPONENT / 2) for _ in range(2))
        try:
            policies = known.policy, tabulated(opponent, rules, asking, known.space).policy
        except UnknownPlayError as error:
            notes.append(f"One score has no exact figure. {error}")
            return None
        most = MOST_SWEEPS[rules.faces]
        bounds = score_bounds(known.space, policies, error=_ERROR, max_sweeps=most, report=playing)
        return bounded(f"The score against {opponent.name}", *bounds)

    response = respond()
    exploitability: Exploitability = {
        "points": 100 * (response["score"] - 0.5),
        "exact": response["exact"],
    }
    scores, own_values = [score_against(opponent) for opponent in opponents], None
    if agent.has_critic:
        report = stages.begin("its own values", _OWN_VALUES)
        own_values = policy_values(known, known, error=_ERROR, report=report)
    return ExactFigures(exploitability, scores, own_values, notes)
