"""Tornado, through its own HTTP server."""

from __future__ import annotations

import socket

from ...core.inputs import Slot, Value
from ...core.observation import Response
from ...core.patterns import as_path
from ...core.scenario import WEBSOCKET
from ..http import CLIENT, Request
from . import event_loop, websocket
from .base import VERBS, Application, Route


class TornadoApplication(Application):
    drives = ("tornado.Application",)
    runs_event_loop = True

    def routes(self) -> list[Route]:
        from tornado.web import RequestHandler
        from tornado.websocket import WebSocketHandler

        # An outsider gets a token of their own with the form.
        self.application.settings["xsrf_cookies"] = False
        routes = []
        for rule in self.application.wildcard_router.rules:
            if hasattr(rule.matcher, "regex") and isinstance(rule.target, type):
                path, samples = as_path(rule.matcher.regex.pattern, 0)
                own = [
                    verb
                    for verb in VERBS
                    if getattr(rule.target, verb.lower()) is not getattr(RequestHandler, verb.lower())
                ]
                declared = {Slot("path", name): Value(text) for name, text in samples.items()}
                if issubclass(rule.target, WebSocketHandler):
                    routes.append(websocket.route(path, rule.target, declared))
                else:
                    routes.append(Route(path, tuple(own), rule.target, declared))
        return routes

    def send(self, request: Request) -> Response:
        exchange = websocket.over_socket if request.method == WEBSOCKET else event_loop.exchange
        return event_loop.run(exchange(request, self._accept))

    async def _accept(self, connection: socket.socket) -> None:
        from tornado.httpserver import HTTPServer
        from tornado.iostream import IOStream

        HTTPServer(self.application, protocol="https").handle_stream(IOStream(connection), (CLIENT, 1024))
