"""The games in progress. Each has its own dice, agents and lock, so no tab can disturb another."""

from __future__ import annotations

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from ..errors import brief
from ..play.live import LiveGame
from . import limits
from .request_error import RequestError


@dataclass(frozen=True)
class Session:
    game: LiveGame
    agents: tuple[str | None, ...]  # [seat]: the name in the roster, or None for a person
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    lock: threading.Lock = field(default_factory=threading.Lock)


class Sessions:
    """A thread-safe store of games by id, which evicts the least recently used."""

    def __init__(self) -> None:
        self._stored: OrderedDict[str, Session] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, session: Session) -> None:
        with self._lock:
            self._stored[session.id] = session
            while len(self._stored) > limits.STORED_GAMES:
                self._stored.popitem(last=False)

    def get(self, session_id: str) -> Session:
        with self._lock:
            if session_id not in self._stored:
                raise RequestError(
                    404,
                    f"There is no game {brief(session_id)}. The server keeps the last "
                    f"{limits.STORED_GAMES} until it stops. Open the game again from its record.",
                )
            self._stored.move_to_end(session_id)
            return self._stored[session_id]
