"""Django, on a SQLite database of its own with the project's migrations applied."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...core.inputs import Slot, Value
from ...core.observation import Response
from ...core.patterns import as_path
from ...hooks import state
from ...services import django_database, django_settings
from ..http import HOST, Request
from ..identity import ADMINISTRATOR, PASSWORD, USER
from ..session import Session
from . import django_slots
from .base import VERBS, Route, methods_of
from .wsgi_app import WsgiApplication

# Django only compares the cookie with the header, so any client can make a pair up.
_CSRF_TOKEN = "a" * 32


class DjangoApplication(WsgiApplication):
    drives = ("django.BaseHandler",)
    makes_whole_accounts = True

    def __init__(self, handler: Any = None) -> None:
        from django.core.signals import got_request_exception
        from django.core.wsgi import get_wsgi_application

        super().__init__(handler or get_wsgi_application())
        got_request_exception.connect(_note_exception)
        django_database.migrate()
        self.assumptions += django_settings.assumptions + django_database.assumptions

    def routes(self) -> list[Route]:
        from django.conf import settings

        urls = __import__(settings.ROOT_URLCONF, fromlist=["urlpatterns"])
        return list(_routes(urls.urlpatterns, "/", {}))

    def unlisted_pages(self) -> list[str]:
        from django.urls import NoReverseMatch, reverse

        with contextlib.suppress(NoReverseMatch):
            return [reverse("admin:index")]
        return []

    def discovering(self, note: Callable[[Slot], None]) -> contextlib.AbstractContextManager[None]:
        return django_slots.discovering(note)

    def send(self, request: Request) -> Response:
        return super().send(self.with_csrf_token(request))

    def with_csrf_token(self, request: Request) -> Request:
        if request.method == "GET":
            return request
        from django.conf import settings

        # A form that was fetched has a token that goes with the cookie which came with it.
        pairs = (pair.partition("=") for name, text in request.headers if name == "Cookie" for pair in text.split("; "))
        token = next((text for name, _, text in pairs if name == settings.CSRF_COOKIE_NAME and text.isalnum()), "")
        token = token if len(token) >= len(_CSRF_TOKEN) else _CSRF_TOKEN
        request = request.with_cookies({settings.CSRF_COOKIE_NAME: token})
        header = getattr(settings, "CSRF_HEADER_NAME", "HTTP_X_CSRFTOKEN").removeprefix("HTTP_").replace("_", "-")
        given = {name.lower() for name, _ in request.headers}
        usual = ((header, token), ("Origin", f"https://{HOST}"), ("Referer", f"https://{HOST}/"))
        request.headers += [pair for pair in usual if pair[0].lower() not in given]
        return request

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


def _note_exception(**_: Any) -> None:
    state.note_error(sys.exc_info()[1])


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
