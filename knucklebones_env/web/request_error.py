"""Bad input whose HTTP status is not 400, which any other `InputError` gets."""

from __future__ import annotations

from ..errors import InputError


class RequestError(InputError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
