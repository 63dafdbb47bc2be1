"""aiohttp, through its own HTTP parser and server."""

from __future__ import annotations

import asyncio
import socket
from typing import Any

from ...core.inputs import Slot, Value
from ...core.observation import Response
from ...core.patterns import as_path
from ..http import Request
from . import event_loop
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
                routes.append(Route(path, methods, route.handler, declared))
        return routes

    def send(self, request: Request) -> Response:
        return event_loop.run(event_loop.exchange(request, self._accept))

    async def _accept(self, connection: socket.socket) -> None:
        if self._runner is None:
            from aiohttp.web import AppRunner

            runner = AppRunner(self.application, access_log=None)
            await runner.setup()
            self._runner = runner
        await asyncio.get_running_loop().connect_accepted_socket(self._runner.server, connection)
