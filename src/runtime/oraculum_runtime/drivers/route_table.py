"""An application's routes, by the functions that they lead to and by their addresses."""

from __future__ import annotations

import functools
import itertools
import re
from dataclasses import replace
from typing import Any

from ..core.inputs import Slot, Value
from ..core.markers import HARMLESS
from ..services.servers import postgres_state
from . import graphql, openapi, samples
from .frameworks.base import ANY_PATH, Application, Route
from .views import functions_behind

_VARIABLE = re.compile(r"<(?:(\w+)(?:\((.*?)\))?:)?(\w+)>")
_SAMPLES = {"int": "1", "float": "1.0", "uuid": "00000000-0000-4000-8000-000000000001"}
_MATCHES = {"int": r"\d+", "path": ".+", "uuid": "[0-9a-fA-F-]{32,36}"}
_ENDS_SESSION = re.compile(r"log[-_]?(out|off)|sign[-_]?out|shutdown")


class RouteTable:
    def __init__(self, application: Application) -> None:
        routes = application.routes()
        routes = [*graphql.operations(application, routes), *routes]
        self.by_view: dict[str, list[Route]] = {}
        for one in routes:
            for name in functions_behind(one.handler, set()):
                self.by_view.setdefault(name, []).append(one)
        self._by_endpoint = {(method, one.path): one for one in routes for method in one.methods}
        # Without those that sign out or shut down, which are unsafe to try.
        self.routes = [one for one in routes if not ends_session(one.path)]

    def describe(self, description: dict[str, Any]) -> None:
        """Gives the routes the slots of an OpenAPI description that the application serves."""
        base = str(description.get("basePath", "")).rstrip("/")
        by_shape = {
            (method, _VARIABLE.sub("", path).rstrip("/")): one for (method, path), one in self._by_endpoint.items()
        }
        for path, item in description["paths"].items():
            for method in item:
                if route := by_shape.get((method.upper(), re.sub("{.*?}", "", base + path).rstrip("/"))):
                    slots = {
                        where: one
                        for where, one in openapi.slots_of(description, path, method).items()
                        if where.kind != "path"
                    }
                    self._by_endpoint[method.upper(), route.path] = replace(route, declared={**slots, **route.declared})

    def route(self, method: str, path: str) -> Route | None:
        return self._by_endpoint.get((method, path))

    def match(self, address: str, method: str) -> tuple[str, dict[str, str]]:
        """The route that serves the address, with its variables' values. With none, the address itself."""
        if (method, address) not in self._by_endpoint:
            for methods, path, pattern in self._patterns:
                if method in methods and (found := pattern.fullmatch(address)):
                    return path, found.groupdict()
        return address, {}

    @functools.cached_property
    def _patterns(self) -> list[tuple[tuple[str, ...], str, re.Pattern[str]]]:
        """The most specific first."""
        routes = [one for one in self.routes if "<" in one.path and one.path != ANY_PATH and "#" not in one.path]
        routes.sort(key=lambda one: -len(_VARIABLE.sub("", one.path)))
        return [(one.methods, one.path, _pattern(one.path)) for one in routes]

    def endpoints(self, methods: tuple[str, ...], near: str) -> list[tuple[str, str]]:
        """Routes that belong together tend to start alike, so those most like `near` come first."""
        endpoints = [(method, one.path) for one in self.routes for method in one.methods if method in methods]
        return sorted(
            dict.fromkeys(endpoints),
            key=lambda endpoint: -sum(itertools.takewhile(bool, map(str.__eq__, endpoint[1], near))),
        )

    def samples(self, method: str, path: str) -> dict[Slot, Value]:
        """The slots that the route declares, each with a value that it accepts."""
        found = {}
        for converter, options, name in _VARIABLE.findall(path):
            is_choice = converter == "any" and options
            usual = options.split(",")[0].strip("'\" ") if is_choice else samples.by_name(name)
            found[Slot("path", name)] = Value(_SAMPLES.get(converter, HARMLESS if "/" in usual else usual))
        known = self._by_endpoint.get((method, path))
        for where, value in known.declared.items() if known else ():
            # If the route's pattern takes any word, the guess from a name such as `id` is better.
            found[where] = found.get(where, value) if value.text == HARMLESS else value
        return found

    def fixed(self, method: str, path: str) -> dict[Slot, Value]:
        known = self._by_endpoint.get((method, path))
        return known.fixed if known else {}


def _pattern(path: str) -> re.Pattern[str]:
    pattern, end = "", 0
    for variable in _VARIABLE.finditer(path):
        name = "?:" if f"<{variable[3]}>" in pattern or not variable[3].isidentifier() else f"?P<{variable[3]}>"
        pattern += f"{re.escape(path[end : variable.start()])}({name}{_MATCHES.get(variable[1], '[^/]+')})"
        end = variable.end()
    return re.compile(pattern + re.escape(path[end:]))


def ends_session(path: str) -> bool:
    return _ENDS_SESSION.search(path) is not None


table_of = functools.cache(RouteTable)


def start(application: Application) -> None:
    """Runs the application's start-up handler, after which `table_of` has the routes that it added."""
    application.start()
    postgres_state.end_start()
    if application.has_new_routes:
        application.has_new_routes = False
        table_of.cache_clear()


def filled(path: str, values: dict[Slot, Value]) -> bytes:
    """What follows a `#` only tells the operations of one address apart."""
    address = path.partition("#")[0]
    if "<" not in address:
        return address.encode()
    whole = _VARIABLE.sub(lambda match: values[Slot("path", match[3])].wire(), address)
    data = whole.encode("utf-8", "surrogateescape")
    return b"/" + data.removeprefix(b"/") if path == ANY_PATH else data
