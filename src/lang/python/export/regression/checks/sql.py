"""SQL injection."""

from __future__ import annotations

import re

from ..case import MARKER, Answer, Check
from ..isolation import ERRORS


class SqlCheck(Check):
    """SQLite looks the marker up only if it became syntax. It finds no such name, so the statement never runs."""

    variants = (
        *(f"x{quote} OR {MARKER}={quote}x" for quote in "'\"`"),
        *(f"x{quote}||{MARKER}||{quote}" for quote in "'\"`"),
        *(f"1{quote}{closing} OR {MARKER} -- " for quote in ("'", '"', "") for closing in ("", ")")),
        *(f"x'/**/aNd/**/{MARKER}='x", f"1 OR {MARKER}", f"(SELECT({MARKER}))", f"{MARKER}(1)"),
    )

    def flaw(self, answer: Answer) -> str | None:
        for _, error in ERRORS:
            if found := re.match(rf"no such (column|function): {MARKER}\w*$", str(error), re.IGNORECASE):
                return f"it became SQL syntax, and SQLite said `{found[0]}`"
        return None
