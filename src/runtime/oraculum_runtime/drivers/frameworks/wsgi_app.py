"""Any WSGI application."""

from __future__ import annotations

from ...core.observation import Response
from .. import wsgi
from ..http import Request
from .base import Application, Route
from .tables import routes_in_tables


class WsgiApplication(Application):
    def routes(self) -> list[Route]:
        return routes_in_tables(self.application) or super().routes()

    def send(self, request: Request) -> Response:
        return wsgi.send(self.application, request)
