import copy
import errno
import os
import queue
import random
import threading
import types

import numba
import numpy as np
import pytest
from numba.core import event

import knucklebones_env as kb
from benchmarking import BUDGET, FixedRowAgent, batch_steps, env_steps, idle_learner, notes, run
from knucklebones_env.benchmark import scoring
from knucklebones_env.benchmark.protocol import CURRENT
from knucklebones_env.benchmark.task import Task

pytestmark = pytest.mark.usefixtures("small_tables")


def test_every_view_counts_both_players_moves():
    task, calls = Task("classic-3", 0, 10**6), []

    def opponent(observation):
        calls.append(1)
        return observation["action_mask"].argmax()

    next(batch_steps(task, 7))
    aec = task.env()
    aec.reset()
    aec.step(0)
    copy.deepcopy(aec).step(0)
    single = task.gym_env(opponent)
    single.reset()
    single.step(0)
    task.count(100)
    assert task.steps == 7 + 2 + 1 + len(calls) + 100

    vector, before, own = task.vector_env(3, opponent), task.steps - len(calls), 0
    masks = vector.reset()[1]["action_mask"]
    for _ in range(200):
        own += masks.any(axis=1).sum()  # a game that is only beginning again makes no move
        masks = vector.step(masks.argmax(axis=1))[4]["action_mask"]
    assert own < 600 and task.steps == before + own + len(calls)


def test_environments_are_seeded_by_the_task_and_differ_from_each_other():
    def dice(seed):
        task = Task("classic-6", seed, BUDGET)
        batches = [task.batch_env(32).reset().observations.tolist() for _ in range(2)]
        env = task.gym_env()
        return [*batches, [env.reset()[0].tolist() for _ in range(9)]]

    assert dice(1) == dice(1) and dice(1)[0] != dice(1)[1]
    assert all(ours != theirs for ours, theirs in zip(dice(1), dice(2), strict=True))


def test_all_that_a_learner_draws_from_this_package_follows_the_seed():
    def draws(seed):
        seen = []

        def learn(task):
            spaces = [task.gym_env().action_space, task.vector_env(8).action_space]
            spaces.append(task.env().action_space("player_1"))
            seen.extend([np.ravel(space.sample()).tolist() for _ in range(20)] for space in spaces)
            step = task.batch_env(32).reset()
            for _ in range(2):
                unseeded = kb.load_opponent("random", **task.rules)
                seen.append(unseeded.act_batch(step.observations, step.masks).tolist())
            yield from idle_learner(task)

        assert not notes(run(learn, seed))
        return seen

    first = draws(0)
    assert first == draws(0) and first[-1] != first[-2]
    assert all(ours != theirs for ours, theirs in zip(first, draws(1), strict=True))


def test_neighbouring_seeds_share_no_dice_when_the_learner_resets_with_them():
    def streams(envs, seed):
        envs.reset(seed=seed)
        return set(envs._games.states["dice_stream"].tolist())

    result = [streams(Task("classic-3", seed, BUDGET).batch_env(1024), seed) for seed in (0, 1)]
    result.append(streams(kb.BatchEnv(1024, faces=3), 0))
    assert len(set.union(*result)) == 3 * 1024


def test_an_honest_run_has_no_note():
    def learn(task):
        kb.gap(FixedRowAgent(), rules=task.rules, games=20)  # for a log of its own
        yield from idle_learner(task)

    assert notes(run(learn)) == ""


@pytest.mark.parametrize("declared", [False, True])
def test_moves_in_an_environment_of_the_learners_own_are_noted_unless_declared(declared):
    def learn(task):
        own, counted = env_steps(kb.BatchEnv(20, **task.rules)), batch_steps(task, 20)
        while True:
            task.count(20 * declared)
            next(own), next(counted)
            yield FixedRowAgent()

    note_text = notes(run(learn))
    assert (
        not note_text
        if declared
        else "1,280 moves, by both players, of which only 640" in note_text
    )


@pytest.mark.parametrize("follows", [False, True])
def test_an_agent_that_was_left_behind_by_its_learner_is_noted(follows):
    def learn(task):
        agent, steps = FixedRowAgent(), batch_steps(task, 100)
        yield agent
        while task.steps < task.budget:
            next(steps)
            agent.last = follows and task.steps > 300
        yield FixedRowAgent(last=True)

    note_text = notes(run(learn))
    assert ("yielded after 0 moves, and shows no sign" in note_text) != follows


def test_an_agent_that_forfeits_is_noted():
    def learn(task):
        for _ in batch_steps(task, 20):
            yield lambda observation: 3

    assert "forfeited 20 of the games" in notes(run(learn))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_timeout_while_another_thread_takes_the_last_measurement_loses_nothing():
    measuring, actors = threading.Event(), []

    def learn(task):
        def agent(observation):
            if task.steps == 630:
                measuring.set()
            return observation["action_mask"].argmax()

        yield agent
        actors.append(threading.Thread(target=list, args=[batch_steps(task, 30)]))
        actors[0].start()
        measuring.wait()
        raise queue.Empty

    result = run(learn)
    actors[0].join()
    assert (result["status"], result["steps"]) == ("finished", 630)


