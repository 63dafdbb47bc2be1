"""One file for each web framework: how to list its routes, and how to hand it a request.

Each subclass of `Application` in this folder is found by the classes that it says it `drives`.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

from ...core.plugins import subclasses_in
from .asgi_app import AsgiApplication
from .base import Application
from .connexion_app import ConnexionApplication
from .django_app import DjangoApplication
from .http_server import HandlerApplication
from .layers import LayeredApplication, inside
from .wsgi_app import WsgiApplication

_DRIVERS: list[type[Application]] = subclasses_in(__name__, Application)


def _drivers_by_class_name() -> dict[str, list[tuple[str, type[Application]]]]:
    """Each with its package. The longest comes first, so that `falcon.asgi.App` wins over `falcon.App`."""
    drivers = {name: driver for driver in _DRIVERS for name in vars(driver).get("drives", ())}
    table: dict[str, list[tuple[str, type[Application]]]] = {}
    for name in sorted(drivers, key=len, reverse=True):
        package, _, class_name = name.rpartition(".")
        table.setdefault(class_name, []).append((package, drivers[name]))
    return table


_BY_CLASS_NAME = _drivers_by_class_name()


def install_patches() -> None:
    for driver in _DRIVERS:
        if "install_patches" in vars(driver):
            driver.install_patches()


def _driver_of(found: Any) -> Callable[[Any], Application] | None:
    for kind in type(found).__mro__:
        for package, driver in _BY_CLASS_NAME.get(kind.__name__, ()):
            if f"{kind.__module__}.".startswith(f"{package}."):
                return driver
    return None


def is_known(found: Any) -> bool:
    """Whether it is an application of a framework that has a driver."""
    return _driver_of(found) is not None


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
        if inner is not found and (inner_driver := _driver_of(inner)):
            parts.append((prefix, inner_driver(inner)))
            if isinstance(parts[-1][1], ConnexionApplication):
                break
    # Middleware may hold Django's handler where no walk finds it, but a process has only one Django.
    is_django = getattr(getattr(sys.modules.get("django.apps"), "apps", None), "ready", False)
    if is_django and not parts and not is_known(found):
        parts.append(("", DjangoApplication()))
    return LayeredApplication(outer, parts) if parts else outer
