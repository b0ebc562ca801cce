import pytest

import knucklebones_training as training

SHORT = [
    *("total_steps=4096", "checkpoint_every=1024", "threads=1", "policy.hidden=16"),
    *("evaluation.every=2048", "evaluation.games=20", "evaluation.gap_games=4"),
]
TINY = [
    *(*SHORT, "ppo.n_envs=64", "ppo.n_steps=8", "ppo.batch_size=128", "opponents.snapshots=1"),
    *("opponents.snapshot_every=512", "opponents.max_snapshots=2", "opponents.sampling=hardest"),
]


@pytest.fixture(scope="session")
def tiny():
    """Overrides for a PPO run of a second or so that still uses every part of training."""
    return TINY


@pytest.fixture(scope="session")
def tiny_for():
    """The same for a shipped config of PPO or of TD."""
    return lambda name: [*SHORT, "value.n_envs=128", "value.updates=4"] if name == "td" else TINY


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    return training.train("quick", tmp_path_factory.mktemp("runs") / "tiny é", TINY)
