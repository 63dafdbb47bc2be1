"""Enters a web application by one of its routes."""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable
from types import CodeType
from typing import Any

from ..errors import Blocked
from ..inputs import Case, Slot, Value
from ..markers import HARMLESS
from ..observation import Observation
from ..standins import sqlite_state
from . import accounts, http, key_names, loader
from .base import Entry
from .frameworks.base import ANY_PATH, Application, Route
from .startup import load_application
from .views import functions_behind

EVERY = "*"
_VARIABLE = re.compile(r"<(?:(\w+)(?:\((.*?)\))?:)?(\w+)>")
_SAMPLES = {"int": "1", "float": "1.0", "uuid": "00000000-0000-4000-8000-000000000001"}
_LEAVES = re.compile(r"log[-_]?(out|off)|sign[-_]?out|shutdown")
# Code often checks that the body is an object, and not empty, before it asks for any member.
_SOME_OBJECT = Value('{"z": "z"}', ("literal",))
_MOST_ROUTES = 300
_MOST_WRITERS = 8


def route(method: str, path: str, *, app: str, view: str | None = None, slots: Iterable[Slot] = ()) -> Entry:
    """A route of a web application.

    `app` is `file.py:name`, an application or its factory. `view` is `file.py:function`; with it, the path
    is completed from the application's own table, so prefixes need not be known. `"*"` as the path means
    whichever routes reach the sink.
    """
    return WebEntry(method, path, app, view, slots)