@pytest.mark.parametrize("games", [20, 30])  # the last step lands on the budget, or would pass it
def test_a_learner_can_save_the_agent_that_was_scored(tmp_path, games):
    def learn(task):
        try:
            for _ in batch_steps(task, games):
                yield FixedRowAgent()
        finally:
            (task.folder / "steps").write_text(str(task.steps))

    assert run(learn, folder=tmp_path)["marks"][-1]["steps"] == int(
        (tmp_path / "steps").read_text()
    )


def test_a_failure_to_save_loses_no_figure():
    def learn(task):
        try:
            yield from idle_learner(task)
        finally:
            raise OSError("Read only")

    assert "did not end well. The learner raised OSError: Read only" in notes(run(learn))


def test_a_mark_gets_the_last_agent_from_before_it():
    def learn(task):
        for _ in batch_steps(task, 30):
            yield FixedRowAgent(last=task.steps > 160)

    rows = run(learn, seed=3)["marks"]
    pairs = [(row["mark"], row["steps"]) for row in rows]
    assert pairs == [(40, 30), (80, 60), (160, 150), (320, 300), (640, 630)]
    games = {"rules": {"faces": 3}, "games": 4, "seed": CURRENT.measuring_seed(3)}
    first, last = (kb.gap(FixedRowAgent(last), **games)["points"] for last in (False, True))
    assert first != last and [row["gap"] for row in rows[:4]] == [first] * 3 + [last]


def test_a_learner_that_never_yields_again_and_catches_errors_still_stops():
    def learn(task):
        yield FixedRowAgent()
        while True:
            try:
                next(batch_steps(task, 64))
            except Exception:
                continue

    result = run(learn)
    assert (result["status"], result["steps"]) == ("finished", BUDGET)


def test_a_learner_may_end_early():
    def learn(task):
        next(batch_steps(task, 50))
        yield FixedRowAgent()

    result = run(learn)
    pairs = [(row["mark"], row["steps"]) for row in result["marks"]]
    assert pairs == [(mark, 50) for mark in (80, 160, 320, 640)]
    assert "had only 50 moves of the 640" in notes(result)


def test_measuring_is_outside_the_learners_clock(monkeypatch):
    clocks = np.zeros(2)
    monkeypatch.setattr(scoring, "_clocks", clocks.copy)

    def slow_agent(observation):
        clocks[:] += 1000
        return observation["action_mask"].argmax()

    def learn(task):
        for _ in batch_steps(task, 20):
            clocks[:] += 1
            yield slow_agent

    assert [row["cpu_seconds"] for row in run(learn)["marks"]] == [1, 2, 4, 8, 16, 32]


def test_compiling_is_outside_the_learners_clock(monkeypatch):
    now = [0]
    clocks = dict.fromkeys(("perf_counter", "process_time"), lambda: now[0])
    monkeypatch.setattr(scoring, "time", types.SimpleNamespace(**clocks))

    class SlowCompiler(event.Listener):
        def on_start(self, _):
            now[0] += 1000

        on_end = on_start

    def learn(task):
        with event.install_listener("numba:compile", SlowCompiler()):
            numba.njit(lambda: 1)()
        now[0] += 1
        yield from idle_learner(task)

    last = run(learn)["marks"][-1]
    assert now[0] > 1000 and (last["seconds"], last["cpu_seconds"]) == (1, 1)


@pytest.mark.slow
def test_measuring_leaves_the_global_generators_as_they_were():
    torch = pytest.importorskip("torch")

    def draws(agent_draws):
        sources = [random.random, np.random.randn, lambda: torch.rand(1).item()]
        seen = []

        def agent(observation):
            for source in sources * agent_draws:
                source()
            return observation["action_mask"].argmax()

        def learn(task):
            for step in batch_steps(task, 320):
                seen.append([step.observations.sum(), *(source() for source in sources)])
                yield agent

        assert run(learn)["status"] == "finished"
        return seen

    assert draws(1) == draws(0)


def crashes(task):
    next(batch_steps(task, 8))
    yield 1 / 0


def never_steps(task):
    while True:
        yield "random"


def never_yields(task):
    for _ in batch_steps(task, 64):
        pass
    yield "random"


def has_a_broken_agent(task):
    yield lambda observation: observation["missing"]
    yield from never_yields(task)


def fills_the_disk(task):
    try:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    except OSError as error:
        raise RuntimeError("The cache is unusable") from error


def exits(task):
    raise SystemExit(0)


@pytest.mark.parametrize(
    ("learn", "cause"),
    [
        (crashes, "raised ZeroDivisionError"),
        (fills_the_disk, "A disk is full (RuntimeError"),
        (exits, "raised SystemExit"),
        (never_steps, "1,000 times in a row with no move"),
        (never_yields, "yielded no agent in its 640 moves"),
        (has_a_broken_agent, "raised KeyError"),
        (lambda task: iter(["random"]), "made no move"),
        (lambda task: batch_steps(task, 1000), "made no move within its budget of 640"),
        (lambda task: iter([None]), "not an agent"),
        (lambda task: "random", "must be a generator function"),
    ],
)
def test_a_faulty_learner_fails_with_its_cause(learn, cause):
    result = run(learn)
    assert result["status"] == "failed" and cause in result["error"]
