"""One file for each web framework: how to list its routes, and how to hand it a request."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from .aiohttp_app import AiohttpApplication
from .asgi_app import AsgiApplication
from .base import Application
from .bottle_app import BottleApplication
from .connexion_app import ConnexionApplication
from .django_app import DjangoApplication
from .falcon_app import AsyncFalconApplication, FalconApplication
from .flask_app import FlaskApplication
from .http_server import HandlerApplication
from .pyramid_app import PyramidApplication
from .quart_app import QuartApplication
from .tornado_app import TornadoApplication
from .wsgi_app import WsgiApplication

# By the module that a class is in, or a package above it, and its name.
_DRIVERS: tuple[tuple[str, str, Callable[[Any], Application]], ...] = (
    ("quart", "Quart", QuartApplication),
    ("flask", "Flask", FlaskApplication),
    ("connexion", "AbstractApp", ConnexionApplication),
    ("django", "BaseHandler", lambda _: DjangoApplication()),
    ("aiohttp", "Application", AiohttpApplication),
    ("tornado", "Application", TornadoApplication),
    ("bottle", "Bottle", BottleApplication),
    ("falcon.asgi", "App", AsyncFalconApplication),
    ("falcon", "App", FalconApplication),
    ("falcon", "API", FalconApplication),
    ("pyramid", "Router", PyramidApplication),
)


def adapt(found: Any) -> Application | None:
    for package, name, driver in _DRIVERS:
        if any(
            kind.__name__ == name and f"{kind.__module__}.".startswith(f"{package}.") for kind in type(found).__mro__
        ):
            return driver(found)
    if hasattr(found, "RequestHandlerClass"):
        return HandlerApplication(found.RequestHandlerClass, found)
    if inspect.isclass(found):
        return HandlerApplication(found, None) if hasattr(found, "handle_one_request") else None
    try:
        required = [one for one in inspect.signature(found).parameters.values() if one.default is one.empty]
    except (TypeError, ValueError):
        return None
    # A factory may take as many arguments as an application does.
    if inspect.isfunction(found) and not any(one.name in ("environ", "start_response", "send") for one in required):
        return None
    return {2: WsgiApplication, 3: AsgiApplication}.get(len(required), lambda _: None)(found)
