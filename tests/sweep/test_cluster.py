"""What keeps Ray on this machine still fits the Ray that is installed. No Ray is started here."""

import inspect
import os
import tomllib

import pytest

from support import ROOT

ray = pytest.importorskip("ray")
cluster = pytest.importorskip("knucklebones_training.sweep.cluster")


def test_the_extra_allows_only_releases_that_were_checked():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    major, minor = cluster.CHECKED_RELEASES[-1].split(".")
    bounds = f"ray[tune]>={cluster.CHECKED_RELEASES[0]},<{major}.{int(minor) + 1}"
    assert bounds in project["optional-dependencies"]["ray"]


def test_another_release_is_refused(monkeypatch):
    monkeypatch.setattr(ray, "__version__", "3.0.0")
    with pytest.raises(ValueError, match="pip install"), cluster.loopback_only():
        pass


def test_a_node_starts_its_api_server_through_the_name_that_is_replaced():
    from ray._private import node, services

    assert "ray._private.services.start_api_server(" in inspect.getsource(node.Node)
    real, environment = services.start_api_server, dict(os.environ)
    with cluster.loopback_only():
        assert services.start_api_server is not real
        assert services.start_api_server() == ("", None)
    assert services.start_api_server is real and dict(os.environ) == environment
