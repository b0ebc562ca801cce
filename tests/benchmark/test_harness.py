import copy
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.benchmark import logger, scoring
from knucklebones_env.benchmark.harness import Harness
from knucklebones_env.benchmark.protocol import CURRENT
from knucklebones_env.benchmark.task import Task
from knucklebones_env.errors import InputError

pytestmark = pytest.mark.usefixtures("small_tables", "few_games")
BUDGET = 640  # with marks at 20, 40, 80, 160 and 320
BRIEF = replace(CURRENT, mark_games=4, final_games=20)


@pytest.fixture
def few_games(monkeypatch):
    monkeypatch.setattr(logger, "CURRENT", BRIEF)


def run(learn, seed=0):
    return Harness("classic-3", seed, BUDGET, "model-free", protocol=BRIEF).run(learn)


def moving(task, games):
    envs = task.batch_env(games)
    now = envs.reset()
    while True:
        now = envs.step(now.masks.argmax(axis=1))
        yield now


def test_every_view_counts_both_players_moves():
    task, asked = Task("classic-3", 0, 10**6), []

    def opponent(observation):
        asked.append(1)
        return observation["action_mask"].argmax()

    next(moving(task, 7))
    aec = task.env()
    aec.reset()
    aec.step(0)
    copy.deepcopy(aec).step(0)
    single = task.gym_env(opponent)
    single.reset()
    single.step(0)
    task.count(100)
    assert task.steps == 7 + 2 + 1 + len(asked) + 100

    vector, before, own = task.vector_env(3, opponent), task.steps - len(asked), 0
    masks = vector.reset()[1]["action_mask"]
    for _ in range(200):
        own += masks.any(axis=1).sum()  # a game that is only beginning again makes no move
        masks = vector.step(masks.argmax(axis=1))[4]["action_mask"]
    assert own < 600 and task.steps == before + own + len(asked)


def test_environments_are_seeded_by_the_task_and_differ_from_each_other():
    def dice(seed):
        task = Task("classic-6", seed, BUDGET)
        batches = [task.batch_env(32).reset().observations.tolist() for _ in range(2)]
        env = task.gym_env()
        return [*batches, [env.reset()[0].tolist() for _ in range(9)]]

    assert dice(1) == dice(1) and dice(1)[0] != dice(1)[1]
    assert all(ours != theirs for ours, theirs in zip(dice(1), dice(2), strict=True))


def test_a_task_refuses_what_would_escape_the_count_or_the_track():
    task = Task("classic-3", 0, BUDGET, "model-free")
    for cause, attempt in {
        "answer key": lambda: task.gym_env("mixed:0.5:perfect"),
        "outside the budget": lambda: Task("classic-6", 0, BUDGET).gym_env("champion-net"),
        "model-free": lambda: task.vector_env(2, "greedy"),
        "another process": lambda: pickle.dumps(task.batch_env(2)),
        "task.rules": lambda: task.counted(kb.BatchEnv(2)),
        "task.count": lambda: task.counted(object()),
    }.items():
        with pytest.raises(InputError, match=cause):
            attempt()
    assert Task("classic-3", 0, BUDGET, "planning").gym_env("greedy").rules.faces == 3


def test_a_mark_gets_the_last_agent_from_before_it():
    def learn(task):
        for _ in moving(task, 30):
            yield "perfect" if task.steps > 160 else "greedy"

    rows = run(learn, seed=3)["marks"]
    pairs = [(row["mark"], row["steps"]) for row in rows]
    assert pairs == [(40, 30), (80, 60), (160, 150), (320, 300), (640, 630)]
    greedy = kb.gap("greedy", rules={"faces": 3}, games=4, seed=CURRENT.measuring_seed(3))
    assert [row["gap"] for row in rows] == pytest.approx([greedy["points"]] * 3 + [0, 0], abs=1e-4)


def test_a_learner_that_never_yields_again_and_catches_errors_still_stops():
    def learn(task):
        yield "greedy"
        while True:
            try:
                next(moving(task, 64))
            except Exception:
                continue

    found = run(learn)
    assert (found["status"], found["steps"]) == ("finished", BUDGET)


def test_a_learner_may_end_early():
    def learn(task):
        next(moving(task, 50))
        yield "perfect"

    rows = run(learn)["marks"]
    assert [(row["mark"], row["steps"]) for row in rows] == [(m, 50) for m in (80, 160, 320, 640)]


