"""Bottle."""

from __future__ import annotations

import re

from .base import VERBS, Route
from .wsgi_app import WsgiApplication

_VARIABLE = re.compile(r"<(\w+)(?::(\w*)(?::[^>]*)?)?>|:(\w+)")


class BottleApplication(WsgiApplication):
    drives = ("bottle.Bottle",)

    def routes(self) -> list[Route]:
        routes = []
        for route in self.application.routes:
            path = _VARIABLE.sub(lambda match: f"<{match[2] or 'string'}:{match[1] or match[3]}>", route.rule)
            methods = ("GET", "POST") if route.method == "ANY" else (route.method,)
            routes += [Route(path, methods, route.callback)] if methods[0] in VERBS else []
        return routes
