"""The routes, and how a request's body becomes a call and an error becomes a status."""

from __future__ import annotations

import json
import mimetypes
from collections.abc import Callable, Collection
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ..errors import InputError, brief
from . import editor, limits
from .api import Api
from .fields import Json
from .guard import Guard, json_response
from .refusal import Refusal

_STATIC = Path(__file__).with_name("static")


def create_app(api: Api, *, names: Collection[str] = (), shared: bool = False) -> ASGIApp:
    """`names` and `shared` widen the Host check, as `Guard` describes."""
    # Some Windows machines register .js as plain text, which browsers will not run as a module.
    mimetypes.add_type("text/javascript", ".js")
    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        _route("GET", "/api/setup", api.setup),
        _route("POST", "/api/agents", api.agents),
        _route("POST", "/api/games", api.new_game, 201),
        _route("POST", "/api/records", api.open_record, 201),
        _route("GET", "/api/games/{game}", api.game),
        _route("POST", "/api/games/{game}/moves", api.move),
        _route("GET", "/api/games/{game}/coach", api.coach),
        _route("POST", "/api/review", api.review),
        _route("POST", "/api/position", editor.position),
        _route("POST", "/api/analysis", editor.analysis),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={HTTPException: _lost}), names, shared)


def _route(method: str, path: str, work: Callable[..., Json], status: int = 200) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            body = [await _read_body(request)] if method == "POST" else []
            # In a thread, so that one tab's review does not hold up another's move.
            answer = await run_in_threadpool(work, *body, **request.path_params)
        except InputError as error:
            refused = error.status if isinstance(error, Refusal) else 400
            return json_response({"error": str(error)}, refused)
        return json_response(answer, status)

    return Route(path, endpoint, methods=[method])


async def _read_body(request: Request) -> Json:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise Refusal(415, f"Content-Type must be application/json, not {brief(kind)}.")
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            if len(data) > limits.BODY_BYTES:
                raise Refusal(413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes.")
    except ClientDisconnect:
        raise InputError("The body was cut off. Send it again.") from None
    try:
        body = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InputError(f"The body must be a JSON object, not {brief(body)}.")
    return body


def _lost(request: Request, error: Exception) -> Response:
    status, allowed = getattr(error, "status_code", 404), getattr(error, "headers", None) or {}
    cause = f"does not take {request.method}" if status == 405 else "is not a route of this server"
    response = json_response({"error": f"{brief(request.url.path)} {cause}."}, status)
    response.headers.update(allowed)
    return response
