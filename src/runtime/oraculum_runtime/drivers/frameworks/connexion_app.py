"""Connexion, whose routes are declared in an OpenAPI description."""

from __future__ import annotations

import contextlib
from typing import Any

from ...core.observation import Response
from ...hooks.imports import after_import
from .. import openapi
from ..http import Request
from .asgi_app import AsgiApplication
from .base import VERBS, Application, Route, from_braces
from .flask_app import FlaskApplication

_descriptions: list[Any] = []


class ConnexionApplication(Application):
    drives = ("connexion.AbstractApp",)
    runs_event_loop = True

    def __init__(self, application: Any) -> None:
        super().__init__(application)
        flask = FlaskApplication(application.app) if hasattr(getattr(application, "app", None), "url_map") else None
        # From version 3, validation is ASGI middleware around the Flask application.
        self._served = flask if flask and not hasattr(application, "middleware") else AsgiApplication(application)
        self._own_routes = flask.routes() if flask else []

    @staticmethod
    def install_patches() -> None:
        after_import("connexion.spec", _note_descriptions)

    def routes(self) -> list[Route]:
        # Descriptions may be read only when the first request comes.
        with contextlib.suppress(Exception):
            layers = self.application.middleware
            if layers.middleware_stack is None:
                layers.app, layers.middleware_stack = layers._build_middleware_stack()
        routes = {}
        for description in _descriptions:
            for path, operations in description["paths"].items():
                for method in (verb for verb in VERBS if verb.lower() in operations):
                    whole = from_braces(description.base_path.rstrip("/") + path)
                    routes[method, whole] = Route(whole, (method,), None, openapi.slots_of(description, path, method))
        return [*routes.values(), *(one for one in self._own_routes if (one.methods[0], one.path) not in routes)]

    def layers(self) -> list[Any]:
        return [self.application, getattr(self.application, "app", None)]

    def send(self, request: Request) -> Response:
        return self._served.send(request)


def _note_descriptions(module: Any) -> None:
    create = module.Specification.__init__

    def __init__(description: Any, *args: Any, **kwargs: Any) -> None:
        create(description, *args, **kwargs)
        _descriptions.append(description)

    module.Specification.__init__ = __init__
