"""One file for each web framework: how to list its routes, and how to hand it a request."""

from __future__ import annotations

import inspect
import sys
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
from .layers import LayeredApplication, inside
from .pyramid_app import PyramidApplication
from .quart_app import QuartApplication
from .tornado_app import TornadoApplication
from .wsgi_app import WsgiApplication

# By the module that a class is in, or a package above it, and its name.
_DRIVERS: tuple[tuple[str, str, Callable[[Any], Application]], ...] = (
    ("quart", "Quart", QuartApplication),
    ("flask", "Flask", FlaskApplication),
    ("connexion", "AbstractApp", ConnexionApplication),
    ("django", "BaseHandler", DjangoApplication),
    ("aiohttp", "Application", AiohttpApplication),
    ("tornado", "Application", TornadoApplication),
    ("bottle", "Bottle", BottleApplication),
    ("falcon.asgi", "App", AsyncFalconApplication),
    ("falcon", "App", FalconApplication),
    ("falcon", "API", FalconApplication),
    ("pyramid", "Router", PyramidApplication),
)


def _driver_of(found: Any) -> Callable[[Any], Application] | None:
    for package, name, driver in _DRIVERS:
        if any(
            kind.__name__ == name and f"{kind.__module__}.".startswith(f"{package}.") for kind in type(found).__mro__
        ):
            return driver
    return None


def _is_starlette(found: Any) -> bool:
    return any(kind.__module__ == "starlette.applications" for kind in type(found).__mro__)


def is_known(found: Any) -> bool:
    """Whether it is an application of a framework that has a driver."""
    return _driver_of(found) is not None or _is_starlette(found)


def _protocol_of(found: Any) -> Callable[[Any], Application] | None:
    try:
        parameters = inspect.signature(found).parameters.values()
    except (TypeError, ValueError):
        return None
    required = [one for one in parameters if one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD]
    return {2: WsgiApplication, 3: AsgiApplication}.get(len(required))


def is_application(found: Any) -> bool:
    if is_known(found) or (inspect.isclass(found) and hasattr(found, "handle_one_request")):
        return True
    if inspect.isclass(found) or _protocol_of(found) is None:
        return False
    # A factory may take as many arguments as an application does.
    names = inspect.signature(found).parameters
    return not inspect.isfunction(found) or any(name in ("environ", "start_response", "send") for name in names)


def adapt(found: Any) -> Application | None:
    return adapt_served(found) if is_application(found) or hasattr(found, "RequestHandlerClass") else None


def adapt_served(found: Any) -> Application | None:
    """For what is known to be an application, since a server was given it."""
    driver = _driver_of(found)
    if driver is None and hasattr(found, "RequestHandlerClass"):
        return HandlerApplication(found.RequestHandlerClass, found)
    if inspect.isclass(found) and hasattr(found, "handle_one_request"):
        return HandlerApplication(found, None)
    if driver is DjangoApplication and _protocol_of(found) is AsgiApplication:
        return LayeredApplication(AsgiApplication(found), [("", DjangoApplication(found))])
    is_coroutine = inspect.iscoroutinefunction(found) or inspect.iscoroutinefunction(type(found).__call__)
    driver = driver or _protocol_of(found) or (AsgiApplication if is_coroutine else WsgiApplication)
    if not callable(found) and not is_known(found):
        return None
    outer = driver(found)
    if driver is ConnexionApplication:
        return outer
    parts = []
    for prefix, inner in inside(found):
        if inner is not found and is_known(inner):
            parts.append((prefix, (_driver_of(inner) or AsgiApplication)(inner)))
            if isinstance(parts[-1][1], ConnexionApplication):
                break
    # Middleware may hold Django's handler where no walk finds it, but a process has only one Django.
    is_django = getattr(getattr(sys.modules.get("django.apps"), "apps", None), "ready", False)
    if is_django and not parts and not is_known(found):
        parts.append(("", DjangoApplication()))
    return LayeredApplication(outer, parts) if parts else outer
