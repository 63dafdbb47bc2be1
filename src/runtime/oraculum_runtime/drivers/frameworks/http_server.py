"""The standard library's `http.server`."""

from __future__ import annotations

import contextlib
import io
from types import SimpleNamespace
from typing import Any

from ...core.observation import Response
from ...hooks import state
from ..http import CLIENT, HOST, Request, parse_response
from .base import Application, Route, methods_of


class HandlerApplication(Application):
    def __init__(self, handler: Any, server: Any) -> None:
        super().__init__(handler)
        self._server = server or SimpleNamespace(server_name=HOST, server_port=443, server_address=(HOST, 443))

    def routes(self) -> list[Route]:
        (route,) = super().routes()
        with contextlib.suppress(AttributeError):
            self.application.log_message = lambda *_: None
        return [
            Route(route.path, methods_of(self.application, "do_") or route.methods, self.application, route.declared)
        ]

    def send(self, request: Request) -> Response:
        connection = _Connection(bytes(request))
        try:
            self.application(connection, (CLIENT, 1024), self._server)
        except Exception as error:
            state.note_error(error)
        return parse_response(bytes(connection.sent))


class _Connection:
    def __init__(self, request: bytes) -> None:
        self._request = request
        self.sent = bytearray()

    def makefile(self, _mode: str, *_: Any) -> io.BytesIO:
        return io.BytesIO(self._request)

    def sendall(self, data: bytes) -> None:
        self.sent += data

    def settimeout(self, _seconds: Any) -> None:
        return None

    def setsockopt(self, *_: Any) -> None:
        return None
