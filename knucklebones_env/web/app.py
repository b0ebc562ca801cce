"""The routes, and how a request's body becomes a call and an error becomes a status."""

from __future__ import annotations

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
from . import bodies, editor, limits
from .api import Api
from .guard import Guard, json_response
from .request_error import RequestError

_STATIC = Path(__file__).with_name("static")


def create_app(api: Api, *, allowed_hosts: Collection[str] = (), shared: bool = False) -> ASGIApp:
    """The ASGI app: the page and the API, behind a `Guard` with `allowed_hosts` and `shared`."""
    # Some Windows machines register .js as plain text, which browsers will not run as a module.
    mimetypes.add_type("text/javascript", ".js")
    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=_STATIC)),
        _route("/api/setup", api.setup),
        _route("/api/agents", api.agents, bodies.WithRules),
        _route("/api/games", api.new_game, bodies.NewGame, 201),
        _route("/api/records", api.open_record, bodies.OpenRecord, 201),
        _route("/api/games/{game}", api.game),
        _route("/api/games/{game}/moves", api.move, bodies.MakeMove),
        _route("/api/games/{game}/coach", api.coach),
        _route("/api/review", api.review, bodies.Review),
        _route("/api/position", editor.position, bodies.Position),
        _route("/api/analysis", editor.analysis, bodies.Analysis),
    ]
    return Guard(
        Starlette(routes=routes, exception_handlers={HTTPException: _no_such_route}),
        allowed_hosts,
        shared,
    )


def _route(
    path: str,
    handler: Callable[..., bodies.Json],
    schema: type[bodies.Body] | None = None,
    status: int = 200,
) -> Route:
    """A POST route whose JSON body must fit `schema`, or without a schema a GET route.

    `handler` is called with the parsed body, if there is one, and the path's parameters as
    keywords.
    """

    async def endpoint(request: Request) -> Response:
        try:
            body = [bodies.decode(await _read_body(request), schema)] if schema else []
            # In a thread, so that one tab's review does not hold up another's move.
            content = await run_in_threadpool(handler, *body, **request.path_params)
        except InputError as error:
            error_status = error.status if isinstance(error, RequestError) else 400
            return json_response({"error": str(error)}, error_status)
        return json_response(content, status)

    return Route(path, endpoint, methods=["POST" if schema else "GET"])


async def _read_body(request: Request) -> bytearray:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise RequestError(415, f"Content-Type must be application/json, not {brief(media_type)}.")
    data = bytearray()
    try:
        async for chunk in request.stream():
            data += chunk
            if len(data) > limits.BODY_BYTES:
                raise RequestError(
                    413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes."
                )
    except ClientDisconnect:
        raise InputError("The body was cut off. Send it again.") from None
    return data


def _no_such_route(request: Request, error: Exception) -> Response:
    status, allowed = getattr(error, "status_code", 404), getattr(error, "headers", None) or {}
    cause = f"does not take {request.method}" if status == 405 else "is not a route of this server"
    response = json_response({"error": f"{brief(request.url.path)} {cause}."}, status)
    response.headers.update(allowed)
    return response
