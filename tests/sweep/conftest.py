"""A sweep small enough to train in a moment."""

import pytest

TINY = """\
total_steps: 2048
checkpoint_every: 1024
ppo: {n_envs: 64, n_steps: 8, batch_size: 256}
policy: {kind: mlp, hidden: [8]}
evaluation: {games: 20, against: [random]}
"""


@pytest.fixture
def sweep_file(tmp_path):
    """Writes a sweep file whose first line names a tiny config beside it."""

    def write(text):
        (tmp_path / "tiny.yaml").write_text(TINY)
        file = tmp_path / "sweep.yaml"
        file.write_text(f"config: tiny.yaml\n{text}", encoding="utf-8")
        return file

    return write
