"""The protocol with few evaluation games, and parts for the learners that tests run under it."""

from dataclasses import replace

from knucklebones_env.benchmark.harness import Harness
from knucklebones_env.benchmark.notes import notes_on_run
from knucklebones_env.benchmark.protocol import CURRENT

BUDGET = 640  # with marks at 20, 40, 80, 160 and 320
FEW_GAMES = replace(CURRENT, mark_games=4, final_games=20)


def run(learn, seed=0, track="model-free", folder=None):
    return Harness("classic-3", seed, BUDGET, track, folder=folder, protocol=FEW_GAMES).run(learn)


def notes(result):
    """All that a reader is told about a run, which must have finished."""
    assert result["status"] == "finished", result["error"]
    return " ".join(notes_on_run(result, BUDGET))


def env_steps(envs):
    """Steps a `BatchEnv` for ever, by the first legal action."""
    step = envs.reset()
    while True:
        step = envs.step(step.masks.argmax(axis=1))
        yield step


def batch_steps(task, games):
    """Each step makes `games` counted moves."""
    return env_steps(task.batch_env(games))


class FixedRowAgent:
    """Takes the first legal row, or else the last."""

    def __init__(self, last=False):
        self.last = last

    def act_batch(self, observations, masks):
        return 2 - masks[:, ::-1].argmax(axis=1) if self.last else masks.argmax(axis=1)


def idle_learner(task):
    """Spends its budget, and learns nothing."""
    for _ in batch_steps(task, 20):
        yield FixedRowAgent()