class WebEntry(Entry):
    def __init__(
        self,
        method: str,
        path: str,
        app: str,
        view: str | None,
        slots: Iterable[Slot] = (),
        *,
        signed_in: bool = False,
        before: tuple[str, str] | None = None,
    ) -> None:
        """With `before`, a method and a path, the input goes to that route, and this one is then only read."""
        super().__init__(slots)
        self.method, self.path, self.app, self.view = method, path, app, view
        self.signed_in, self.before = signed_in, before
        self._samples: dict[Slot, Value] = {}
        self._session: accounts.Session | None = None

    def __str__(self) -> str:
        return f"{' '.join(self.before) + ', then ' if self.before else ''}{self.method} {self.path}"

    def to_json(self) -> dict[str, Any]:
        where = {"method": self.method, "path": self.path, "app": self.app, "view": self.view}
        return {"kind": "route", **where, "signed_in": self.signed_in, "before": self.before}

    @functools.cached_property
    def _application(self) -> Application:
        return load_application(self.app)

    def alternatives(self) -> list[Entry]:
        if self.view is None and self.path != EVERY:
            return [self]
        routes = self._routes_to(self.view) if self.view else []
        if self.view and not routes and self._application.watches_request:
            raise Blocked(f"{self.app} does not serve {self.view}; set `application` in oraculum.toml")
        # A function that takes the request and is no view is a helper or middleware, which any route may reach.
        routes = routes or [one for one in _table(self._application)[0] if not _LEAVES.search(one.path)]
        named = [
            one for one in routes if self.method in one.methods and self.path != "/" and one.path.endswith(self.path)
        ]
        doors = [
            (method, one.path)
            for one in named or routes
            for method in ([self.method] if self.method in one.methods else one.methods)
        ]
        return [WebEntry(*door, self.app, self.view, self.slots) for door in list(dict.fromkeys(doors))[:_MOST_ROUTES]]

    def _routes_to(self, view: str) -> list[Route]:
        if view not in _table(self._application)[1]:
            # A module may add its routes to an application that does not import it.
            loader.import_file(view.rpartition(":")[0])
            _table.cache_clear()
        return _table(self._application)[1].get(view, [])

    def with_account(self) -> Entry | None:
        if self.signed_in or _session_with(self._application) is None:
            return None
        return WebEntry(self.method, self.path, self.app, self.view, signed_in=True, before=self.before)

    def after_writes(self) -> list[Entry]:
        routes = [one for one in _table(self._application)[0] if not _LEAVES.search(one.path)]
        doors = [(method, one.path) for one in routes for method in one.methods if method in ("POST", "PUT", "PATCH")]
        # Routes that belong together tend to start alike.
        doors.sort(key=lambda door: -sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, door[1], self.path))))
        signed_in = _session_with(self._application) is not None if doors else False
        reader = (self.method, self.path, self.app, self.view)
        return [WebEntry(*reader, signed_in=signed_in, before=door) for door in doors[:_MOST_WRITERS]]

    def load(self) -> None:
        method, path = self.before or (self.method, self.path)
        known = _table(self._application)[2].get((method, path))
        self._samples = {**_path_samples(path), **(known.declared if known else {})}
        for where in self._samples:
            self.add_slot(where)
        self._session = _session_with(self._application) if self.signed_in else None

    def harmless(self, where: Slot) -> Value:
        if self._session and where.kind in ("form", "json") and (own := accounts.own_value(where.name)):
            return Value(own)
        return self._samples.get(where, _SOME_OBJECT if where == Slot("json", "") else Value(HARMLESS))

    def is_required(self, where: Slot) -> bool:
        return where.kind == "path"

    def discovering(self) -> contextlib.AbstractContextManager[None]:
        return self._application.discovering(self.add_slot)

    def learn_from(self, functions: Iterable[CodeType]) -> None:
        if not self._application.watches_request:
            has_body = (self.before or (self.method,))[0] != "GET"
            for code in functions:
                for where in key_names.slots_in(code, has_body):
                    self.add_slot(where)

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        method, path = self.before or (self.method, self.path)
        requests = [http.build(method, _filled(path, {**self._samples, **case.values}), case, seen)]
        if self.before:
            known = _table(self._application)[2].get((self.method, self.path))
            samples = {**_path_samples(self.path), **(known.declared if known else {})}
            requests.append(http.build(self.method, _filled(self.path, samples), Case(), seen))
        if describe_request:
            seen.request = "\n\n".join(map(str, requests))
            seen.is_stored = self.before is not None
            seen.assumptions += self._application.assumptions
            if self._session:
                account = "the account that the set-up names" if accounts.given_login else "an ordinary account"
                seen.assume(f"the outsider has {account}, and is signed in")
        session = self._session.copy() if self._session else accounts.Session()
        for request in requests:
            if seen.response is not None:
                session.learn(seen.response)
            seen.response = self._application.send(session.attach(request))


@functools.cache
def _table(application: Application) -> tuple[list[Route], dict[str, list[Route]], dict[tuple[str, str], Route]]:
    """All routes, those that lead to each `file.py:function`, and each by its method and path."""
    routes = application.routes()
    by_view: dict[str, list[Route]] = {}
    for one in routes:
        for name in functions_behind(one.handler, set()):
            by_view.setdefault(name, []).append(one)
    return routes, by_view, {(method, one.path): one for one in routes for method in one.methods}


def warm(app: str) -> None:
    _table(load_application(app))


@functools.cache
def _session_with(application: Application) -> accounts.Session | None:
    session = accounts.sign_in(application)
    sqlite_state.keep_as_is()
    return session


def _path_samples(path: str) -> dict[Slot, Value]:
    samples = {}
    for converter, options, name in _VARIABLE.findall(path):
        first_choice = options.split(",")[0].strip("'\" ") if converter == "any" and options else HARMLESS
        samples[Slot("path", name)] = Value(_SAMPLES.get(converter, first_choice))
    return samples


def _filled(path: str, values: dict[Slot, Value]) -> bytes:
    if "<" not in path:
        return path.encode()
    filled = _VARIABLE.sub(lambda match: values[Slot("path", match[3])].wire(), path).encode("utf-8", "surrogateescape")
    return b"/" + filled.removeprefix(b"/") if path == ANY_PATH else filled
