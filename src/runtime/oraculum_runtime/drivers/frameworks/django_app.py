"""Django, on a SQLite database of its own with the project's migrations applied."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ... import state, workspace
from ...errors import describe
from ...inputs import Slot, Value
from ...observation import Response
from ...patterns import as_path
from ..accounts import PASSWORD, USER
from ..http import HOST, Request
from .base import VERBS, Route, methods_of
from .wsgi_app import WsgiApplication

# Django only compares the cookie with the header, so any client can make a pair up.
_CSRF_TOKEN = "a" * 32


class DjangoApplication(WsgiApplication):
    def __init__(self, settings: ModuleType) -> None:
        from django.core.management import call_command
        from django.core.signals import got_request_exception
        from django.core.wsgi import get_wsgi_application
        from django.db import connections

        os.environ["DJANGO_SETTINGS_MODULE"] = settings.__name__
        assumptions = _adjust(settings)
        super().__init__(get_wsgi_application())
        self.assumptions = assumptions
        got_request_exception.connect(_note_exception)
        # A migration that needs the real engine must not stop the routes that need no table.
        with contextlib.suppress(Exception):
            call_command("migrate", run_syncdb=True, verbosity=0, interactive=False, skip_checks=True)
        connections.close_all()

    def routes(self) -> list[Route]:
        from django.urls import get_resolver

        return list(_routes(get_resolver().url_patterns, "/", {}))

    def send(self, request: Request) -> Response:
        from django.conf import settings

        request = request.with_cookies({settings.CSRF_COOKIE_NAME: _CSRF_TOKEN})
        request.headers += [("X-CSRFToken", _CSRF_TOKEN)]
        if request.method != "GET" and all(name.lower() != "origin" for name, _ in request.headers):
            request.headers += [("Origin", f"https://{HOST}")]
        return super().send(request)

    def credentials(self) -> dict[str, str] | None:
        from django.contrib.auth import get_user_model
        from django.test import Client

        model, client = get_user_model(), Client()
        user, _ = model.objects.get_or_create(**{model.USERNAME_FIELD: USER}, defaults={"password": PASSWORD})
        client.force_login(user)
        return {name: cookie.value for name, cookie in client.cookies.items()}


def _adjust(settings: Any) -> list[str]:
    assumptions = []
    for alias, database in getattr(settings, "DATABASES", {}).items():
        if not str(database.get("ENGINE")).endswith("sqlite3"):
            assumptions.append(f"SQLite stands in for the `{alias}` database")
        # SQLite files that the checkout holds are kept, with their rows.
        if assumptions or not workspace.is_within(os.path.abspath(str(database.get("NAME"))), workspace.scratch):
            path = os.path.join(workspace.scratch, "tmp", f"{alias}.sqlite3")
            settings.DATABASES[alias] = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    settings.ALLOWED_HOSTS = [*getattr(settings, "ALLOWED_HOSTS", ()), HOST]
    settings.SECRET_KEY = getattr(settings, "SECRET_KEY", None) or "unset"
    # Debug pages are slow, and their echo of the request is not the application's.
    settings.DEBUG = False
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    return assumptions


def _note_exception(**_: Any) -> None:
    error = sys.exc_info()[1]
    state.seen.error = describe(error) if error else None


def _routes(patterns: Any, prefix: str, declared: dict[Slot, Value]) -> Iterator[Route]:
    for entry in patterns:
        if type(entry.pattern).__name__ == "RegexPattern":
            piece, samples = as_path(str(entry.pattern), len(declared))
        else:
            piece, samples = str(entry.pattern), {}
        inner = {**declared, **{Slot("path", name): Value(text) for name, text in samples.items()}}
        if hasattr(entry, "url_patterns"):
            if entry.app_name != "admin":
                yield from _routes(entry.url_patterns, prefix + piece, inner)
            continue
        view = entry.callback
        actions = tuple(verb for verb in VERBS if verb.lower() in (getattr(view, "actions", None) or ()))
        owner = getattr(view, "view_class", None) or getattr(view, "cls", None)
        yield Route(prefix + piece, actions or (methods_of(owner) if owner else ("GET", "POST")), view, inner)
