"""Quart, which has Flask's table of routes and speaks ASGI."""

from __future__ import annotations

from .asgi_app import AsgiApplication
from .base import Route
from .flask_app import routes_in


class QuartApplication(AsgiApplication):
    drives = ("quart.Quart",)

    def routes(self) -> list[Route]:
        return routes_in(self.application)
