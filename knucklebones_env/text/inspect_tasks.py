"""The Inspect tasks `knucklebones_env/moves` and `knucklebones_env/games`.

Inspect imports this module in every evaluation, and may load it as a file. So the package's own
imports are absolute, and the slow ones wait until a task is made.

Outcomes follow Inspect's scoring policy. A refusal, a limit or a reply in the wrong form is the
model's failure, and is scored as a forfeit. A provider's error is not, and is never scored.
"""

from __future__ import annotations

import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import ErrorEvent, ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import registry_info

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.errors import whole_number
from knucklebones_env.game.options import RuleOptions, RulesLike
from knucklebones_env.text.answers import FAULTS
from knucklebones_env.text.replies import CutOff, Refused
from knucklebones_env.text.scoring import grade, problem_metrics, reply_metrics

_MAX_GAMES = 100_000
_REASONS = {"refused": "refusal", "unreadable": "invalid_response_format"}  # in Inspect's words


@task
def moves(problems: int = 300, seed: int = 0, split: str = "test") -> Task:
    """Points given up on each of the first frozen problems, whose rows `seed` shuffles."""
    from knucklebones_env.text.frozen import VERSION

    samples = [
        Sample(
            problem["prompt"],
            id=problem["id"],
            metadata={key: value for key, value in problem.items() if key not in ("id", "prompt")},
        )
        for problem in text.problems(problems, split=split, seed=seed)
    ]
    version = f"prompt {text.PROMPT_VERSION}, problems {VERSION}"
    return Task(samples, scorer=fixed_positions(), version=version)


@task
def games(games: int = 20, seed: int = 0, rules: RulesLike | None = None) -> Task:
    """The gap, over whole games. Each move is asked for in a conversation of its own."""
    from knucklebones_env.agents.load import rules_for
    from knucklebones_env.judges.find import solve_if_quick

    count, seed = whole_number("games", games, 1, _MAX_GAMES), whole_number("seed", seed, 0)
    solve_if_quick(game_rules := rules_for(None, rules))
    options = game_rules.options()
    judge = kb.load_judge(**options)
    return Task(
        [Sample(f"Game {k + 1}", id=k + 1, metadata={"rules": options}) for k in range(count)],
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
def play(rules: RuleOptions, seed: int) -> Solver:
    """A solver that plays one game a sample, and keeps its running tally in the store."""
    from knucklebones_env.text.game import GapGame

    judge = kb.load_judge(**rules)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        game = GapGame(judge, int(state.sample_id) - 1, seed)
        while not game.over:
            reply: str = CutOff()  # this stands if one of Inspect's limits ends the sample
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
    """The model's text, as a `CutOff` or a `Refused` if that is how it ended.

    Some providers, such as `hf`, give no reason for stopping, so the tokens are counted too.
    """
    if not output.choices:
        return CutOff()
    if output.stop_reason == "content_filter":
        return Refused(output.completion)
    cut_off = output.stop_reason in ("max_tokens", "model_length")
    if output.stop_reason == "unknown" and output.usage:
        calls = [event for event in transcript().events if isinstance(event, ModelEvent)]
        limit = calls[-1].config.max_tokens if calls else None
        cut_off = limit is not None and output.usage.output_tokens >= limit
    return CutOff(output.completion) if cut_off else str(output.completion)


def _failed() -> bool:
    """Whether an error ended the sample. Scorers see such a sample under `--score-on-error`."""
    return any(isinstance(event, ErrorEvent) for event in transcript().events)


@metric
def cost_a_move() -> Metric:
    # Inspect reads the annotation of `scores` to decide what to pass.
    def compute(scores: list[SampleScore]) -> dict[str, float | None]:
        return problem_metrics([each.score.as_dict() for each in scores]) if scores else {}

    return compute


@metric
def gap_over_games() -> Metric:
    def compute(scores: list[SampleScore]) -> dict[str, float | None]:
        from knucklebones_env.evaluation.gap import gap_from_regrets
        from knucklebones_env.judges.find import find_estimate, require_judge

        if not (tallies := [each.score.as_dict() for each in scores]):
            return {}
        means = {k: sum(each[k] for each in tallies) / len(tallies) for k in ("exact", "score")}
        rules = kb.Rules.from_options(scores[0].sample_metadata["rules"])
        # The judge that the games had, even if their rules have been solved since.
        judge = (None if means["exact"] == 1 else find_estimate(rules)) or require_judge(rules)
        forfeits = int(sum(each[fault] for each in tallies for fault in FAULTS))
        gap = gap_from_regrets(np.array([each["cost"] / 100 for each in tallies]), judge, forfeits)
        name = "gap" if gap["reference"] == "perfect" else "gap_to_champion"
        interval = {name: gap["points"], "low": gap["low"], "high": gap["high"]}
        return interval | reply_metrics(tallies) | means

    return compute


@scorer(metrics=[cost_a_move()])
def fixed_positions() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if _failed():
            return Score.unscored(reason="scoring_failed")
        graded = grade(_reply(state.output), state.metadata["values"])
        row = None if graded.action is None else str(graded.action + 1)
        fault = graded.fault
        reason = fault and _REASONS.get(fault, fault)
        return Score(value=graded.tally(), answer=row, explanation=fault, reason=reason)

    return score


@scorer(metrics=[gap_over_games()])
def whole_games() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        if _failed():
            return Score.unscored(reason="scoring_failed")
        return Score(value=state.store.get("tally"))

    return score
