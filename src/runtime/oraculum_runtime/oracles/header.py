"""Header splitting, by writing the response's head out and reading it back as a client would."""

from __future__ import annotations

import email.parser
import re
from collections.abc import Iterable

from ..core.markers import MARKER, is_marker
from ..core.observation import Observation
from ..hooks import state
from ..services import mail
from .shared.base import Evidence
from .shared.response import ResponseOracle

_LINE_END = re.compile(r"\r\n?|\n")
_HEADER_LINE = re.compile(r"[A-Z][\w-]+:")


class Header(ResponseOracle):
    def install(self) -> None:
        super().install()
        mail.listeners.append(_on_mail)

    def probes(self, harmless: Observation) -> Iterable[str]:
        for end in ("\r\n", "\n", "\r"):
            # As a value, a name and a status; without blanks; then as a request's method and its target.
            yield from (f"x{end}{MARKER}: x", f"x: x{end}{MARKER}", f"200 OK{end}{MARKER}: x", f"x:x{end}{MARKER}:x")
            yield from (f"{start}/ HTTP/1.1{end}{MARKER}: x{end}x:" for start in ("GET ", ""))

    def examine(self, seen: Observation, harmless: Observation) -> Evidence | None:
        if not _is_split(seen.probe) or not any(_is_split(record["text"]) for record in seen.records):
            return None
        pairs = [
            *zip(seen.outbound, harmless.outbound),
            *zip(seen.mailed, harmless.mailed),
            (_head(seen), _head(harmless)),
        ]
        for head, usual in pairs:
            names = _names(head)
            if any(map(is_marker, names)) and len(names) > len(_names(usual)):
                lenient = () if f"\n{MARKER}" in head.lower() else ("the recipient ends a line at a bare CR",)
                if head in seen.outbound:
                    return Evidence("request", "a request that the target sent gained a header", head, usual, lenient)
                if head in seen.mailed:
                    return Evidence("mail", "mail that the target sent gained a header", head, usual, lenient)
                return Evidence("header", "the response gained a header", head, usual, (_assumption(seen), *lenient))
        return None


def _on_mail(message: mail.Message) -> None:
    """Only mail that the flagged line sent or wrote counts. One that it shares bare input with is a neighbour's."""
    text = _LINE_END.sub("\n", message.data.decode(errors="replace"))
    written = (_LINE_END.sub("\n", one["text"]) for one in state.seen.records)
    is_written = any(_HEADER_LINE.match(one) and one in text for one in written)
    if state.is_in_call and (state.in_sink.get() or is_written):
        state.seen.mailed.append(text.partition("\n\n")[0])


def _is_split(text: str) -> bool:
    return any(end + MARKER in text.lower() for end in "\r\n")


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
    first, rest = [*_LINE_END.split(head, maxsplit=1), ""][:2]
    # A status or request line, or a bare value, comes before the headers.
    is_header = ":" in first.partition(" ")[0]
    return email.parser.HeaderParser().parsestr(head if is_header else rest).keys()
