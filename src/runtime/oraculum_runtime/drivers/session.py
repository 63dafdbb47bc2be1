"""What a browser or an API client keeps from one request to the next."""

from __future__ import annotations

import contextlib
import copy
import html
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from email.message import Message
from http.cookiejar import CookieJar, DefaultCookiePolicy
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote_from_bytes, unquote
from urllib.request import Request as Address

from ..core.inputs import Case
from ..core.observation import Observation, Response
from . import http, pages

TOKEN_NAME = re.compile(r"(access|auth|id)?_?token|access|jwt|key", re.IGNORECASE)
CSRF_NAME = re.compile(r"[cx]srf|^_token$|authenticity", re.IGNORECASE)
_CSRF_HEADERS = ("X-CSRF-Token", "X-CSRFToken", "X-XSRF-Token", "CSRF-Token")
# In a hidden field, a meta tag or a script's variable.
_CSRF_IN_PAGE = re.compile(
    r"""[cx]srf[\w-]*["']?(?:\s*[:=]\s*|\s[^<>]{0,80}?\b(?:value|content)=)["']([\w.:|+/=#-]{16,})["']""", re.IGNORECASE
)

# What the spec's set-up says about signing in.
configured_login: dict[str, Any] = {}


class _AnyDomain(DefaultCookiePolicy):
    """The application takes itself for whatever host its settings name."""

    def _allow(self, *_: Any) -> bool:
        return True

    set_ok_domain = set_ok_path = return_ok_domain = domain_return_ok = _allow  # type: ignore[assignment]


def _address(path: bytes) -> Address:
    return Address(f"https://{http.HOST}/{quote_from_bytes(path.removeprefix(b'/'))}")


class Session:
    def __init__(
        self, cookies: Mapping[str, str] = {}, token: str | None = None, headers: Mapping[str, str] = {}
    ) -> None:
        self._jar = CookieJar(_AnyDomain())
        self.token, self.headers = token, dict(headers)
        # The last that a page or a cookie showed, which the page's script would send.
        self.csrf_token: str | None = None
        # What it has said over each WebSocket, by path.
        self.messages: dict[bytes, tuple[bytes, ...]] = {}
        self.learn(Response("", [("Set-Cookie", f"{name}={text}; Path=/") for name, text in cookies.items()], ""))

    @property
    def cookies(self) -> dict[str, str]:
        return {cookie.name: cookie.value or "" for cookie in self._jar}

    def copy(self) -> Session:
        other = copy.copy(self)
        other._jar, other.headers = CookieJar(_AnyDomain()), dict(self.headers)
        for cookie in self._jar:
            other._jar.set_cookie(cookie)
        return other

    def attach(self, request: http.Request) -> http.Request:
        own = {**({"Authorization": f"Bearer {self.token}"} if self.token else {}), **self.headers}
        if own:
            others = [header for header in request.headers if header[0].lower() not in map(str.lower, own)]
            request = replace(request, headers=[*others, *own.items()])
        address = _address(request.path)
        self._jar.add_cookie_header(address)
        pairs = (pair.partition("=") for pair in address.get_header("Cookie", "").split("; ") if pair)
        return request.with_cookies({name: text for name, _, text in pairs})

    def with_csrf_headers(self, request: http.Request) -> http.Request:
        if request.method == "GET" or self.csrf_token is None:
            return request
        given = {name.lower() for name, _ in request.headers}
        more = [(name, self.csrf_token) for name in _CSRF_HEADERS if name.lower() not in given]
        return replace(request, headers=[*request.headers, *more])

    def learn(self, response: Response, path: bytes = b"/") -> None:
        if lines := response.headers_named("set-cookie"):
            headers = Message()
            for line in lines:
                headers["Set-Cookie"] = line.strip()
            reply: Any = SimpleNamespace(info=lambda: headers)
            self._jar.extract_cookies(reply, _address(path))

    def learn_csrf_token(self, response: Response, page: str) -> None:
        named = (line.partition(";")[0].partition("=") for line in response.headers_named("set-cookie"))
        self.csrf_token = next((unquote(text) for name, _, text in named if CSRF_NAME.search(name)), self.csrf_token)
        if ("srf" in page or "SRF" in page) and (found := _CSRF_IN_PAGE.search(page)):
            self.csrf_token = html.unescape(found[1])

    def learn_token(self, response: Response) -> None:
        """Only for the answer to signing in or up. In any other, a member named `key` or `token` is data."""
        with contextlib.suppress(ValueError, AttributeError):
            data = json.loads(response.body)
            for members in (data, *(inner for inner in data.values() if isinstance(inner, dict))):
                tokens = (text for key, text in members.items() if TOKEN_NAME.fullmatch(key) and isinstance(text, str))
                self.token = next(tokens, self.token)

    def fetch_fields(self, send: Callable[[http.Request], Response], address: bytes) -> dict[str, str]:
        """The fields of the forms on a page, with the values that they come with."""
        reply = send(self.attach(http.build("GET", address, Case(), Observation())))
        self.learn(reply, address)
        page = pages.parse(reply.body)
        tokens = {name: text for name, text in page.meta.items() if CSRF_NAME.search(name)}
        return {**tokens, **{field.name: field.value for form in page.forms for field in form.fields}}

    def fetch_tokens(self, send: Callable[[http.Request], Response], address: bytes) -> dict[str, str]:
        """From the route's own page, or else from one above it, where its form may be."""
        for page in dict.fromkeys((address, address.rstrip(b"/").rpartition(b"/")[0] or b"/", b"/")):
            tokens = {name: text for name, text in self.fetch_fields(send, page).items() if CSRF_NAME.search(name)}
            token = next(iter(tokens.values()), None)
            token = token or next((text for name, text in self.cookies.items() if CSRF_NAME.search(name)), None)
            if token:
                self.headers.update(dict.fromkeys(_CSRF_HEADERS, token))
                return tokens
        return {}
