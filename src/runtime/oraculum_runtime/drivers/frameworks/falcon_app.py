"""Falcon, over WSGI or ASGI."""

from __future__ import annotations

from typing import Any

from .asgi_app import AsgiApplication
from .base import VERBS, Route, from_braces
from .wsgi_app import WsgiApplication


class FalconApplication(WsgiApplication):
    drives = ("falcon.App", "falcon.API")

    def routes(self) -> list[Route]:
        return _routes(self.application._router._roots)


class AsyncFalconApplication(AsgiApplication):
    drives = ("falcon.asgi.App",)

    def routes(self) -> list[Route]:
        return _routes(self.application._router._roots)


def _routes(nodes: Any) -> list[Route]:
    routes = []
    for node in nodes:
        for method, responder in (node.method_map or {}).items():
            if method in VERBS and not responder.__module__.startswith("falcon."):
                routes.append(Route(from_braces(node.uri_template), (method,), responder))
        routes += _routes(node.children)
    return routes
