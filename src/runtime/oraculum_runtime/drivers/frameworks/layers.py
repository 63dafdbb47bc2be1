"""An application inside middleware or a parent. Requests enter at the outermost layer, and routes come from all."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...core.inputs import Slot
from ...core.observation import Response
from ..http import Request
from ..session import Session
from .base import ANY_PATH, Application, Route

_MAX_OBJECTS = 20_000
_MAX_DEPTH = 16
# Attributes that lead to views and internals, and never to another application.
_NOT_LAYERS = frozenset({"endpoint", "view_functions", "dependant", "exception_handlers", "logger", "__dict__"})


class LayeredApplication(Application):
    def __init__(self, outer: Application, parts: list[tuple[str, Application]]) -> None:
        """`parts` are the applications inside, each with the path that it is mounted at."""
        super().__init__(outer.application)
        self._outer, self._parts = outer, parts
        # Middleware may list the routes of what it wraps as its own.
        inner = {route.path for _, part in parts for route in part.routes()}
        counts = {part: len(part.routes()) for _, part in parts}
        counts[outer] = sum(route.path not in inner for route in outer.routes()) - 1
        self._main = max(counts, key=lambda one: counts[one])
        self.watches_request = self._main.watches_request and len(parts) == 1
        self.runs_event_loop = outer.runs_event_loop
        self.makes_whole_accounts = self._main.makes_whole_accounts
        self.assumptions += [assumption for _, part in parts for assumption in part.assumptions]

    def layers(self) -> list[Any]:
        return [self.application, *(part.application for _, part in self._parts)]

    def routes(self) -> list[Route]:
        mounted = [
            replace(one, path=prefix + ("/" if one.path == ANY_PATH and prefix else "") + one.path)
            for prefix, part in [*self._parts, ("", self._outer)]
            for one in part.routes()
        ]
        routes = {(one.path, one.methods): one for one in reversed(mounted) if one.path != ANY_PATH}
        return list(reversed(routes.values())) or super().routes()

    def unlisted_pages(self) -> list[str]:
        return self._main.unlisted_pages()

    def start(self) -> None:
        self._outer.start()
        self.has_new_routes, self._outer.has_new_routes = self._outer.has_new_routes, False

    def send(self, request: Request) -> Response:
        for _, part in self._parts:
            request = part.with_csrf_token(request)
        return self._outer.send(request)

    def discovering(self, note: Callable[[Slot], None]) -> contextlib.AbstractContextManager[None]:
        return self._main.discovering(note)

    def credentials(self, *, is_administrator: bool) -> Session | None:
        return self._main.credentials(is_administrator=is_administrator)


def inside(outermost: Any) -> Iterator[tuple[str, Any]]:
    """What can be called inside an application, outer ones first, each with the path that leads to it."""
    pending, seen = deque([("", outermost, 0)]), {id(outermost)}
    while pending and len(seen) < _MAX_OBJECTS:
        prefix, thing, depth = pending.popleft()
        yield prefix, thing
        for step, inner in _members(thing) if depth < _MAX_DEPTH else ():
            if id(inner) not in seen and _may_lead_on(inner):
                seen.add(id(inner))
                pending.append((prefix + step.rstrip("/"), inner, depth + 1))


def own_attributes(thing: Any) -> dict[str, Any]:
    """Avoids `getattr`, which has side effects on lazy proxies."""
    try:
        attributes = dict(object.__getattribute__(thing, "__dict__"))
    except Exception:
        attributes = {}
    for kind in type(thing).__mro__:
        for name, member in vars(kind).items() if "__slots__" in vars(kind) else ():
            with contextlib.suppress(AttributeError):
                attributes.update({name: member.__get__(thing)} if inspect.ismemberdescriptor(member) else {})
    return attributes


def _may_lead_on(thing: Any) -> bool:
    kind = type(thing)
    if issubclass(kind, type) or "Proxy" in kind.__name__.replace("ProxyFix", "").replace("ProxyHeaders", ""):
        return False
    is_router = kind.__module__.startswith("tornado.") and kind.__name__.endswith(("Router", "Rule"))
    return callable(thing) or issubclass(kind, (dict, list, tuple)) or is_router


def _members(thing: Any) -> Iterator[tuple[str, Any]]:
    kind = type(thing)
    if issubclass(kind, dict):
        yield from ((key if type(key) is str and key[:1] == "/" else "", inner) for key, inner in dict.items(thing))
    elif issubclass(kind, (list, tuple)):
        yield from (("", inner) for inner in thing)
    elif kind is functools.partial:
        yield from (("", inner) for inner in (thing.func, thing.args, thing.keywords))
    elif kind.__name__ == "method":
        yield "", thing.__self__
    elif kind.__name__ == "function":
        for cell in thing.__closure__ or ():
            with contextlib.suppress(ValueError):
                yield "", cell.cell_contents
        if {"start_response", "send"} & set(thing.__code__.co_varnames[:3]):
            yield from (("", thing.__globals__.get(name)) for name in thing.__code__.co_names)
    else:
        attributes = own_attributes(thing)
        if "view_functions" in attributes:
            attributes = {name: attributes.get(name) for name in ("wsgi_app", "asgi_app")}
        elif "endpoint" in attributes or "_middleware_chain" in attributes:
            return
        path = attributes.get("path") if "path_regex" in attributes else ""
        step = path if type(path) is str else ""
        yield from ((step, inner) for name, inner in attributes.items() if name not in _NOT_LAYERS)
