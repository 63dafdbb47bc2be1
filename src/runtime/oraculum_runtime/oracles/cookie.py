"""Cookie flags, by the Set-Cookie header as it leaves the application, after any middleware."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..core.observation import Observation, text_of
from ..hooks.call import Call
from .shared.base import Evidence
from .shared.observed import Observed


class _CookieFlag(Observed):
    flag: str

    _sets_flag = False

    def intercept(self, call: Call) -> Any:
        is_setter = "cookie" in getattr(call.callee, "__name__", "").lower() and not inspect.isclass(call.callee)
        if is_setter or self.flag.lower() not in call.kwargs:
            call.record(text_of(call.argument()) or text_of(call.kwargs.get("name")) or "")
        else:
            call.record("", is_setting=True)
            call.kwargs[self.flag.lower()] = self._sets_flag or call.kwargs[self.flag.lower()]
        return call.proceed()

    def compare_runs(self, seen: Observation, run_again: Callable[[], Observation]) -> None:
        """Where the flag is a setting, runs again with it on. The cookies that gain it are this call's."""
        if any(record.get("is_setting") for record in seen.records) and self._lacking(seen):
            self._sets_flag = True
            try:
                other = run_again()
            finally:
                self._sets_flag = False
            fixed = self._lacking(seen).keys() - self._lacking(other).keys() if other.error is None else set()
            seen.records += [{"text": name} for name in sorted(fixed)]

    def can_judge(self, seen: Observation) -> bool:
        """A flag that is only a setting shows when some cookie is set."""
        return seen.response is None or seen.response.header("set-cookie") is not None

    def _lacking(self, seen: Observation) -> dict[str, str]:
        """The Set-Cookie headers without the flag, by the cookie's name."""
        lacking = {}
        for header, text in seen.response.headers if seen.response else ():
            pair, *attributes = (part.strip() for part in text.split(";"))
            name, _, value = pair.partition("=")
            lowered = {attribute.lower() for attribute in attributes}
            is_removal = value in ("", '""') or "max-age=0" in lowered
            if header.lower() == "set-cookie" and not is_removal and self.flag.lower() not in lowered:
                lacking[name] = text
        return lacking

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        lacking = self._lacking(seen)
        name = next((record["text"] for record in seen.records if record["text"] in lacking), None)
        if name is None:
            return None
        return Evidence("observed", f"the cookie `{name}` was set over HTTPS without {self.flag}", lacking[name], "")


class SecureCookie(_CookieFlag):
    flag = "Secure"


class HttpOnlyCookie(_CookieFlag):
    flag = "HttpOnly"
