"""Quart, which has Flask's table of routes and speaks ASGI."""

from __future__ import annotations

from . import websocket
from .asgi_app import AsgiApplication
from .base import Route
from .flask_app import routes_in


class QuartApplication(AsgiApplication):
    drives = ("quart.Quart",)

    def routes(self) -> list[Route]:
        views, rules = self.application.view_functions, self.application.url_map.iter_rules()
        sockets = [websocket.route(rule.rule, views.get(rule.endpoint)) for rule in rules if rule.websocket]
        taken = [(one.path, one.handler) for one in sockets]
        return [*(one for one in routes_in(self.application) if (one.path, one.handler) not in taken), *sockets]
