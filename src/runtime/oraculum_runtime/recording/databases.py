"""Reads the tests' databases, through the tests' own connections where a transaction hides the rows."""

from __future__ import annotations

import contextlib
import functools
import os
import sqlite3
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Union

from ..core import workspace
from ..services.servers.postgres_wire import PostgresError
from ..services.sqlite_state import rows_of
from ..services.tables.base import Database, DatabaseError
from ..services.tables.schema import Row, Table
from ..services.tables.sqlite import Sqlite
from . import postgres_sources

# The newest of each table. Older ones come from migrations, which the deployed application has run too.
MAX_ROWS = 500

_connections: weakref.WeakValueDictionary[int, sqlite3.Connection] = weakref.WeakValueDictionary()
_files: set[str] = set()
# What was read last from each file and connection, with a stamp that changes when it is written to.
_known: dict[object, tuple[object, Contents]] = {}

_Source = Union[str, sqlite3.Connection, postgres_sources.Source]


class _Connection(sqlite3.Connection):
    """Unlike its base it can be referred to weakly. A connection that we kept alive would keep its locks."""


@dataclass
class Contents:
    schema: dict[str, Table] = field(default_factory=dict)
    # By table, and by each row's identity.
    rows: dict[str, dict[tuple[Any, ...], Row]] = field(default_factory=dict)


def install() -> None:
    postgres_sources.install()
    connect = sqlite3.connect

    @functools.wraps(connect)
    def tracked(database: Any, *args: Any, **options: Any) -> Any:
        # A request may be handled on another thread than the one that made the rows.
        ours = {"factory": _Connection, **options, "check_same_thread": False} if len(args) < 4 else options
        connection = connect(database, *args, **ours)
        if type(connection) is not sqlite3.Connection:
            _connections[id(connection)] = connection
        if workspace.is_within(path := _file_of(connection), workspace.scratch):
            _files.add(path)
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = functools.partial(tracked)


def _file_of(connection: sqlite3.Connection) -> str:
    """Blank for one in memory."""
    return str(rows_of(connection, "PRAGMA database_list")[0][2] or "")


def _stamp(path: str) -> list[tuple[int, int]]:
    stamps = []
    for name in filter(os.path.exists, (path, f"{path}-wal")):
        status = os.stat(name)
        stamps.append((status.st_mtime_ns, status.st_size))
    return stamps


def _sources(problems: list[str]) -> Iterator[tuple[_Source, object]]:
    """The files that were last written come last, and connections that see more than their files after those."""
    _files.intersection_update([path for path in _files if os.path.exists(path)])
    yield from ((path, _stamp(path)) for path in sorted(_files, key=os.path.getmtime))
    for connection in list(_connections.values()):
        # One that has been closed says so only by an error.
        with contextlib.suppress(sqlite3.ProgrammingError):
            if connection.in_transaction or not _file_of(connection):
                yield connection, connection.total_changes
    try:
        yield from postgres_sources.sources(problems)
    except PostgresError as error:
        problems.append(f"the tests' PostgreSQL could not be read: {error}")


def forget() -> None:
    """A rollback changes no connection's stamp."""
    for key in [key for key in _known if not isinstance(key, str)]:
        del _known[key]


def read(problems: list[str]) -> Contents:
    """Of tables with one name, that which has rows and was read last counts."""
    whole = Contents()
    for source, stamp in _sources(problems):
        key = source if isinstance(source, str) else id(source)
        try:
            if key not in _known or _known[key][0] != stamp:
                _known[key] = stamp, _read(source)
        except (sqlite3.Error, PostgresError, DatabaseError) as error:
            # Whoever holds the lock is read in its turn.
            problems += [] if "locked" in str(error) else [f"a test's database could not be read: {error}"]
            continue
        part = _known[key][1]
        for name in (name for name, rows in part.rows.items() if rows or name not in whole.rows):
            whole.schema[name], whole.rows[name] = part.schema[name], part.rows[name]
    return whole


def _read(source: _Source) -> Contents:
    if isinstance(source, str):
        with contextlib.closing(sqlite3.Connection(source, timeout=0)) as connection:
            return _contents(Sqlite(connection))
    if isinstance(source, sqlite3.Connection):
        return _contents(Sqlite(source))
    with source.opened() as database:
        return _contents(database)


def _contents(database: Database) -> Contents:
    contents = Contents()
    for table in (table for table in database.tables.values() if not (table.is_bookkeeping or table.is_virtual)):
        contents.schema[table.name] = table
        contents.rows[table.name] = {table.identity(row): row for row in database.newest(table, MAX_ROWS)}
    return contents
