"""A cookie without a flag."""

from __future__ import annotations

from ..case import Answer, Check


class CookieCheck(Check):
    def __init__(self, cookie: str, flag: str) -> None:
        super().__init__()
        self.cookie, self.flag = cookie, flag

    def flaw(self, answer: Answer) -> str | None:
        for text in (text for name, text in answer.headers if name.lower() == "set-cookie"):
            pair, *attributes = (part.strip() for part in text.split(";"))
            if pair.partition("=")[0] == self.cookie and self.flag.lower() not in map(str.lower, attributes):
                return f"the cookie `{self.cookie}` was set without {self.flag}"
        return None
