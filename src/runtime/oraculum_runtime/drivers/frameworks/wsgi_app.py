"""Any WSGI application."""

from __future__ import annotations

from ...observation import Response
from .. import wsgi
from ..http import Request
from .base import Application


class WsgiApplication(Application):
    def send(self, request: Request) -> Response:
        return wsgi.send(self.application, request)
