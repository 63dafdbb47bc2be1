"""Django, on a SQLite database of its own with the project's migrations applied."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ... import state
from ...errors import describe
from ...inputs import Slot, Value
from ...observation import Response
from ...patterns import as_path
from ...standins import column_limits, django_settings
from ..http import HOST, Request
from ..identity import ADMINISTRATOR, PASSWORD, USER
from ..session import Session
from . import django_slots
from .base import VERBS, Route, methods_of
from .wsgi_app import WsgiApplication

# Django only compares the cookie with the header, so any client can make a pair up.
_CSRF_TOKEN = "a" * 32


class DjangoApplication(WsgiApplication):
    makes_whole_accounts = True

    def __init__(self) -> None:
        from django.core.management import call_command
        from django.core.signals import got_request_exception
        from django.core.wsgi import get_wsgi_application
        from django.db import connections

        super().__init__(get_wsgi_application())
        self.assumptions += django_settings.assumptions
        got_request_exception.connect(_note_exception)
        quietly = {"run_syncdb": True, "verbosity": 0, "interactive": False, "skip_checks": True}
        try:
            call_command("migrate", **quietly)
        except Exception:
            _make_missing_tables()
        connections.close_all()
        for alias in django_settings.replaced:
            column_limits.enforce(connections[alias].settings_dict["NAME"])

    def routes(self) -> list[Route]:
        from django.conf import settings

        urls = __import__(settings.ROOT_URLCONF, fromlist=["urlpatterns"])
        return list(_routes(urls.urlpatterns, "/", {}))

    def discovering(self, note: Callable[[Slot], None]) -> contextlib.AbstractContextManager[None]:
        return django_slots.discovering(note)

    def send(self, request: Request) -> Response:
        if request.method == "GET":
            return super().send(request)
        from django.conf import settings

        request = request.with_cookies({settings.CSRF_COOKIE_NAME: _CSRF_TOKEN})
        request.headers += [("X-CSRFToken", _CSRF_TOKEN)]
        given = {name.lower() for name, _ in request.headers}
        own_site = (("Origin", f"https://{HOST}"), ("Referer", f"https://{HOST}/"))
        request.headers += [header for header in own_site if header[0].lower() not in given]
        return super().send(request)

    def credentials(self, *, is_administrator: bool) -> Session | None:
        from django.apps import apps
        from django.contrib.auth import get_user_model
        from django.test import Client

        model, client, name = get_user_model(), Client(), ADMINISTRATOR if is_administrator else USER
        user = model(**{model.USERNAME_FIELD: f"{name}@mail.invalid" if "mail" in model.USERNAME_FIELD else name})
        user = model.objects.filter(**{model.USERNAME_FIELD: user.get_username()}).first() or user
        user.set_password(PASSWORD)
        for flag in ("is_staff", "is_superuser") if is_administrator else ():
            with contextlib.suppress(AttributeError):
                setattr(user, flag, True)
        user.save()
        client.force_login(user)
        session = Session({name: cookie.value for name, cookie in client.cookies.items()})
        if apps.is_installed("rest_framework.authtoken"):
            token, _ = apps.get_model("authtoken", "Token").objects.get_or_create(user=user)
            session.headers["Authorization"] = f"Token {token.key}"
        elif tokens := sys.modules.get("rest_framework_simplejwt.tokens"):
            session.token = str(tokens.AccessToken.for_user(user))
        return session


def _make_missing_tables() -> None:
    """A migration that needs the real engine must not cost the tables that come after it."""
    from django.apps import apps
    from django.db import connection

    for model in apps.get_models():
        with contextlib.suppress(Exception), connection.schema_editor() as editor:
            editor.create_model(model)


def _note_exception(**_: Any) -> None:
    error = sys.exc_info()[1]
    state.seen.error = describe(error) if error else None


def _routes(patterns: Any, prefix: str, declared: dict[Slot, Value]) -> Iterator[Route]:
    for entry in patterns:
        # Before Django 2, an entry is its own pattern, and always a regular expression.
        pattern = getattr(entry, "pattern", entry)
        if type(pattern).__name__ == "RoutePattern":
            piece, samples = str(pattern), dict[str, str]()
        else:
            piece, samples = as_path(pattern.regex.pattern, len(declared))
        inner = {**declared, **{Slot("path", name): Value(text) for name, text in samples.items()}}
        if hasattr(entry, "url_patterns"):
            if entry.app_name not in ("admin", "djdt"):
                yield from _routes(entry.url_patterns, prefix + piece, inner)
            continue
        view = entry.callback
        actions = tuple(verb for verb in VERBS if verb.lower() in (getattr(view, "actions", None) or ()))
        owner = getattr(view, "view_class", None) or getattr(view, "cls", None)
        if "<format>" not in piece and "drf_format_suffix" not in piece:
            yield Route(prefix + piece, actions or (methods_of(owner) if owner else ("GET", "POST")), view, inner)
