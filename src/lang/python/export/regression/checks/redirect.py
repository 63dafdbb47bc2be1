"""Open redirect."""

from __future__ import annotations

import re

from ..case import MARKER, Answer, Check

HOST = f"{MARKER}.invalid"


class RedirectCheck(Check):
    """Reads the address as a browser does: tabs are dropped, and a backslash is a slash."""

    variants = tuple(
        f"{start}{HOST}/" for start in ("https://", "//", "/", "", "///", "/\\", "\\\\", "/\t/", " //", "@", ".")
    )

    def flaw(self, answer: Answer) -> str | None:
        followed = answer.header("location") if answer.status in (301, 302, 303, 307, 308) else ""
        location = followed if answer.status else answer.body
        address = re.sub(r"^[\x00- ]+|[\t\n\r]", "", location).replace("\\", "/").lower()
        authority = re.match(r"(?:https?:)?/{2,}([^/?#]*)", address)
        host = authority[1].rpartition("@")[2].partition(":")[0] if authority else ""
        return f"a browser would follow {location!r} off the site" if f".{host}".endswith(f".{HOST}") else None
