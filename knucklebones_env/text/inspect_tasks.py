"""The Inspect tasks `knucklebones_env/moves` and `knucklebones_env/games`.

Inspect imports this module in every evaluation, and may load it as a file. So the package's own
imports are absolute, and the slow ones wait until a task is made.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import registry_info

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.errors import whole_number
from knucklebones_env.text.scoring import grade, summary

_MOST_GAMES = 100_000


@task
def moves(problems: int = 300, seed: int = 0, split: str = "test") -> Task:
    """Regret a move on the first of the frozen problems, whose rows `seed` shuffles."""
    from knucklebones_env.text.frozen import VERSION

    samples = [
        Sample(each.pop("prompt"), id=each.pop("id"), metadata=each)
        for each in text.problems(problems, split=split, seed=seed)
    ]
    version = f"prompt {text.PROMPT_VERSION}, problems {VERSION}"
    return Task(samples, scorer=fixed_positions(), version=version)


@task
def games(games: int = 20, seed: int = 0, rules: Mapping[str, Any] | None = None) -> Task:
    """The gap, over whole games. Each move is asked for in a conversation of its own."""
    from knucklebones_env.agents.load import rules_for

    count, seed = whole_number("games", games, 1, _MOST_GAMES), whole_number("seed", seed, 0)
    options = rules_for(None, rules).options()
    judge = kb.load_judge(**options)
    return Task(
        [Sample(f"Game {k + 1}", id=k + 1) for k in range(count)],
        solver=play(options, seed),
        scorer=whole_games(),
        version=f"prompt {text.PROMPT_VERSION}",
        metadata={"rules": options, "values": "table" if judge.exact else "estimate"},
    )


# Inspect gives tasks their package's name only in site-packages or in an editable install.
for _each in (moves, games):
    if "/" not in (_name := registry_info(_each).name):
        task(name=f"knucklebones_env/{_name}")(_each.__wrapped__)


@solver
def play(rules: dict[str, Any], seed: int) -> Solver:
    from knucklebones_env.text.game import GapGame

    judge = kb.load_judge(**rules)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        game = GapGame(judge, int(state.sample_id) - 1, seed)
        while not game.over:
            reply: str = text.CutOff()  # this stands if one of Inspect's limits ends the sample
            try:
                state.messages = [ChatMessageUser(content=game.prompt())]
                state = await generate(state)
                reply = _reply(state.output)
            finally:
                game.answer(reply)
                state.store.set("tally", game.tally() | {"exact": float(judge.exact)})
        return state

    return solve


def _reply(output: ModelOutput) -> str:
    """Some providers, such as `hf`, give no reason for stopping, so the tokens are counted too."""
    if not output.choices:
        return text.CutOff()
    cut_off = output.stop_reason in ("max_tokens", "model_length")
    if output.stop_reason == "unknown" and output.usage:
        calls = [event for event in transcript().events if isinstance(event, ModelEvent)]
        most = calls[-1].config.max_tokens if calls else None
        cut_off = most is not None and output.usage.output_tokens >= most
    return text.CutOff(output.completion) if cut_off else str(output.completion)


@metric
def regret_a_move() -> Metric:
    def figures(scores: list[SampleScore]) -> dict[str, Any]:  # Inspect goes by this annotation
        return summary([each.score.as_dict() for each in scores]) if scores else {}

    return figures


@metric
def gap_to_perfect_play() -> Metric:
    def figures(scores: list[SampleScore]) -> dict[str, Any]:
        if not (tallies := [each.score.as_dict() for each in scores]):
            return {}
        found = summary(tallies)
        means = {k: sum(each[k] for each in tallies) / len(tallies) for k in ("exact", "score")}
        return {"gap": max(found.pop("regret"), 0.0), **found, **means}

    return figures


@scorer(metrics=[regret_a_move()])
def fixed_positions() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        graded = grade(_reply(state.output), state.metadata["values"])
        row = None if graded.action is None else str(graded.action + 1)
        return Score(value=graded.tally(), answer=row, explanation=graded.fault)

    return score


@scorer(metrics=[gap_to_perfect_play()])
def whole_games() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=state.store.get("tally"))

    return score
