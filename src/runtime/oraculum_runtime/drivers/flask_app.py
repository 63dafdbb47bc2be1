"""Enters a Flask application by one of its routes."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Iterable
from typing import Any

from .. import state, workspace
from ..errors import Blocked, describe
from ..inputs import Case, Slot, Value
from ..markers import HARMLESS
from ..observation import Observation
from ..standins.imports import after_import
from . import flask_slots, http, loader, wsgi
from .base import Entry

_VARIABLE = re.compile(r"<(?:(\w+)(?:\((.*?)\))?:)?(\w+)>")
_SAMPLES = {"int": "1", "float": "1.0", "uuid": "00000000-0000-4000-8000-000000000001"}
_applications: dict[str, Any] = {}
_started: list[Any] = []


def route(method: str, path: str, *, app: str, view: str | None = None, slots: Iterable[Slot] = ()) -> Entry:
    """A Flask route.

    `app` is `file.py:name`, an application or its factory. `view` is `file.py:function`; with it, the
    path is completed from the application's own URL map, so prefixes need not be known.
    """
    return _Route(method, path, app, view, slots)


class _Route(Entry):
    def __init__(self, method: str, path: str, app: str, view: str | None, slots: Iterable[Slot]) -> None:
        super().__init__(slots)
        self.method, self.path, self.app, self.view = method, path, app, view
        self._application: Any = None
        self._pieces: list[bytes | Slot] = []
        self._samples: dict[Slot, str] = {}

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": "route", "method": self.method, "path": self.path, "app": self.app, "view": self.view}

    def load(self) -> None:
        self._application = load_application(self.app)
        if self.view is not None:
            self._complete_path(self.view)
        self._pieces, position = [], 0
        for match in _VARIABLE.finditer(self.path):
            converter, options, name = match.groups()
            where = Slot("path", name)
            first_choice = options.split(",")[0].strip("'\" ") if converter == "any" and options else HARMLESS
            self._samples[where] = _SAMPLES.get(converter, first_choice)
            self._pieces += [self.path[position : match.start()].encode(), where]
            self.add_slot(where)
            position = match.end()
        self._pieces.append(self.path[position:].encode())

    def _complete_path(self, view: str) -> None:
        rules = self._rules(view)
        if not rules:
            # A module may add its routes to an application that does not import it.
            loader.import_file(view.rpartition(":")[0])
            rules = self._rules(view)
        if not rules:
            raise Blocked(f"{self.app} does not serve {view}; name the way in with `override --entry`")
        best = max(rules, key=lambda rule: (self.method in (rule.methods or ()), rule.rule.endswith(self.path)))
        self.path = best.rule
        if best.methods and self.method not in best.methods:
            self.method = min(best.methods - {"HEAD", "OPTIONS"} or best.methods)

    def _rules(self, view: str) -> list[Any]:
        application = self._application
        endpoints = _endpoints(application).get(view, ())
        return [rule for endpoint in endpoints for rule in application.url_map.iter_rules(endpoint)]

    def harmless(self, where: Slot) -> Value:
        return Value(self._samples.get(where, HARMLESS))

    def is_required(self, where: Slot) -> bool:
        return where.kind == "path"

    def discovering(self) -> contextlib.AbstractContextManager[None]:
        return flask_slots.discovering(self.add_slot)

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        path = b"".join(
            piece if isinstance(piece, bytes) else case.values.get(piece, self.harmless(piece)).data()
            for piece in self._pieces
        )
        request = http.build(self.method, path, case, seen)
        if describe_request:
            seen.request = str(request)
        seen.response = wsgi.send(self._application, request)


def _never_serve(flask_app: Any) -> None:
    flask_app.Flask.run = lambda application, *_, **__: _started.append(application)


after_import("flask.app", _never_serve)


def load_application(reference: str) -> Any:
    if reference not in _applications:
        found = loader.find_object(reference)
        if inspect.isfunction(found):
            found = _call_factory(reference, found)
        if not hasattr(found, "url_map"):
            raise Blocked(f"{reference} is not a Flask application; name the way in with `override --entry`")
        found.log_exception = _note_exception
        # Sorting the rules is slow in a large application. Done here, every fork shares it.
        found.url_map.update()
        _endpoints(found)
        _applications[reference] = found
    return _applications[reference]


def _call_factory(reference: str, factory: Any) -> Any:
    try:
        made = factory()
    except BaseException as error:
        raise Blocked(loader.explain(f"calling {reference}", error)) from error
    if isinstance(made, tuple):
        made = next((part for part in made if hasattr(part, "url_map")), None)
    return _started[-1] if made is None and _started else made


def _note_exception(details: tuple[Any, BaseException, Any]) -> None:
    state.seen.error = describe(details[1])


_endpoint_cache: dict[tuple[int, int], dict[str, list[str]]] = {}


def _endpoints(application: Any) -> dict[str, list[str]]:
    """The endpoints that lead to each `file.py:function`."""
    key = (id(application), len(application.view_functions))
    if key not in _endpoint_cache:
        index = _endpoint_cache[key] = {}
        for endpoint, view in application.view_functions.items():
            for name in _functions_behind(view, set()):
                index.setdefault(name, []).append(endpoint)
    return _endpoint_cache[key]


def _functions_behind(view: Any, visited: set[int]) -> set[str]:
    """Looks through decorators, with or without `functools.wraps`, and through class-based views."""
    if id(view) in visited:
        return set()
    visited.add(id(view))
    inner: list[Any]
    if inspect.isclass(view):
        inner = [member for owner in view.__mro__ for member in vars(owner).values() if inspect.isfunction(member)]
    else:
        inner = [getattr(view, name, None) for name in ("__wrapped__", "view_class", "__func__", "func")]
    names = set()
    if inspect.isfunction(view):
        code = view.__code__
        if workspace.is_target(code.co_filename):
            names.add(f"{workspace.relative(code.co_filename)}:{code.co_name}")
        for cell in view.__closure__ or ():
            with contextlib.suppress(ValueError):
                inner.append(cell.cell_contents if inspect.isfunction(cell.cell_contents) else None)
    return names.union(*(_functions_behind(item, visited) for item in inner if item is not None))
