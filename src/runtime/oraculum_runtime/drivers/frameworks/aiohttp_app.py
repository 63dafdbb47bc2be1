"""aiohttp, through its own HTTP parser and server."""

from __future__ import annotations

import asyncio
import inspect
import socket
from typing import Any

from ...core.errors import TooSlow
from ...core.inputs import Slot, Value
from ...core.observation import Response
from ...core.patterns import as_path
from ...core.scenario import WEBSOCKET
from ...hooks import limits, state
from ..http import Request
from . import event_loop, websocket
from .base import VERBS, Application, Route, methods_of


class AiohttpApplication(Application):
    drives = ("aiohttp.Application",)
    runs_event_loop = True
    _runner: Any = None

    def routes(self) -> list[Route]:
        routes = []
        for route in self.application.router.routes():
            methods = methods_of(route.handler) or ("GET", "POST") if route.method == "*" else (route.method,)
            if methods[0] in VERBS and route.resource is not None:
                pattern = route.resource.get_info().get("pattern")
                path, samples = as_path(pattern.pattern, 0) if pattern else (route.resource.canonical, {})
                declared = {Slot("path", name): Value(text) for name, text in samples.items()}
                if "GET" in methods and _opens_websocket(route.handler):
                    routes.append(websocket.route(path, route.handler, declared))
                routes.append(Route(path, methods, route.handler, declared))
        return routes

    def start(self) -> None:
        if self._runner is not None:
            return
        try:
            with limits.starting():
                event_loop.run(self._start_once())
        except (Exception, SystemExit, TooSlow) as error:
            state.startup_error = error

    def send(self, request: Request) -> Response:
        exchange = websocket.over_socket if request.method == WEBSOCKET else event_loop.exchange
        return event_loop.run(exchange(request, self._accept))

    async def _start_once(self) -> None:
        if self._runner is None:
            from aiohttp.web import AppRunner

            runner = AppRunner(self.application, access_log=None)
            await runner.setup()
            self._runner = runner

    async def _accept(self, connection: socket.socket) -> None:
        await self._start_once()
        await asyncio.get_running_loop().connect_accepted_socket(self._runner.server, connection)


def _opens_websocket(handler: Any) -> bool:
    """In the table it is an ordinary route, and it may also answer as one."""
    function = inspect.unwrap(getattr(handler, "get", handler))
    return "WebSocketResponse" in getattr(getattr(function, "__code__", None), "co_names", ())
