"""Finds the routes of a framework that has no driver, in whatever tables its application holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ...core.inputs import Slot, Value
from ...core.patterns import as_path
from .base import VERBS, Route, from_braces, methods_of
from .layers import inside, own_attributes

_PATHS = ("rule", "path", "uri", "pattern", "regex", "template", "url")
_HANDLERS = ("handler", "endpoint", "view", "callback", "func", "fn", "target")
_ROUTERS = re.compile("rout|url|map|rule|handler", re.IGNORECASE)


def routes_in_tables(application: Any) -> list[Route]:
    routes: dict[tuple[str, tuple[str, ...]], Route] = {}
    for prefix, layer in inside(application):
        attributes = own_attributes(layer) if callable(layer) else {}
        routers = [value for name, value in attributes.items() if _ROUTERS.search(name)]
        tables = [layer, *routers, *(inner for router in routers for inner in own_attributes(router).values())]
        for pattern, handler, methods in (row for table in tables for row in _rows(table)):
            if route := _route(prefix if callable(layer) else "", pattern, handler, methods):
                routes.setdefault((route.path, route.methods), route)
    return list(routes.values())


def _rows(table: Any) -> Iterator[tuple[Any, Any, Any]]:
    if type(table) is dict:
        yield from ((key, row, None) for key, row in table.items() if callable(row) or type(row) is dict)
        table = [one for row in table.values() for one in (row if type(row) is list else [row])]
    for row in table if type(table) in (list, tuple) else ():
        if type(row) in (list, tuple):
            handler = next((one for one in row if callable(one)), None)
            verbs = [one for one in row if type(one) is str and one in VERBS]
            yield from ((one, handler, verbs) for one in row[:2] if handler)
        elif (attributes := own_attributes(row)) and (named := [one for one in _HANDLERS if one in attributes]):
            path = next((attributes[name] for name in _PATHS if name in attributes), None)
            yield path, attributes[named[0]], attributes.get("methods")


def _route(prefix: str, pattern: Any, handler: Any, methods: Any) -> Route | None:
    text = pattern.pattern if isinstance(pattern, re.Pattern) else pattern
    if type(text) is not str or not text.lstrip("^").startswith("/"):
        return None
    is_regex = isinstance(pattern, re.Pattern) or re.search(r"[($^\\]", text)
    path, samples = as_path(text, 0) if is_regex else (from_braces(text), {})
    listed = tuple(verb for verb in VERBS if verb in (methods or ()))
    own = methods_of(getattr(handler, "view_class", handler)) if callable(handler) else ()
    declared = {Slot("path", name): Value(sample) for name, sample in samples.items()}
    return Route(prefix + path, listed or own or ("GET", "POST"), handler if callable(handler) else None, declared)
