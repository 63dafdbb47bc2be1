"""Header splitting, by writing the response's head out and reading it back as a client would."""

from __future__ import annotations

import email.parser
from collections.abc import Iterable

from ..markers import MARKER, is_marker
from ..observation import Observation
from .base import Evidence
from .response import ResponseOracle


class Header(ResponseOracle):
    def probes(self, harmless: Observation) -> Iterable[str]:
        for line_end in ("\r\n", "\n"):
            yield from (f"x{line_end}{MARKER}: x", f"x: x{line_end}{MARKER}", f"200 OK{line_end}{MARKER}: x")

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        head, usual = _head(seen), _head(harmless)
        is_split_here = any(f"\n{MARKER}" in record["text"].lower() for record in seen.records)
        if not is_split_here or f"\n{MARKER}" not in seen.probe.lower():
            return None
        names = _names(head)
        if not any(map(is_marker, names)) or len(names) <= len(_names(usual)):
            return None
        assumption = (
            "the server writes headers as the application gives them"
            if seen.response
            else "the returned text is written as headers"
        )
        return Evidence("header", "the response gained a header", head, usual, (assumption,))


def _head(seen: Observation) -> str:
    if seen.response is None:
        return seen.returned or ""
    lines = [f"HTTP/1.1 {seen.response.status}", *(f"{name}: {text}" for name, text in seen.response.headers)]
    return "\r\n".join(lines)


def _names(head: str) -> list[str]:
    first, _, rest = head.partition("\n")
    # A status or request line, or a bare value, comes before the headers.
    is_header = ":" in first.partition(" ")[0]
    return email.parser.HeaderParser().parsestr(head if is_header else rest).keys()
