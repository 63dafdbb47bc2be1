"""FastAPI, Starlette, and any other ASGI application."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote_from_bytes

from ...core.inputs import Slot, Value
from ...core.observation import Response
from ...core.scenario import WEBSOCKET
from ...hooks import limits, state
from .. import openapi, samples
from ..http import CLIENT, HOST, Request
from . import event_loop, websocket
from .base import VERBS, Application, Route, from_braces, methods_of
from .channels_routes import routes_in_channels
from .tables import routes_in_tables

_STARTUP_WAIT_SECONDS = 2.0
_POLL_SECONDS = 0.25


class AsgiApplication(Application):
    drives = ("starlette.Starlette",)
    runs_event_loop = True

    def __init__(self, application: Any) -> None:
        super().__init__(application)
        self._lifespan: asyncio.Task[None] | None = None
        self._state: dict[str, Any] = {}

    def routes(self) -> list[Route]:
        description: dict[str, Any] = {}
        with contextlib.suppress(Exception):
            description = self.application.openapi()
        is_starlette = any(kind.__module__.startswith("starlette.") for kind in type(self.application).__mro__)
        own = getattr(self.application, "routes", ()) if is_starlette else ()
        if "channels.routing" in sys.modules and (sockets := routes_in_channels(self.application)):
            return [*_routes(own, "", description), *sockets]
        return list(_routes(own, "", description)) or routes_in_tables(self.application) or super().routes()

    def start(self) -> None:
        before = self._count_routes()
        event_loop.run(self._start_once())
        if self._count_routes() != before:
            self.has_new_routes = True
            # FastAPI keeps the first description that it makes.
            self.application.openapi_schema = None

    def _count_routes(self) -> int:
        routes = getattr(self.application, "routes", None)
        return len(routes) if isinstance(routes, list) else 0

    def send(self, request: Request) -> Response:
        return event_loop.run(self._exchange(request))

    async def _start_once(self) -> None:
        """Runs the lifespan start-up in the worker, since what it opens belongs to one event loop."""
        if self._lifespan is not None and self._lifespan.get_loop() is asyncio.get_running_loop():
            return
        inbox: asyncio.Queue[dict[str, str]] = asyncio.Queue()
        inbox.put_nowait({"type": "lifespan.startup"})
        answered = asyncio.Event()

        async def hear(message: Any) -> None:
            if message["type"] == "lifespan.startup.failed":
                state.startup_error = sys.exc_info()[1] or RuntimeError(message.get("message", ""))
            answered.set()

        async def live() -> None:
            # By the specification, an error here says only that the application has no use for such events.
            with contextlib.suppress(Exception, SystemExit):
                await self.application(
                    {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}, inbox.get, hear
                )
            answered.set()

        self._lifespan = asyncio.ensure_future(live())
        usage = limits.Usage(time.process_time())
        while not answered.is_set() and usage.waited < _STARTUP_WAIT_SECONDS:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(answered.wait(), _POLL_SECONDS)
            usage.sample(time.process_time(), _POLL_SECONDS)

    async def _exchange(self, request: Request) -> Response:
        await self._start_once()
        if request.method == WEBSOCKET:
            return await websocket.over_asgi(self.application, self._scope(websocket.handshake(request)), request)
        response, body, finished = Response("", [], ""), bytearray(), asyncio.Event()
        unread = [{"type": "http.request", "body": request.body, "more_body": False}]

        async def receive() -> dict[str, Any]:
            if unread:
                return unread.pop()
            await finished.wait()
            return {"type": "http.disconnect"}

        async def send(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                response.status = str(message["status"])
                pairs = [(name.decode("latin-1"), text.decode("latin-1")) for name, text in message.get("headers", ())]
                # Every ASGI server refuses a header with a line break.
                if any("\n" in name + text or "\r" in name + text for name, text in pairs):
                    raise RuntimeError("the server refuses a line break in a header")
                response.headers = pairs
            else:
                body.extend(message.get("body", b""))
                if not message.get("more_body"):
                    finished.set()

        try:
            await self.application(self._scope(request), receive, send)
        except Exception as error:
            state.note_error(error)
        response.body = body.decode("utf-8", "replace")
        return response

    def _scope(self, request: Request) -> dict[str, Any]:
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "https",
            "path": request.path.decode("utf-8", "replace"),
            "raw_path": quote_from_bytes(request.path).encode(),
            "root_path": "",
            "query_string": request.query.encode(),
            "headers": [(name.lower().encode("latin-1"), text.encode("latin-1")) for name, text in request.headers],
            "client": (CLIENT, 1024),
            "server": (HOST, 443),
            "state": dict(self._state),
        }


def _routes(entries: Any, prefix: str, description: dict[str, Any]) -> Iterator[Route]:
    for entry in entries:
        # Newer FastAPI keeps an included router whole, and older copies its routes.
        if hasattr(entry, "effective_route_contexts"):
            yield from _routes(entry.effective_route_contexts(), prefix, description)
            continue
        # Of such a router's routes, only those for HTTP are described in place.
        entry = getattr(entry, "starlette_route", None) or entry
        path, endpoint = prefix + getattr(entry, "path", ""), getattr(entry, "endpoint", None)
        if endpoint is None:
            inner = list(_routes(getattr(entry, "routes", None) or (), path, description))
            # A mounted application that has no table, such as a GraphQL one.
            yield from inner or [Route(f"{path}/", ("GET", "POST"), getattr(entry, "app", None))]
            continue
        if any(kind.__name__ == "WebSocketRoute" for kind in type(entry).__mro__):
            yield websocket.route(from_braces(path), endpoint, _query_of(entry))
            continue
        allowed = getattr(entry, "methods", None) or methods_of(endpoint) or ("GET", "POST")
        for method in (verb for verb in VERBS if verb in allowed):
            declared = openapi.slots_of(description, prefix + getattr(entry, "path_format", ""), method)
            yield Route(from_braces(path), (method,), endpoint, declared)


def _query_of(entry: Any) -> dict[Slot, Value]:
    """OpenAPI describes no WebSocket."""
    fields = getattr(getattr(entry, "dependant", None), "query_params", ())
    return {Slot("query", field.alias): Value(samples.by_name(field.alias)) for field in fields}
