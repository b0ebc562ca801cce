from contextlib import nullcontext

import pytest

from knucklebones_env.benchmark import scoring


@pytest.fixture(autouse=True)
def no_search_for_generators(monkeypatch):
    """It visits every object in the process at every mark. One test puts it back."""
    monkeypatch.setattr(scoring, "streams_kept", nullcontext)
