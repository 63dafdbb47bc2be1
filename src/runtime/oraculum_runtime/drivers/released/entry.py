"""A route with preconditions: an account, a fetched form, rows, or one earlier request."""

from __future__ import annotations

from ...core.inputs import ACCOUNT, ADMINISTRATOR, AS_ADMINISTRATOR, FORM, GRANTED_ROW, Case, Slot, Value
from ...core.observation import Observation
from ...hooks import state
from ...services import storage
from ...services.tables import live
from .. import http
from ..identity import PASSWORD
from ..route_table import filled
from ..session import Session, configured_login
from ..web import WebEntry
from . import accounts


class ReleasedEntry(WebEntry):
    def __init__(self, route: WebEntry, *, signed_in: bool, before: tuple[str, str] | None) -> None:
        """With `before`, a method and a path, the input goes to that route, and this one is then only read."""
        super().__init__(route.method, route.path, route.app, route.view)
        self.is_signed_in, self.before = signed_in, before
        self._session: Session | None = None

    @property
    def _input_endpoint(self) -> tuple[str, str]:
        return self.before or (self.method, self.path)

    def load(self) -> None:
        super().load()
        self._session = accounts.session_with(self._application) if self.is_signed_in else None

    def prepare(self, case: Case) -> None:
        if ACCOUNT in case.preconditions:
            accounts.session_with(self._application)
        if ADMINISTRATOR in case.preconditions or AS_ADMINISTRATOR in case.preconditions:
            accounts.administrator_of(self._application)

    def call(self, case: Case, seen: Observation, *, describe_request: bool) -> None:
        seen.is_navigable = bool(self.before) or http.is_navigable(self.method, case.values)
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
            storage.end_request()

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
        if numbered and "<" not in self._input_endpoint[1] and (newest := live.newest_row()):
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
            account = "the account that the set-up names" if configured_login else "an ordinary account"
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
