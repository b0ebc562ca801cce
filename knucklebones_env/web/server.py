"""Listens on a port, and runs the app there under uvicorn."""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
from collections.abc import Sequence

import uvicorn

from ..errors import InputError, brief
from ..game.options import Rules
from .api import Api
from .app import create_app
from .roster import Roster


class Server:
    """The browser game's server, at `url`.

    It loads its agents and binds its port when it is made, so bad input is reported before `run`.
    `shared` is whether it listens beyond loopback, where other machines can reach it.
    """

    def __init__(
        self,
        host: str,
        port: int,
        *,
        agents: Sequence[str],
        rules: Rules,
        allowed_hosts: Sequence[str],
    ) -> None:
        roster = Roster(agents, rules)
        api, self.warning = Api(roster), roster.warning
        self._socket = _listen(host, port)
        api.warm_up()
        bound, port = self._socket.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        self.shared = not address.is_loopback
        shown = "localhost" if address.is_unspecified else f"[{bound}]" if ":" in bound else bound
        self.url = f"http://{shown}:{port}/"
        app = create_app(
            api, allowed_hosts=[*allowed_hosts, *[host] * self.shared], shared=self.shared
        )
        config = uvicorn.Config(
            app,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    listener = None
    try:
        candidates = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)
        family, kind, protocol, _, address = candidates[0]
        # asyncio turns off Nagle's delay, 40 ms a reply, only on sockets that name their protocol.
        listener = socket.socket(family, kind, protocol or socket.IPPROTO_TCP)
        if os.name == "posix":  # on Windows this would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except (OSError, UnicodeError) as error:
        if listener is not None:
            listener.close()
        port_at_fault = getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES)
        fix = (
            "Choose another --port, or --port 0 for any free one"
            if port_at_fault
            else "Give --host an address of this machine"
        )
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot listen on {brief(host)}, port {port}: {cause}. {fix}.") from None
    return listener
