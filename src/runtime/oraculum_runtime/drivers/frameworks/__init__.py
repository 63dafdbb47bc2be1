"""One file for each web framework: how to list its routes, and how to hand it a request."""

from __future__ import annotations

import inspect
from typing import Any

from .aiohttp_app import AiohttpApplication
from .asgi_app import AsgiApplication
from .base import Application
from .flask_app import FlaskApplication
from .http_server import HandlerApplication
from .tornado_app import TornadoApplication
from .wsgi_app import WsgiApplication


def adapt(found: Any) -> Application | None:
    classes = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(found).__mro__}
    if "flask.Flask" in classes:
        return FlaskApplication(found)
    if "aiohttp.Application" in classes:
        return AiohttpApplication(found)
    if "tornado.Application" in classes:
        return TornadoApplication(found)
    if hasattr(found, "RequestHandlerClass"):
        return HandlerApplication(found.RequestHandlerClass, found)
    if inspect.isclass(found):
        return HandlerApplication(found, None) if hasattr(found, "handle_one_request") else None
    try:
        required = [one for one in inspect.signature(found).parameters.values() if one.default is one.empty]
    except (TypeError, ValueError):
        return None
    return {2: WsgiApplication, 3: AsgiApplication}.get(len(required), lambda _: None)(found)
