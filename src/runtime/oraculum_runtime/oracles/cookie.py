"""Cookie flags, by the Set-Cookie header as it leaves the application, after any middleware."""

from __future__ import annotations

from typing import Any

from ..observation import Observation, text_of
from ..watch import Call
from .base import Evidence
from .observed import Observed


class _CookieFlag(Observed):
    flag: str

    def intercept(self, call: Call) -> Any:
        call.record(text_of(call.argument()) or text_of(call.kwargs.get("name")) or "")
        return call.proceed()

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        names = {record["text"] for record in seen.records}
        for header, text in seen.response.headers if seen.response else ():
            pair, *attributes = (part.strip() for part in text.split(";"))
            name, _, value = pair.partition("=")
            lowered = {attribute.lower() for attribute in attributes}
            is_removal = value in ("", '""') or "max-age=0" in lowered
            if header.lower() == "set-cookie" and name in names and not is_removal and self.flag.lower() not in lowered:
                return Evidence("observed", f"the cookie `{name}` was set over HTTPS without {self.flag}", text, "")
        return None


class SecureCookie(_CookieFlag):
    flag = "Secure"


class HttpOnlyCookie(_CookieFlag):
    flag = "HttpOnly"
