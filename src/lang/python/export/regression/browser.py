"""What an actor keeps from one request to the next."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]
from urllib.parse import unquote

from .case import Answer

CSRF_HEADERS = ("X-CSRF-Token", "X-CSRFToken", "X-XSRF-Token", "CSRF-Token")
# In a hidden field, a meta tag or a script's variable.
CSRF_IN_PAGE = r"""[cx]srf[\w-]*["']?(?:\s*[:=]\s*|\s[^<>]{0,80}?\b(?:value|content)=)["']([\w.:|+/=#-]{16,})["']"""


@dataclass
class Browser:
    cookies: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    csrf_token: str = ""

    def head(self, method: str, own: dict[str, str]) -> dict[str, str]:
        """Of headers with one name, a kept one comes first, and then the request's own."""
        usual = {"Cookie": "; ".join(f"{name}={text}" for name, text in self.cookies.items())}
        if method != "GET":
            usual.update(dict.fromkeys(CSRF_HEADERS, self.csrf_token))
            usual.update(Origin="https://localhost", Referer="https://localhost/")
        pairs = [*(pair for pair in usual.items() if pair[1]), *own.items(), *self.headers.items()]
        return dict({name.lower(): (name, text) for name, text in pairs}.values())

    def learn(self, answer: Answer) -> None:
        lines = [text for name, text in answer.headers if name.lower() == "set-cookie"]
        for (name, text), *rest in parse_ns_headers(lines):
            attributes = dict(rest)
            is_ended = attributes.get("expires") is not None and attributes["expires"] <= time.time()
            if is_ended or attributes.get("max-age") == "0":
                self.cookies.pop(name, None)
                continue
            self.cookies[name] = text or ""
            if text and re.search("[cx]srf", name, re.IGNORECASE):
                self.csrf_token = unquote(text)
        if found := re.search(CSRF_IN_PAGE, answer.body, re.IGNORECASE):
            self.csrf_token = found[1]
