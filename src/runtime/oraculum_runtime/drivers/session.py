"""What a browser or an API client keeps from one request to the next."""

from __future__ import annotations

import contextlib
import html
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]
from typing import Any

from ..core.inputs import Case
from ..core.observation import Observation, Response
from . import http

_TOKEN = re.compile(r"(access|auth|id)?_?token|access|jwt|key", re.IGNORECASE)
_FIELD = re.compile(r"<(?:input|meta|textarea|select)\b[^>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|([^\s>]*))""")
_CSRF = re.compile(r"[cx]srf|^_token$|authenticity", re.IGNORECASE)


@dataclass
class Session:
    cookies: dict[str, str] = field(default_factory=dict)
    token: str | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def copy(self) -> Session:
        return Session(dict(self.cookies), self.token, dict(self.headers))

    def attach(self, request: http.Request) -> http.Request:
        own = {**({"Authorization": f"Bearer {self.token}"} if self.token else {}), **self.headers}
        if own:
            others = [header for header in request.headers if header[0].lower() not in map(str.lower, own)]
            request = replace(request, headers=[*others, *own.items()])
        return request.with_cookies(self.cookies)

    def learn(self, response: Response) -> None:
        for (key, value), *attributes in parse_ns_headers(response.headers_named("set-cookie")):
            if _has_expired(dict(attributes)):
                self.cookies.pop(key, None)
            else:
                self.cookies[key] = value or ""

    def learn_token(self, response: Response) -> None:
        """Only for the answer to signing in or up. In any other, a member named `key` or `token` is data."""
        with contextlib.suppress(ValueError, AttributeError):
            data = json.loads(response.body)
            for members in (data, *(inner for inner in data.values() if isinstance(inner, dict))):
                tokens = (text for key, text in members.items() if _TOKEN.fullmatch(key) and isinstance(text, str))
                self.token = next(tokens, self.token)

    def fetch_fields(self, send: Callable[[http.Request], Response], address: bytes) -> dict[str, str]:
        """The fields of the forms on a page, with the values that they come with."""
        page = send(self.attach(http.build("GET", address, Case(), Observation())))
        self.learn(page)
        fields = {}
        for tag in _FIELD.findall(page.body):
            given = {name.lower(): html.unescape("".join(texts)) for name, *texts in _ATTRIBUTE.findall(tag)}
            if "name" in given and ("content" not in given or _CSRF.search(given["name"])):
                fields[given["name"]] = given.get("value", given.get("content", ""))
        return fields

    def fetch_tokens(self, send: Callable[[http.Request], Response], address: bytes) -> dict[str, str]:
        """From the route's own page, or else from one above it, where its form may be."""
        for page in dict.fromkeys((address, address.rstrip(b"/").rpartition(b"/")[0] or b"/", b"/")):
            tokens = {name: text for name, text in self.fetch_fields(send, page).items() if _CSRF.search(name)}
            token = next(iter(tokens.values()), None)
            token = token or next((text for name, text in self.cookies.items() if _CSRF.search(name)), None)
            if token:
                self.headers.update(dict.fromkeys(("X-CSRF-Token", "X-CSRFToken", "X-XSRF-Token"), token))
                return tokens
        return {}


def _has_expired(attributes: dict[str, Any]) -> bool:
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return int(attributes["max-age"]) <= 0
    return attributes.get("expires") is not None and attributes["expires"] <= time.time()
