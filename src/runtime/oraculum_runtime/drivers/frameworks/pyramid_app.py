"""Pyramid's URL dispatch."""

from __future__ import annotations

import re

from .base import VERBS, Route, from_braces
from .wsgi_app import WsgiApplication


class PyramidApplication(WsgiApplication):
    drives = ("pyramid.Router",)

    def routes(self) -> list[Route]:
        introspector, routes = self.application.registry.introspector, []
        for found in introspector.get_category("views", ()):
            view = found["introspectable"]
            if route := view["route_name"] and introspector.get("routes", view["route_name"]):
                path = re.sub(r"\*(\w+)$", r"<path:\1>", from_braces(route["pattern"]))
                allowed = view["request_methods"] or route["request_methods"] or ("GET", "POST")
                methods = tuple(verb for verb in VERBS if verb in allowed)
                routes.append(Route("/" + path.lstrip("/"), methods, view["callable"]))
        return routes or super().routes()
