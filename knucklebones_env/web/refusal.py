"""A request that is turned down with a status other than 400."""

from __future__ import annotations

from ..errors import InputError


class Refusal(InputError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
