"""Fixtures that many tests share. No test sees the user's own solved tables."""

import gc
import os
import signal
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

# Test files run side by side, and torch's threads would spend their time waiting for each other.
os.environ["OMP_NUM_THREADS"] = "1"

# With torch, JAX and Numba loaded, a full collection walks millions of objects.
gc.set_threshold(100_000, 20, 100)

# A shell's background job ignores Ctrl-C, and so would the commands that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """The per-user folder, empty but for the small tables that tests solve."""
    folder = tmp_path_factory.mktemp("home")
    os.environ["KNUCKLEBONES_HOME"] = str(folder)
    run = folder.parent.parent if "PYTEST_XDIST_WORKER" in os.environ else folder.parent
    os.environ["SHARED_TABLES"] = str(run / "tables")
    return folder


@pytest.fixture(scope="session")
def small_tables(home):
    """The solved tables for 2 and 3 faces, by faces."""
    from support import solve_once

    return {faces: solve_once(faces=faces) for faces in (2, 3)}


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: `cli("analyze", position, "--die", 5)`."""
    from knucklebones_env.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run
