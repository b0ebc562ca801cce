"""Keeps other sites' pages away from the server, and other sites' content out of its page."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import brief

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",  # or an upgrade would leave old scripts talking to a new server
}


def json_response(content: object, status: int = 200) -> Response:
    # Escaped to ASCII, since text from a request may hold half a surrogate pair.
    return Response(json.dumps(content, separators=(",", ":")), status, None, "application/json")


class Guard:
    """ASGI middleware against DNS rebinding and cross-site requests, which get a 403.

    `Host` must be localhost, a loopback address or one of `allowed_hosts`. With `shared`, any IP
    address passes too: another site can point a name of its own at this machine, but not an
    address. `Origin`, if it is sent, must match `Host`. Every response gets the headers in
    `_HEADERS`.
    """

    def __init__(
        self, app: ASGIApp, allowed_hosts: Collection[str] = (), shared: bool = False
    ) -> None:
        self._app, self._shared = app, shared
        self._allowed_hosts = {"localhost", *(name.lower() for name in allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = self._why_forbidden(Headers(scope=scope)) if scope["type"] == "http" else None
        app = json_response({"error": reason}, 403) if reason else self._app
        await app(scope, receive, send_with_headers)

    def _why_forbidden(self, headers: Headers) -> str | None:
        host, origin = ",".join(headers.getlist("host")).lower(), headers.get("origin")
        parts = _HOST.fullmatch(host)
        if not parts or not self._is_allowed(parts[1] or parts[2]):
            return (
                f"This server does not answer for the Host {brief(host)}. Use the address that it "
                "printed, or start it with --allow-host NAME."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return f"The Origin {brief(origin)} is another site. Use this server's own page."
        return None

    def _is_allowed(self, name: str) -> bool:
        if name in self._allowed_hosts:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or self._shared
        except ValueError:
            return False
