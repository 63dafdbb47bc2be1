"""The databases of the running application, and what mapping asks about them."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...core.markers import has_word
from ...hooks import state, statements
from .. import sqlite_state
from ..servers import postgres_state
from ..servers.postgres_wire import Connection
from .base import Database, DatabaseError
from .postgres import Postgres
from .sqlite import Sqlite

_IN_SQLITE = re.compile(r'\b(FROM|JOIN|INTO|UPDATE)\s+["`\[]?(\w+)', re.IGNORECASE)
_NAME = r'(?:"(?:[^"]|"")+"|\w+)'
_IN_POSTGRES = re.compile(rf"\b(FROM|JOIN|INTO|UPDATE)\s+(?:ONLY\s+)?(?:({_NAME})\s*\.\s*)?({_NAME})", re.IGNORECASE)


def databases() -> list[Database]:
    return [*_readable(Sqlite, sqlite_state.connections()), *_readable(_postgres, postgres_state.connections())]


def when_opened(listener: Callable[[Database], None], *, is_wanted: Callable[[], bool]) -> None:
    """Tells of each database that a call opens for the first time."""

    def tell(make: Callable[[Any], Database], connection: Any) -> None:
        for database in _readable(make, [connection] if is_wanted() else []):
            listener(database)

    sqlite_state.listeners.append(functools.partial(tell, Sqlite))
    postgres_state.listeners.append(functools.partial(tell, _postgres))


def _postgres(connection: Connection) -> Postgres:
    return Postgres(connection, postgres_state.schema_version())


def _readable(make: Callable[[Any], Any], connections: Iterable[Any]) -> Iterator[Any]:
    for connection in connections:
        try:
            yield make(connection)
        except DatabaseError as error:
            state.seen.assume(f"a database was left as it is, since reading its tables fails with {error}")


def empty_among(names: set[str]) -> set[str]:
    return {name for database in (databases() if names else ()) for name in names if database.is_empty(name)}


def last_numbers(names: Iterable[str]) -> Iterator[tuple[str, int]]:
    """For each of these tables whose key is a number, that of its newest row."""
    every = functools.cache(databases)
    for name, database in ((name, one) for name in names for one in every() if name in one.tables):
        with contextlib.suppress(DatabaseError):
            if (number := database.last_number(database.tables[name])) is not None:
                yield name, number


def newest_row() -> int | None:
    """The number of a row that this call has added."""
    grown = (name for name, gain in postgres_state.growth().items() if gain > 0 and "session" not in name)
    return sqlite_state.newest_row() or next((number for _, number in last_numbers(grown)), None)


@contextlib.contextmanager
def noting_tables(read: set[str], written: dict[str, bool]) -> Iterator[None]:
    """For each table that is written, also whether our words went into it."""
    traced, announced = list[str](), list[tuple[str, bool]]()

    def hear(statement: str, parameters: Any, dialect: str | None) -> None:
        if dialect == "postgres":
            announced.append((statement, has_word(statement) or _holds_word(parameters)))

    sqlite_state.tracers.append(traced.append)
    statements.listeners.append(hear)
    try:
        yield
    finally:
        sqlite_state.tracers.remove(traced.append)
        statements.listeners.remove(hear)
        uses = [(word, table, has_word(text)) for text in traced for word, table in _IN_SQLITE.findall(text)]
        for word, table, has_words in (*uses, *_uses_in_postgres(announced)):
            if word.upper() in ("FROM", "JOIN"):
                read.add(table)
            else:
                written[table] = written.get(table, False) or has_words


def _holds_word(value: Any) -> bool:
    if isinstance(value, (list, tuple, dict)):
        return any(map(_holds_word, value.values() if isinstance(value, dict) else value))
    # A driver's wrapper, as for JSON, may print only its start. Printing the target's own object could run a query.
    inner = next((vars(value)[name] for name in ("obj", "adapted") if name in getattr(value, "__dict__", ())), None)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return has_word(bytes(value).decode("latin-1"))
    return has_word(value) if isinstance(value, str) else inner is not None and _holds_word(inner)


def _uses_in_postgres(announced: list[tuple[str, bool]]) -> Iterator[tuple[str, str, bool]]:
    """Only of tables that a real server has. What a stand-in announces is traced when SQLite runs it."""
    servers = _readable(_postgres, postgres_state.connections() if announced else ())
    known = [name for database in servers for name in database.sql_names]
    # A name with no schema is looked for on the search path, which is the target's to set.
    names = {name.rpartition(".")[2]: name for name in reversed(known)} | {name: name for name in known}
    for statement, has_words in dict.fromkeys(announced):
        for word, *parts in _IN_POSTGRES.findall(statement):
            folded = (one[1:-1].replace('""', '"') if one[0] == '"' else one.lower() for one in parts if one)
            if name := names.get(".".join(folded).removeprefix("public.")):
                yield word, name, has_words
