"""What `evaluate --exact` adds to a card: exploitability, exact scores, and a critic's targets.

Querying the agent in every position is usually the largest cost, so it is done once. The best
response, the scores, the policy's own values and an export's sampled games all read that table.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..agents.base import Opponent, RatingOpponent
from ..agents.choices import Ratings
from ..agents.exported import Exported
from ..agents.external.objects import ExternalAgent, UnknownPlayError
from ..agents.scripted import THREAD_SAFE
from ..errors import log
from ..game.batch import Games
from ..game.layout import Ints, Masks
from ..game.options import MAX_FACES
from ..game.transitions import copied
from ..machine import cores, free_memory
from ..progress import Advance, progress_bar
from ..results import ExactScore, Exploitability
from ..solver.general.space import Space
from ..solver.policies.forward import score_bounds
from ..solver.policies.tabulate import cells_of, look_up
from ..solver.size import measure_memory
from .exact import MAX_SWEEPS, PolicyValues, Tabulated, best_response, policy_values, tabulated

_ERROR = 1e-4  # a hundredth of a point, which is the last digit that a card prints
# Roughly how the time divides, for the progress bar.
_QUERIES, _RESPONSE, _EACH_OPPONENT, _OWN_VALUES = 40, 8, 2, 4

_Bounds = tuple[float, float]


@dataclass(frozen=True)
class ExactFigures:
    exploitability: Exploitability
    scores: list[ExactScore | None]  # [opponent]; None where its probabilities are unknown
    own_values: PolicyValues | None  # of the agent against itself, if it has a critic
    player: Opponent  # makes the agent's very moves in the card's games, and may be quicker
    notes: list[str]


class _TablePlayer(RatingOpponent):
    """Plays an export's argmax moves from its table, with no call of its network.

    The table gives a share to every move that ties for best, so ties are broken as before.
    """

    def __init__(self, table: Tabulated) -> None:
        super().__init__(table.name, table.rules)
        self._table, self.has_critic = table, table.agent.has_critic
        self._values: dict[int, float] = {}  # the critic's so far, by position

    def rate(self, games: Games, index: Ints, masks: Masks | None = None) -> Ratings:
        probs = look_up(self._table.space, self._table.policy, copied(games.states, index))
        return np.where(probs > 0, 0.0, -np.inf)

    def critic(self, games: Games, index: Ints) -> NDArray[np.floating]:
        """Query each position once: with two faces, games meet the same ones again and again."""
        states = copied(games.states, index)
        keys = (cells_of(self._table.space, states) * (MAX_FACES + 1) + states["die"]).tolist()
        new = {key: game for key, game in zip(keys, index, strict=True) if key not in self._values}
        if new:
            values = self._table.agent.critic(games, np.array([*new.values()], np.int64))
            self._values.update(zip(new, values.tolist(), strict=True))
        return np.array([self._values[key] for key in keys], np.float32)


class _Stages:
    """Shows the stages of a job on one progress bar. They may overlap, on several threads."""

    def __init__(self, advance: Advance, total: float) -> None:
        self._advance, self._total = advance, total
        self._done: list[float] = []  # [stage]
        self._cancelled = False
        advance(0, total)  # starts the bar, before any other thread can

    def add(self, name: str, size: float) -> Advance:
        """The progress callback of a new stage, which is `size` of the total."""
        stage = len(self._done)
        self._done.append(0.0)

        def advance(done: float, total: float, remark: str = "", /) -> None:
            if self._cancelled:
                raise CancelledError
            self._done[stage] = size * done / total
            self._advance(sum(self._done), self._total, f"{name}: {remark}")

        return advance

    @contextmanager
    def background(self) -> Iterator[ThreadPoolExecutor]:
        """More threads. After an error or Ctrl-C, their stages stop at their next report."""
        with ThreadPoolExecutor(cores()) as pool:
            try:
                yield pool
            finally:
                self._cancelled = True


def exact_figures(agent: Opponent, opponents: Sequence[Opponent]) -> ExactFigures:
    log.warning(f"Asking {agent.name} about every position, for its exact best response.")
    total = _QUERIES + _RESPONSE + _EACH_OPPONENT * len(opponents) + _OWN_VALUES * agent.has_critic
    with progress_bar("Measuring exactly") as advance:
        return _measure(agent, opponents, _Stages(advance, total))


def _measure(agent: Opponent, opponents: Sequence[Opponent], stages: _Stages) -> ExactFigures:
    """Given a second core and the memory, work that runs no code of the user's overlaps the rest.

    Otherwise each measure ends before the next begins, since one can take gigabytes.
    """
    rules, notes = agent.rules, list[str]()
    space, sweeps = Space(rules, merged=False), MAX_SWEEPS[rules.faces]
    overlap = cores() > 1 and (len(opponents) + 1) * measure_memory(rules) <= free_memory()

    def as_score(what: str, low: float, high: float) -> ExactScore:
        error = (high - low) / 2
        if error > _ERROR:
            notes.append(
                f"{what} is known to within {error:.2g} alone, as these players can keep a game "
                "going for very long."
            )
        return {"score": (low + high) / 2, "error": error, "exact": error <= _ERROR}

    def table_job(opponent: Opponent) -> Callable[[], Tabulated]:
        report = stages.add(opponent.name, _EACH_OPPONENT / 2)
        return partial(tabulated, opponent, rules, report, space)

    def start_score(opponent: Opponent) -> Future[_Bounds] | None:
        report = stages.add(opponent.name, _EACH_OPPONENT / 2)
        try:
            other = early[opponent].result() if opponent in early else table_job(opponent)()
        except UnknownPlayError as error:
            notes.append(f"One score has no exact figure. {error}")
            return None
        policies = table.policy, other.policy
        future = pool.submit(
            score_bounds, space, policies, error=_ERROR, max_sweeps=sweeps, report=report
        )
        if not overlap:
            future.result()
        return future

    with stages.background() as pool:
        scripted = (each for each in opponents if overlap and type(each) in THREAD_SAFE)
        early = {each: pool.submit(table_job(each)) for each in scripted}
        table = tabulated(agent, rules, stages.add("asking the agent", _QUERIES), space)
        notes += _notes_on_play(agent)

        response = best_response(table, error=_ERROR, report=stages.add("best response", _RESPONSE))
        best = as_score("The best response's score", response.low, response.high)
        del response

        futures, own_values = [start_score(opponent) for opponent in opponents], None
        if agent.has_critic:
            report = stages.add("its own values", _OWN_VALUES)
            own_values = policy_values(table, table, error=_ERROR, report=report)
        scores = [
            as_score(f"The score against {opponent.name}", *future.result()) if future else None
            for opponent, future in zip(opponents, futures, strict=True)
        ]
    exploitability: Exploitability = {"points": 100 * (best["score"] - 0.5), "exact": best["exact"]}
    player = _TablePlayer(table) if isinstance(agent, Exported) else agent
    return ExactFigures(exploitability, scores, own_values, player, notes)


def _notes_on_play(agent: Opponent) -> Iterator[str]:
    if (
        isinstance(agent, ExternalAgent)
        and agent.has_probabilities
        and not agent.plays_by_probabilities
    ):
        yield (
            f"Every figure is for the moves that {agent.name} makes, which never vary. To measure "
            "its probabilities, put sample: before its name, or take away act and act_batch."
        )
