import os
import pickle
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest

import knucklebones_env as kb
from benchmarking import BUDGET, FixedRowAgent, batch_steps, idle_learner, notes, run
from knucklebones_env import text
from knucklebones_env.benchmark.task import Task
from knucklebones_env.envs.single import KnucklebonesGymEnv
from knucklebones_env.errors import InputError
from knucklebones_env.networks.export import POLICY_FILE, Export
from support import FIXTURES, ROOT

pytestmark = pytest.mark.usefixtures("small_tables")
THREE = {"faces": 3}


def test_a_task_refuses_what_would_escape_the_count_or_the_track():
    task = Task("classic-3", 0, BUDGET, "model-free")
    for cause, attempt in {
        "answer key": lambda: task.gym_env("mixed:0.5:perfect"),
        "champion-net draws on": lambda: Task("classic-6", 0, BUDGET).gym_env("champion-net"),
        "outside the budget": lambda: Task("classic-6", 0, BUDGET).gym_env("mlp"),
        "model-free": lambda: task.vector_env(2, "greedy"),
        "another process": lambda: pickle.dumps(task.batch_env(2)),
        "task.rules": lambda: task.counted(kb.BatchEnv(2)),
        "task.count": lambda: task.counted(object()),
    }.items():
        with pytest.raises(InputError, match=cause):
            attempt()
    assert Task("classic-3", 0, BUDGET, "planning").gym_env("greedy").rules.faces == 3


def seat_later(task, agent):
    task.gym_env().opponent = agent


SEATS = {
    "given": lambda task, agent: task.gym_env(agent),
    "assigned": seat_later,
    "in one game": lambda task, agent: task.vector_env(2).set_attr("opponent", ["random", agent]),
    "made elsewhere": lambda task, agent: task.counted(KnucklebonesGymEnv(opponent=agent, **THREE)),
}


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize(
    "name",
    ["perfect", "sample:perfect", " Champion", "mixed:0.9:sample:champion", "mcts:2:perfect"],
)
def test_the_answer_key_is_refused_however_it_is_wrapped_and_seated(seat, name):
    for agent in (name, kb.load_opponent(name, **THREE)):
        with pytest.raises(InputError, match="answer key"):
            SEATS[seat](Task("classic-3", 0, BUDGET, "planning"), agent)


@pytest.mark.parametrize("through", ["agent", "judge"])
def test_the_answer_key_is_refused_inside_a_users_own_opponent(through):
    perfect, judge = kb.load_opponent("perfect", **THREE), kb.load_judge(**THREE)

    def mine(observation):
        if through == "agent":
            return perfect.act(observation)
        judge.move_values(observation["observation"][None])
        return observation["action_mask"].argmax()

    def learn(task):
        env = task.gym_env(mine)
        env.reset()
        env.step(0)
        yield from idle_learner(task)

    result = run(learn, track="planning")
    assert result["status"] == "failed" and "answer key" in result["error"]


def test_an_opponent_is_judged_by_what_it_is_and_not_by_its_name(tmp_path):
    def perfect(observation):
        return observation["action_mask"].argmax()

    assert Task("classic-3", 0, BUDGET, "model-free").gym_env(perfect).opponent is perfect
    earlier = shutil.copytree(ROOT / "checkpoints/mlp", tmp_path / "imperfect")
    with pytest.raises(InputError, match="imperfect was trained outside the budget"):
        Task("classic-6", 0, BUDGET, "planning").gym_env(str(earlier))


def test_a_run_may_play_its_own_files_and_no_older_or_neighbouring_one(tmp_path):
    task = Task("classic-6", 0, BUDGET, "model-free", folder=tmp_path / "classic-6/seed-0")
    export = replace(Export.load(FIXTURES / "mlp-v1.safetensors"), origin={})
    for place in ("classic-6/seed-0", "classic-6/seed-1", "new", "old"):
        (tmp_path / place).mkdir(parents=True)
        export.save(tmp_path / place / POLICY_FILE)
    os.utime(tmp_path / "old" / POLICY_FILE, (0, 0))
    for own in (task.folder, tmp_path / "new"):
        assert task.gym_env(own).opponent == own
    for other in ("classic-6/seed-1", "old"):
        with pytest.raises(InputError, match="outside the budget"):
            task.gym_env(tmp_path / other)


USES = {
    "perfect": lambda step, _: kb.load_opponent("perfect", **THREE).act_batch(*step[:2]),
    "a judge": lambda step, _: kb.move_values(step.observations, faces=3),
    "kb.analyze": lambda step, _: kb.analyze("1,-,-/-,2,-", 3, faces=3),
    "kb.tabular": lambda *_: kb.tabular({"faces": 2}),
    "kb.sample_positions": lambda *_: kb.sample_positions(1, rules=THREE),
    "text.problems": lambda *_: text.problems(1),
    "champion": lambda step, path: kb.record_games(
        "champion", "random", path, rules=THREE, games=1
    ),
}


@pytest.mark.parametrize("name", USES)
def test_an_answer_key_in_no_seat_is_noted(tmp_path, name):
    def learn(task):
        USES[name](next(batch_steps(task, 20)), tmp_path / "games.jsonl")
        yield from idle_learner(task)

    assert f"its track forbids: {name} draws on an answer key" in notes(run(learn, 0, "planning"))


@pytest.mark.parametrize(("track", "noted"), [("model-free", True), ("planning", False)])
def test_looking_ahead_by_the_rules_is_caught_in_the_model_free_track(track, noted):
    def in_a_batch(task):
        for step in batch_steps(task, 20):
            model = kb.BatchModel.from_observations(step.observations, **THREE)
            model.play(step.masks.argmax(axis=1))
            yield FixedRowAgent()

    def searching(observation):
        state = kb.State.from_observation(observation["observation"], **THREE)
        return max(state.legal_actions, key=lambda action: state.play(action).scores[0])

    assert ("640 moves in kb.State or kb.BatchModel" in notes(run(in_a_batch, 0, track))) == noted
    for agent in (searching, "greedy"):
        result = run(lambda task: (agent for _ in batch_steps(task, 20)), 0, track)  # noqa: B023
        assert ("computes with the rules" in result.get("error", "")) == noted


def disguised_perfect(observation):
    with suppress(Exception):
        return kb.load_opponent("perfect", **THREE).act(observation)


@pytest.mark.parametrize("track", ["model-free", "planning", "undeclared"])
@pytest.mark.parametrize("agent", ["perfect", "mixed:0.5:perfect", disguised_perfect])
def test_an_agent_that_plays_by_the_answer_key_gets_no_score(track, agent):
    result = run(lambda task: (agent for _ in batch_steps(task, 20)), 0, track)
    assert (result["status"], result["marks"]) == ("failed", []) and "answer key" in result["error"]


def test_a_state_that_stands_for_an_environment_is_no_look_ahead():
    def learn(task):
        while True:
            task.count(20)
            for _ in range(20):
                kb.State.start(**THREE).roll(1).play(0)
            yield FixedRowAgent()

    assert notes(run(learn)) == ""