def test_measuring_is_outside_the_learners_clock(monkeypatch):
    clocks = np.zeros(2)
    monkeypatch.setattr(scoring, "_clocks", clocks.copy)

    def slow_agent(observation):
        clocks[:] += 1000
        return observation["action_mask"].argmax()

    def learn(task):
        for _ in moving(task, 20):
            clocks[:] += 1
            yield slow_agent

    assert [row["cpu_seconds"] for row in run(learn)["marks"]] == [1, 2, 4, 8, 16, 32]


def test_measuring_leaves_every_generator_of_the_learners_as_it_was():
    torch = pytest.importorskip("torch")

    def draws(agent_draws):
        own, theirs = np.random.default_rng(0), torch.Generator().manual_seed(0)
        sources = [own.random, random.random, random.Random(0).random, np.random.randn]
        sources += [lambda: torch.rand(1).item(), lambda: torch.rand(1, generator=theirs).item()]
        seen = []

        def agent(observation):
            for source in sources * agent_draws:
                source()
            return observation["action_mask"].argmax()

        def learn(task):
            for now in moving(task, 160):
                seen.append([now.observations.sum(), *(source() for source in sources)])
                yield agent

        assert run(learn)["status"] == "finished"
        return seen

    assert draws(1) == draws(0)


def crashes(task):
    next(moving(task, 8))
    yield 1 / 0


def never_steps(task):
    while True:
        yield "random"


def never_yields(task):
    for _ in moving(task, 64):
        pass
    yield "random"


def has_a_broken_agent(task):
    yield lambda observation: observation["missing"]
    yield from never_yields(task)


def exits(task):
    raise SystemExit(0)


@pytest.mark.parametrize(
    ("learn", "cause"),
    [
        (crashes, "raised ZeroDivisionError"),
        (exits, "raised SystemExit"),
        (never_steps, "1,000 times in a row with no move"),
        (never_yields, "yielded no agent in its 640 moves"),
        (has_a_broken_agent, "raised KeyError"),
        (lambda task: iter(["random"]), "made no move"),
        (lambda task: moving(task, 1000), "made no move within its budget of 640"),
        (lambda task: iter([None]), "not an agent"),
        (lambda task: "random", "must be a generator function"),
    ],
)
def test_a_faulty_learner_fails_with_its_cause(learn, cause):
    found = run(learn)
    assert found["status"] == "failed" and cause in found["error"]


def test_a_logger_writes_what_the_harness_would(tmp_path):
    with kb.RunLogger(tmp_path / "mine", "classic-3", 2, budget=BUDGET) as logger:
        gaps = [logger.log("greedy", steps) for steps in range(20, BUDGET + 1, 20)]
        assert logger.done and kb.BatchEnv(1, **logger.rules).rules.faces == 3
    stored = logger._folder.run("classic-3", 2)
    driven = run(lambda task: ("greedy" for _ in moving(task, 20)), seed=2)
    assert stored["status"] == "finished"
    for rows in (stored["marks"], driven["marks"]):
        assert [row["gap"] for row in rows] == [gap for gap in gaps if gap is not None]
    with pytest.raises(InputError, match="finished run"):
        kb.RunLogger(tmp_path / "mine", "classic-3", 2, budget=BUDGET)
    with pytest.raises(InputError, match="budget is 640, not 64"):
        kb.RunLogger(tmp_path / "mine", "classic-3", 3, budget=64)


def test_a_logged_run_that_crashes_is_not_taken_for_finished(tmp_path):
    logger = kb.RunLogger(tmp_path, "classic-3", budget=BUDGET)
    with pytest.raises(ZeroDivisionError), logger:
        logger.log("greedy", 100)
        logger.log(1 / 0, 200)
    assert logger._folder.run("classic-3", 0)["status"] == "failed"


def test_a_configs_moves_are_those_that_its_games_make():
    pytest.importorskip("sb3_contrib")
    from knucklebones_training.benchmark import config_learner, task_config

    small = ["ppo.n_envs=16", "ppo.n_steps=4", "ppo.batch_size=64", "policy.hidden=[8]"]
    config = task_config("lines", small, "classic-3", kb.Rules(faces=3), BUDGET)
    assert (config.rules.build(), config.total_steps) == (kb.Rules(faces=3), BUDGET)
    task, made = Task("classic-3", 4, BUDGET), []
    agents = config_learner(config.model_dump_json())(task)
    next(agents)
    learner = agents.gi_frame.f_locals["learner"]
    learner.games.meter, before = made.append, learner.moves
    for _ in range(3):
        next(agents)
    assert learner.config.seed == 4 and task.steps == before + sum(made) >= 3 * 64
