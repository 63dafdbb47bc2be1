"""Flask."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from ...core.errors import describe
from ...core.inputs import Slot
from ...hooks import state
from ..session import Session
from . import flask_slots, flask_users
from .base import VERBS, Route
from .wsgi_app import WsgiApplication


class FlaskApplication(WsgiApplication):
    drives = ("flask.Flask",)
    watches_request = True

    def __init__(self, application: Any) -> None:
        super().__init__(application)
        application.log_exception = _note_exception
        # Sorting the rules is slow in a large application. Done here, every fork shares it.
        application.url_map.update()
        # As deployed, an error is a response and not a debugger.
        application.config.update(PROPAGATE_EXCEPTIONS=False, PRESERVE_CONTEXT_ON_EXCEPTION=False)
        application.config["EXPLAIN_TEMPLATE_LOADING"] = False
        # An outsider gets a token of their own with the form.
        application.config["WTF_CSRF_ENABLED"] = False
        self._create_tables()
        _note_handled_errors(application)

    def _create_tables(self) -> None:
        extension = self.application.extensions.get("sqlalchemy")
        if extension is not None:
            try:
                with self.application.app_context():
                    database = getattr(extension, "db", extension)
                    database.create_all()
                    database.session.remove()
            except Exception as error:
                self.assumptions.append(f"making the models' tables failed with {describe(error)}")

    def routes(self) -> list[Route]:
        return routes_in(self.application)

    def credentials(self, *, is_administrator: bool) -> Session | None:
        return flask_users.signed_in(self.application, is_administrator=is_administrator)

    def discovering(self, note: Callable[[Slot], None]) -> contextlib.AbstractContextManager[None]:
        return flask_slots.discovering(note)


def routes_in(application: Any) -> list[Route]:
    views = application.view_functions
    routes = [
        Route(rule.rule, tuple(verb for verb in VERBS if verb in (rule.methods or VERBS)), views.get(rule.endpoint))
        for rule in application.url_map.iter_rules()
        if rule.endpoint.rpartition(".")[2] != "static"
    ]
    return [route for route in routes if route.methods]


def _note_exception(details: tuple[Any, BaseException, Any]) -> None:
    state.note_error(details[1])


def _note_handled_errors(application: Any) -> None:
    """An application's own error page hides the error, which a repair needs."""
    handle = application.handle_user_exception

    def handle_user_exception(error: BaseException) -> Any:
        if not state.is_in_call:
            state.note_error(error)
        return handle(error)

    application.handle_user_exception = handle_user_exception
