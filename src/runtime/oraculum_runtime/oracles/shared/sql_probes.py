"""Probes for each place in a statement where text can stand."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...core.markers import MARKER, has_word

# Enough of SQL to tell where our word is. The verdict is a real parser's.
_PIECE = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|(\$\w*\$).*?\1|\w+""", re.DOTALL)
_CLOSING = {'"': '"', "`": "`", "[": "]"}


def anywhere() -> Iterator[str]:
    for quote in "'\"`":
        yield f"x{quote} OR {MARKER}={quote}x"
        yield f"x{quote}||{MARKER}||{quote}"
    yield from (f"1 OR {MARKER}", f"({MARKER})", f"{MARKER}(1)", f"(SELECT {MARKER})", f"x WHERE {MARKER} -- ")
    for quote in ("'", '"', "\\'", '\\"', ""):
        for closing in ("", ")", "))"):
            yield f"1{quote}{closing} OR {MARKER} -- "
    yield from (f"1||{MARKER}", f"x'OR({MARKER})OR'")


def for_places_in(statement: str) -> Iterator[str]:
    """For the places that our word has in a harmless statement. With none, the input is a number or a keyword."""
    for piece in [found[0] for found in _PIECE.finditer(statement) if has_word(found[0])] or ["1"]:
        start = piece[0]
        if start in _CLOSING:
            yield from _as_name(_CLOSING[start], start)
        elif start in ("-", "/"):
            yield from _as_comment(*(("\n", "-- ") if start == "-" else ("*/", "/*")))
        elif start == "$":
            quote = piece[: piece.index("$", 1) + 1]
            yield f"x{quote}||{MARKER}||{quote}"
        elif start == "'":
            # Where only a literal may stand, as for an alias or an interval.
            yield from (f"x',({MARKER}),'y", f"1')OR({MARKER})OR('")
            # A search language splits its input at blanks and signs, but not within a quoted phrase.
            yield f"\"x' OR {MARKER} OR 'y\""
        else:
            yield from _as_name("", "")
            # As a direction, an operator, and a type or a function's first word.
            yield from (f"ASC,(SELECT {MARKER})", f"=(SELECT {MARKER}) OR 1=", f"x)||({MARKER}")


def _as_name(close: str, reopen: str) -> Iterator[str]:
    # In a list of columns, aliases, tables or orderings; then without blanks or brackets.
    yield f"x{close},(SELECT {MARKER}),{reopen}y"
    yield f"x{close},(SELECT {MARKER}) AS {reopen}y"
    yield from (f"x{close},({MARKER}),{reopen}y", f"x{close},1||{MARKER},{reopen}y")
    # As a column that is compared or set, and one that is inserted into.
    yield from (f"x{close}={MARKER} OR {reopen}y", f"x{close}={MARKER},{reopen}y", f"x{close}) SELECT {MARKER} -- ")
    # As a table.
    yield from (f"x{close} WHERE {MARKER} -- ", f"x{close} SELECT {MARKER} -- ", f"x{close} SET y={MARKER} -- ")


def _as_comment(close: str, reopen: str) -> Iterator[str]:
    for code in (f"OR {MARKER}", f"WHERE {MARKER}", f"UNION SELECT {MARKER}", f"({MARKER}),", f"SELECT {MARKER} UNION"):
        yield f"x{close} {code} {reopen}"
