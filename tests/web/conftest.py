"""A real server on a free loopback port, shared by all the tests."""

import threading

import httpx
import pytest

from knucklebones_env.game.options import Rules
from knucklebones_env.web.server import Server


@pytest.fixture(scope="session")
def url(small_tables):
    server = Server("127.0.0.1", 0, agents=[], rules=Rules(), allowed_hosts=[])
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server.url
    server.stop()
    thread.join()


@pytest.fixture(scope="session")
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as opened:
        yield opened
