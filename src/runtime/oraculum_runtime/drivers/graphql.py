"""Makes a route of each field that a GraphQL endpoint offers, with the field's arguments as its slots."""

from __future__ import annotations

import contextlib
import gc
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..core.inputs import Case, Slot, Value
from ..core.observation import Observation
from . import http, samples
from .frameworks.base import ANY_PATH, Application, Route

Type = dict[str, Any]

_ENDPOINT = re.compile(r"(graphql|/gql)/?$")
_REFERENCE = "{ kind name ofType { kind name ofType { kind name ofType { kind name } } } }"
_TYPED = f"name type {_REFERENCE}"
_TYPE = f"kind name enumValues {{ name }} fields {{ {_TYPED} args {{ {_TYPED} }} }} inputFields {{ {_TYPED} }}"
_INTROSPECTION = f"{{ __schema {{ queryType {{ name }} mutationType {{ name }} types {{ {_TYPE} }} }} }}"
_SCALARS = {"Int": "1", "Float": "1", "Boolean": "true"}
_TEXTS = {"ID": "1", "Date": "2000-01-01", "DateTime": "2000-01-01T00:00:00"}
_MAX_DEPTH = 3


def operations(application: Application, routes: list[Route]) -> list[Route]:
    if "graphql" not in sys.modules:
        return []
    paths = dict.fromkeys("/" if one.path == ANY_PATH else one.path for one in routes if _may_be_endpoint(one))
    schemas = ((path, _ask(application, path) or _read_in_process()) for path in paths)
    return [route for path, schema in schemas if schema for route in _Schema(schema).routes(path)]


def _may_be_endpoint(route: Route) -> bool:
    view = getattr(route.handler, "view_class", type(route.handler))
    return route.path == ANY_PATH or bool(_ENDPOINT.search(route.path)) or "GraphQL" in view.__name__


def _ask(application: Application, path: str) -> Any:
    request = http.build("POST", path.encode(), Case({Slot("json", "query"): Value(_INTROSPECTION)}), Observation())
    with contextlib.suppress(Exception):
        return json.loads(application.send(request).body)["data"]["__schema"]
    return None


def _read_in_process() -> Any:
    """An endpoint that hides its schema still serves it to whoever guesses the names."""
    library = sys.modules["graphql"]
    execute = getattr(library, "graphql_sync", library.graphql)
    for schema in (thing for thing in gc.get_objects() if issubclass(type(thing), library.GraphQLSchema)):
        with contextlib.suppress(Exception):
            return execute(schema, _INTROSPECTION).data["__schema"]
    return None


class _Schema:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.roots = {kind: schema[f"{kind}Type"] for kind in ("query", "mutation") if schema[f"{kind}Type"]}
        self.types: dict[str, Type] = {one["name"]: one for one in schema["types"]}

    def routes(self, path: str) -> Iterator[Route]:
        for kind, root in self.roots.items():
            for chain in self._chains(self.types[root["name"]], ()):
                yield self._route(path, kind, chain)

    def _named(self, reference: Type) -> Type:
        return self._named(reference["ofType"]) if reference.get("ofType") else self.types.get(reference["name"], {})

    def _chains(self, owner: Type, above: tuple[Type, ...]) -> Iterator[tuple[Type, ...]]:
        """The path to each top-level field, and to each nested field that takes arguments."""
        for field in owner.get("fields") or ():
            if field["args"] or not above:
                yield (*above, field)
            if len(above) + 1 < _MAX_DEPTH and field not in above:
                yield from self._chains(self._named(field["type"]), (*above, field))

    def _route(self, path: str, kind: str, chain: tuple[Type, ...]) -> Route:
        inner = self._named(chain[-1]["type"])
        plain = [one["name"] for one in inner.get("fields") or () if not one["args"] and self._is_leaf(one["type"])]
        selection = "" if self._is_leaf(chain[-1]["type"]) else f" {{ {' '.join(['__typename', *plain])} }}"
        variables: dict[str, Type] = {}
        for field in reversed(chain):
            given = []
            for argument in field["args"]:
                name = argument["name"] + ("" if argument["name"] not in variables else str(len(variables)))
                variables[name] = argument["type"]
                given.append(f"{argument['name']}: ${name}")
            selection = f" {{ {field['name']}{_listed(given)}{selection} }}"
        heading = _listed([f"${name}: {_written(reference)}" for name, reference in variables.items()])
        slots = dict(pair for name, one in variables.items() for pair in self._slots(f"variables.{name}", one, 0))
        label = f"{path}#{kind}.{'.'.join(field['name'] for field in chain)}"
        return Route(label, ("POST",), None, slots, {Slot("json", "query"): Value(kind + heading + selection)})

    def _is_leaf(self, reference: Type) -> bool:
        return self._named(reference).get("kind") in ("SCALAR", "ENUM")

    def _slots(self, name: str, reference: Type, depth: int) -> Iterator[tuple[Slot, Value]]:
        if reference.get("ofType"):
            yield from self._slots(f"{name}.0" if reference["kind"] == "LIST" else name, reference["ofType"], depth)
            return
        named = self._named(reference)
        if reference["kind"] == "INPUT_OBJECT":
            for field in named["inputFields"] if depth < _MAX_DEPTH else ():
                yield from self._slots(f"{name}.{field['name']}", field["type"], depth + 1)
        elif reference["name"] in _SCALARS:
            yield Slot("json", name), Value(_SCALARS[reference["name"]], ("literal",))
        else:
            choices = [one["name"] for one in named.get("enumValues") or ()]
            yield Slot("json", name), Value(next(iter(choices), _TEXTS.get(reference["name"], samples.by_name(name))))


def _listed(parts: list[str]) -> str:
    return f"({', '.join(parts)})" if parts else ""


def _written(reference: Type) -> str:
    if not reference.get("ofType"):
        return str(reference["name"])
    return f"[{_written(reference['ofType'])}]" if reference["kind"] == "LIST" else f"{_written(reference['ofType'])}!"
