"""A brief protocol, and parts for the learners that the tests run under it."""

from dataclasses import replace

from knucklebones_env.benchmark.harness import Harness
from knucklebones_env.benchmark.notes import notes_on_run
from knucklebones_env.benchmark.protocol import CURRENT

BUDGET = 640  # with marks at 20, 40, 80, 160 and 320
BRIEF = replace(CURRENT, mark_games=4, final_games=20)


def run(learn, seed=0, track="model-free", folder=None):
    return Harness("classic-3", seed, BUDGET, track, folder=folder, protocol=BRIEF).run(learn)


def notes(found):
    """All that a reader is told about a run, which must have finished."""
    assert found["status"] == "finished", found["error"]
    return " ".join(notes_on_run(found, BUDGET))


def stepping(envs):
    now = envs.reset()
    while True:
        now = envs.step(now.masks.argmax(axis=1))
        yield now


def moving(task, games):
    return stepping(task.batch_env(games))


class Rows:
    """Takes the first legal row, or else the last."""

    def __init__(self, last=False):
        self.last = last

    def act_batch(self, observations, masks):
        return 2 - masks[:, ::-1].argmax(axis=1) if self.last else masks.argmax(axis=1)


def plain(task):
    for _ in moving(task, 20):
        yield Rows()
