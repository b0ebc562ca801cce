"""Requests here go to the app in this process. Only their headers name other hosts."""

import asyncio

import httpx
import pytest
from starlette.responses import PlainTextResponse

from knucklebones_env.web.guard import Guard


def get(headers, **options):
    async def request():
        transport = httpx.ASGITransport(Guard(PlainTextResponse("the page"), **options))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://localhost:8000/", headers=headers)

    return asyncio.run(request())


@pytest.mark.parametrize(
    ("host", "options", "status"),
    [
        ("localhost:8000", {}, 200),
        ("127.0.0.1:9000", {}, 200),
        ("[::1]:8000", {}, 200),
        ("", {}, 403),
        ("other.example", {}, 403),
        ("localhost.other.example", {}, 403),
        ("localhost:8000@other.example", {}, 403),
        ("192.0.2.7:8000", {}, 403),
        ("192.0.2.7:8000", {"shared": True}, 200),
        ("other.example", {"shared": True}, 403),
        ("Desk.example:8000", {"allowed_hosts": ["desk.example"]}, 200),
    ],
)
def test_host(host, options, status):
    assert get({"host": host}, **options).status_code == status


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:8001", "null"])
def test_another_origin_is_refused_by_name(origin):
    response = get({"origin": origin})
    assert (response.status_code, origin in response.json()["error"]) == (403, True)


def test_the_pages_own_origin_is_served_and_may_load_nothing_from_outside():
    response = get({"origin": "http://localhost:8000"})
    assert response.text == "the page"
    assert response.headers["content-security-policy"].startswith("default-src 'self';")


def test_the_server_stands_behind_the_guard(client):
    assert client.get("/").status_code == 200
    assert client.get("/", headers={"host": "other.example"}).status_code == 403
    assert client.post("api/games", json={}, headers={"origin": "null"}).status_code == 403
