"""The texts that a value holds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..core.observation import text_of

_MAX_DEPTH = 6
_MAX_MEMBERS = 200


def texts_in(value: Any, depth: int = 0) -> Iterator[str]:
    """Each by itself. An object is never asked for its text, since a lazy one would then run."""
    if isinstance(value, (list, tuple, dict)):
        members = [part for pair in value.items() for part in pair] if isinstance(value, dict) else value
        for member in members[:_MAX_MEMBERS] if depth < _MAX_DEPTH else ():
            yield from texts_in(member, depth + 1)
    elif (text := query_text(value)) is not None:
        yield text


def query_text(query: Any) -> str | None:
    """Also reads what psycopg's `sql` module has put together, which by itself needs a server to quote for it."""
    kinds = [kind.__name__ for kind in type(query).__mro__ if kind.__module__ in ("psycopg2.sql", "psycopg.sql")]
    if not kinds:
        return text_of(query)
    held: Any = getattr(query, "_wrapped" if hasattr(query, "_wrapped") else "_obj", None)
    if "Composed" in kinds:
        return "".join(query_text(part) or "" for part in held)
    if "Identifier" in kinds:
        return ".".join(_quoted(name, '"') for name in ([held] if isinstance(held, str) else held))
    if "Placeholder" in kinds:
        return f"%({held})s" if held else "%s"
    if "Literal" in kinds:
        return "NULL" if held is None else str(held) if isinstance(held, (int, float)) else _quoted(str(held), "'")
    return text_of(held)


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
