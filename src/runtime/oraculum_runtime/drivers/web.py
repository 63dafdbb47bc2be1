"""Enters a web application by one request, from somebody with no account."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from types import CodeType

from ..core import protocol
from ..core.errors import NotServed
from ..core.inputs import Case, Slot, Value
from ..core.observation import Observation
from ..services import storage
from . import asked, examples, http, key_names, samples
from .applications import load_application
from .base import Entry
from .frameworks.base import Application
from .route_table import RouteTable, filled, start, table_of

EVERY = "*"


def route(method: str, path: str, *, app: str, view: str | None = None, slots: Iterable[Slot] = ()) -> Entry:
    """A route of a web application.

    `app` is `file.py:name`, an application or its factory. `view` is `file.py:function`; with it, the path
    is completed from the application's own table, so prefixes need not be known. `"*"` as the path means
    whichever routes reach the sink.
    """
    return WebEntry(method, path, app, view, slots)


class WebEntry(Entry):
    is_web = True

    def __init__(self, method: str, path: str, app: str, view: str | None, slots: Iterable[Slot] = ()) -> None:
        super().__init__(slots)
        self.method, self.path, self.app, self.view = method, path, app, view
        self._samples: dict[Slot, Value] = {}
        self._fixed: dict[Slot, Value] = {}

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def to_json(self) -> protocol.RouteData:
        return protocol.RouteData(kind="route", method=self.method, path=self.path, app=self.app, view=self.view)

    @property
    def way(self) -> str:
        return self.view if self.view and not self.is_a_guess else f"{self.method} {self.path}"

    @functools.cached_property
    def _application(self) -> Application:
        return load_application(self.app)

    @property
    def _table(self) -> RouteTable:
        return table_of(self._application)

    @property
    def _input_endpoint(self) -> tuple[str, str]:
        """Where the input goes."""
        return self.method, self.path

    def alternatives(self) -> list[Entry]:
        if self.view is None and self.path != EVERY:
            return [self]
        start(self._application)
        routes = self._table.by_view.get(self.view, []) if self.view else []
        if self.view and not routes and self._application.watches_request and self.path != EVERY:
            raise NotServed(
                f"{self.app}, as it is deployed, has no route to {self.view}; "
                "if a setting or another application adds one, name that in oraculum.toml"
            )
        # A function that takes the request and is no view is a helper or middleware, which any route may reach.
        are_guesses, routes = not routes, routes or self._table.routes
        named = [
            one for one in routes if self.method in one.methods and self.path != "/" and one.path.endswith(self.path)
        ]
        endpoints = [
            (method, one.path)
            for one in named or routes
            for method in ([self.method] if self.method in one.methods else one.methods)
        ]
        entries = [WebEntry(*endpoint, self.app, self.view, self.slots) for endpoint in dict.fromkeys(endpoints)]
        for entry in entries:
            entry.is_a_guess = are_guesses
        return list(entries)

    def load(self) -> None:
        start(self._application)
        self._samples = self._table.samples(*self._input_endpoint)
        self._fixed = self._table.fixed(*self._input_endpoint)
        for where in self._samples:
            self.add_slot(where)

    def prepare(self, case: Case) -> None:
        storage.return_to()

    def harmless(self, where: Slot) -> Value:
        return self._samples.get(where) or next(iter(asked.suggestions.get(where, ())), samples.for_slot(where))

    def examples(self, where: Slot) -> list[Value]:
        piece = max(self._input_endpoint[1].split("/"), key=lambda part: len(part) * ("<" not in part))
        from_tests = examples.for_parameter(piece, where.name.rpartition(".")[2]) if piece and where.name else []
        return [*asked.suggestions.get(where, ()), *from_tests]

    def is_required(self, where: Slot) -> bool:
        return where.kind == "path"

    def discovering(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._fixed else asked.discovering(self._application, self.add_slot)

    def learn_from(self, functions: Iterable[CodeType]) -> None:
        has_body = self._input_endpoint[0] != "GET"
        # A route whose JSON body is declared reads no form, whatever keys its code looks up.
        is_json = any(where.kind == "json" for where in self._samples)
        if not self._application.watches_request and not self._fixed:
            for code in functions:
                asked.suggestions.update({where: [Value(text)] for where, text in key_names.pairs_in(code).items()})
                for where in key_names.slots_in(code, has_body):
                    if not (is_json and where.kind == "form"):
                        self.add_slot(where)

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        values = {**self._samples, **case.values} if "<" in self.path else case.values
        whole = case.with_values({**case.values, **self._fixed}) if self._fixed else case
        request = http.build(self.method, filled(self.path, values), whole, seen)
        seen.is_navigable = http.is_navigable(self.method, case.values)
        if describe_request:
            seen.request, seen.access = str(request), "anonymous"
            seen.assumptions += self._application.assumptions
        asked.note_request(request, case.values)
        seen.response = self._application.send(request)
