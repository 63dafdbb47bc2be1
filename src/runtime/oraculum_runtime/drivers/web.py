"""Enters a web application by one of its routes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from types import CodeType

from ..core import protocol
from ..core.errors import NotServed
from ..core.inputs import ACCOUNT, ADMINISTRATOR, AS_ADMINISTRATOR, FORM, GRANTED_ROW, Case, Slot, Value
from ..core.observation import Observation
from ..hooks import state
from ..services import sql_engine, sqlite_state
from . import accounts, examples, http, key_names, samples
from .applications import load_application
from .base import Entry
from .frameworks.base import Application
from .identity import PASSWORD
from .route_table import RouteTable, filled, start, table_of
from .session import Session

EVERY = "*"
# Code often checks that the body is an object, and not empty, before it asks for any member.
_SOME_OBJECT = Value('{"z": "z"}', ("literal",))
_MAX_WRITERS = 8
_MAX_READERS = 16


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
        self.is_signed_in, self.before = signed_in, before
        self._samples: dict[Slot, Value] = {}
        self._session: Session | None = None
        # Whether a case is the whole of one request, which is the usual and the fast way.
        self._is_plain = False

    def __str__(self) -> str:
        return f"{' '.join(self.before) + ', then ' if self.before else ''}{self.method} {self.path}"

    def to_json(self) -> protocol.RouteData:
        return protocol.RouteData(
            kind="route",
            method=self.method,
            path=self.path,
            app=self.app,
            view=self.view,
            signed_in=self.is_signed_in,
            before=list(self.before) if self.before else None,
        )

    @property
    def way(self) -> str:
        return self.view if self.view and not self.is_a_guess else f"{self.method} {self.path}"

    def _variant(self, *, signed_in: bool) -> WebEntry:
        entry = WebEntry(self.method, self.path, self.app, self.view, signed_in=signed_in, before=self.before)
        entry.is_a_guess = self.is_a_guess
        return entry

    @functools.cached_property
    def _application(self) -> Application:
        return load_application(self.app)

    @property
    def _table(self) -> RouteTable:
        return table_of(self._application)

    @property
    def _input_endpoint(self) -> tuple[str, str]:
        """Where the input goes."""
        return self.before or (self.method, self.path)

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

    def with_account(self) -> Entry | None:
        if self.is_signed_in or accounts.session_with(self._application) is None:
            return None
        return self._variant(signed_in=True)

    def with_administrator(self) -> Entry | None:
        return self._variant(signed_in=True) if accounts.administrator_of(self._application) else None

    def without_account(self) -> Entry | None:
        return self._variant(signed_in=False) if self.is_signed_in else None

    def writers(self) -> list[Entry]:
        endpoints = self._table.endpoints(("POST", "PUT"), self.path)
        return [WebEntry(*endpoint, self.app, None, signed_in=self.is_signed_in) for endpoint in endpoints]

    def after_writes(self, but: set[str]) -> list[Entry]:
        writers = self._table.endpoints(("POST", "PUT", "PATCH"), self.path)
        endpoints = [endpoint for endpoint in writers if " ".join(endpoint) not in but][:_MAX_WRITERS] or [
            self._input_endpoint
        ]
        signed_in = accounts.session_with(self._application) is not None
        reader = (self.method, self.path, self.app, self.view)
        return [
            WebEntry(
                *reader, self.slots if endpoint == self._input_endpoint else (), signed_in=signed_in, before=endpoint
            )
            for endpoint in endpoints
        ]

    def before_reads(self) -> list[Entry]:
        return [
            WebEntry(
                *endpoint, self.app, self.view, self.slots, signed_in=self.is_signed_in, before=self._input_endpoint
            )
            for endpoint in self._table.endpoints(("GET",), self.path)[:_MAX_READERS]
        ]

    def load(self) -> None:
        start(self._application)
        self._samples = self._table.samples(*self._input_endpoint)
        for where in self._samples:
            self.add_slot(where)
        self._is_plain = not (self.before or "<" in self.path or self._table.fixed(*self._input_endpoint))
        self._session = accounts.session_with(self._application) if self.is_signed_in else None

    def prepare(self, case: Case) -> None:
        if ACCOUNT in case.preconditions:
            accounts.session_with(self._application)
        if ADMINISTRATOR in case.preconditions or AS_ADMINISTRATOR in case.preconditions:
            accounts.administrator_of(self._application)

    def harmless(self, where: Slot) -> Value:
        if self._session and where.kind in ("form", "json") and (own := accounts.own_value(where.name)):
            return Value(own)
        if where == Slot("json", ""):
            return self._samples.get(where, _SOME_OBJECT)
        return self._samples.get(where) or Value(samples.by_name(where.name))

    def examples(self, where: Slot) -> list[Value]:
        piece = max(self._input_endpoint[1].split("/"), key=lambda part: len(part) * ("<" not in part))
        return examples.for_parameter(piece, where.name.rpartition(".")[2]) if piece and where.name else []

    def is_required(self, where: Slot) -> bool:
        return where.kind == "path"

    def discovering(self) -> contextlib.AbstractContextManager[None]:
        is_declared = bool(self._table.fixed(*self._input_endpoint))
        return contextlib.nullcontext() if is_declared else self._application.discovering(self.add_slot)

    def learn_from(self, functions: Iterable[CodeType]) -> None:
        if not self._application.watches_request and not self._table.fixed(*self._input_endpoint):
            for code in functions:
                for where in key_names.slots_in(code, self._input_endpoint[0] != "GET"):
                    self.add_slot(where)

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        seen.has_body = self._input_endpoint[0] != "GET"
        if seen.has_body and not self.before:
            seen.is_navigable = self.method == "POST" and not any(one.kind.startswith("json") for one in case.values)
        if self._is_plain and not (describe_request or case.preconditions):
            request = http.build(self.method, filled(self.path, case.values), case, seen)
            seen.response = self._application.send(self._session.attach(request) if self._session else request)
            return
        is_administrator = self.is_signed_in and AS_ADMINISTRATOR in case.preconditions
        sender = accounts.administrator_of(self._application) if is_administrator else self._session
        session, sent = sender.copy() if sender else Session(), []

        def send(method: str, path: str, values: dict[Slot, Value]) -> None:
            values = {**values, **self._table.fixed(method, path)}
            address = filled(path, {**self._table.samples(method, path), **values} if "<" in path else values)
            if FORM in case.preconditions and method != "GET":
                values = {**values, **self._fetch_form(address, session, values)}
            sent.append(http.build(method, address, Case(values), seen))
            if describe_request:
                seen.request = "\n\n".join(map(str, sent))
            seen.response = self._application.send(session.attach(sent[-1]))
            sql_engine.end_request()

        if describe_request:
            self._describe(case, seen)
        send(*self._input_endpoint, case.values)
        if self.before and seen.response is not None:
            session.learn(seen.response)
            if ADMINISTRATOR in case.preconditions:
                session = (accounts.administrator_of(self._application) or session).copy()
            send(self.method, self.path, self._reading(case))

    def _reading(self, case: Case) -> dict[Slot, Value]:
        values = {**self._table.samples(self.method, self.path), **dict(case.reading)}
        numbered = [where for where, value in values.items() if where.kind == "path" and value.text == "1"]
        # A route that names no row has made a new one, and that is the one to read.
        if numbered and "<" not in self._input_endpoint[1] and (newest := sqlite_state.newest_row()):
            values[numbered[-1]] = Value(str(newest))
        return values

    def _fetch_form(self, address: bytes, session: Session, values: dict[Slot, Value]) -> dict[Slot, Value]:
        with state.unrecorded():
            tokens = session.fetch_tokens(self._application.send, address)
        kind = "json" if any(where.kind.startswith("json") for where in values) else "form"
        return {Slot(kind, name): Value(token) for name, token in tokens.items()}

    def _describe(self, case: Case, seen: Observation) -> None:
        seen.is_stored = self.before is not None
        seen.assumptions += self._application.assumptions
        granted = case.tables_with(GRANTED_ROW)
        seen.access = "user" if self._session else "anonymous"
        if self.is_signed_in and AS_ADMINISTRATOR in case.preconditions:
            seen.access = "admin"
            seen.assume("the outsider has an administrator's account, and is signed in")
        elif self._session and granted:
            seen.access = "admin"
            seen.assume(f"the outsider's account has a row in {', '.join(granted)}, which no route was seen to give it")
        elif self._session:
            account = "the account that the set-up names" if accounts.configured_login else "an ordinary account"
            seen.assume(f"the outsider has {account}, and is signed in")
        elif ACCOUNT in case.preconditions and any(value.text == PASSWORD for value in case.values.values()):
            seen.access = "user"
            seen.assume("the outsider has an ordinary account")
        elif ACCOUNT in case.preconditions:
            seen.assume("somebody has an ordinary account")
        if FORM in case.preconditions:
            seen.assume("the outsider first fetches the form, for its CSRF token")
        if ADMINISTRATOR in case.preconditions:
            seen.assume("the victim who opens the page is an administrator")
