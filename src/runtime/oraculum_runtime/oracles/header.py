"""Header splitting, by writing the response's head out and reading it back as a client would."""

from __future__ import annotations

import email.parser
from collections.abc import Iterable

from ..core.markers import MARKER, is_marker
from ..core.observation import Observation
from .shared.base import Evidence
from .shared.response import ResponseOracle


class Header(ResponseOracle):
    def probes(self, harmless: Observation) -> Iterable[str]:
        for line_end in ("\r\n", "\n"):
            yield from (f"x{line_end}{MARKER}: x", f"x: x{line_end}{MARKER}", f"200 OK{line_end}{MARKER}: x")

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        is_split_here = any(f"\n{MARKER}" in record["text"].lower() for record in seen.records)
        if not is_split_here or f"\n{MARKER}" not in seen.probe.lower():
            return None
        pairs = [*zip(seen.outbound, harmless.outbound), (_head(seen), _head(harmless))]
        for head, usual in pairs:
            names = _names(head)
            if any(map(is_marker, names)) and len(names) > len(_names(usual)):
                if head in seen.outbound:
                    return Evidence("request", "a request that the target sent gained a header", head, usual)
                return Evidence("header", "the response gained a header", head, usual, (_assumption(seen),))
        return None


def _assumption(seen: Observation) -> str:
    if seen.response:
        return "the server writes headers as the application gives them"
    return "the returned text is written as headers"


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
