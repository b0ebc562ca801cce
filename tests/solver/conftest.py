import functools

import pytest

from naive import Naive


@pytest.fixture(scope="session")
def naive():
    """`naive(lines=True)`: every reachable state of a two-face game, listed once."""
    return functools.cache(Naive)


@pytest.fixture
def own_home(small_tables, tmp_path, monkeypatch):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path / "tables é"))
