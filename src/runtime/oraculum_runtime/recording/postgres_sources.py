"""Finds the PostgreSQL databases that the tests use, and for each a session that sees the rows which they have made."""

from __future__ import annotations

import asyncio
import contextlib
import select
import weakref
from collections.abc import Iterator
from typing import Any

from ..hooks import statements
from ..services.servers import postgres_drivers, postgres_links
from ..services.servers.postgres_links import KEEPER, PLANTER, link
from ..services.servers.postgres_sessions import Borrowed
from ..services.servers.postgres_wire import Connection, PostgresError
from ..services.tables.postgres import Postgres

_SESSIONS = f"""
    SELECT pid, datname, state = 'idle in transaction', backend_xid IS NOT NULL FROM pg_stat_activity
    WHERE usename NOT IN ('{KEEPER}', '{PLANTER}') AND backend_type = 'client backend' ORDER BY backend_start
"""
# A changed row of the catalog has a new `xmin`.
_SCHEMA_VERSION = " UNION ALL ".join(
    f"SELECT count(*), sum(xmin::text::int8) FROM {name}" for name in ("pg_class", "pg_attribute", "pg_constraint")
)
_UNSEEN = "a test's uncommitted rows in PostgreSQL were not recorded, since the connection that has them was busy"


class Source:
    """One database. It keeps no session between reads, which would stop a test from dropping or copying it."""

    def __init__(self, name: str) -> None:
        self.name = name
        # The socket of the test's own connection, while that has written in an open transaction.
        self.descriptor: int | None = None

    @contextlib.contextmanager
    def opened(self) -> Iterator[Postgres]:
        if self.descriptor is None:
            self._session = postgres_links.connect(PLANTER, self.name)
        else:
            self._session = Connection(Borrowed(self.descriptor))
        # A borrowed socket stays open.
        with contextlib.closing(self._session):
            yield Postgres(self, self.rows(_SCHEMA_VERSION))

    def rows(self, statements: str) -> list[Any]:
        if self.descriptor is None:
            return self._session.rows(statements)
        # Neither our settings nor an error of ours may reach the test's transaction.
        undo = "ROLLBACK TO oraculum; RELEASE oraculum"
        try:
            return self._session.rows(f"SAVEPOINT oraculum; {statements}; {undo}")
        except PostgresError:
            self._session.rows(undo)
            raise


# The one that was last connected to comes last.
_used: dict[str, Source] = {}
_connections: weakref.WeakSet[Any] = weakref.WeakSet()


def install() -> None:
    statements.listeners.append(lambda *_: _note_sessions())


def _note_sessions() -> None:
    """At a connection's first statement, since it may be closed again before any request."""
    new = [one for one in (*postgres_drivers.blocking, *postgres_drivers.awaited) if one not in _connections]
    if not new:
        return
    _connections.update(new)
    with postgres_links.in_turn:
        for _, name, _, _ in link(KEEPER).rows(_SESSIONS):
            if name:
                _used[name] = _used.pop(name, Source(name))


def sources(problems: list[str]) -> list[tuple[Source, object]]:
    """Each with a stamp that changes when what it sees may have."""
    if not _used:
        return []
    with postgres_links.in_turn:
        listed = link(KEEPER).rows("SELECT datname, pg_current_wal_insert_lsn() FROM pg_database")
        sessions = link(KEEPER).rows(_SESSIONS)
    # The log grows with every write, whether or not that is committed.
    stamps = {row[0]: row[1] for row in listed}
    found = {name: source for name, source in _used.items() if name in stamps}
    for source in found.values():
        source.descriptor = None
    writers = {int(str(pid)): name for pid, name, is_idle, has_written in sessions if is_idle == has_written == "t"}
    lent = dict(_lendable()) if writers else {}
    for pid, name in writers.items():
        if pid not in lent:
            problems.append(_UNSEEN)
        elif name in found:
            found[name].descriptor = lent[pid]
    return [(source, (stamps[name], source.descriptor)) for name, source in found.items()]


def _lendable() -> Iterator[tuple[int, int]]:
    """The server's process and the socket of each connection that nothing else would read an answer from."""
    for connection in [*postgres_drivers.blocking, *postgres_drivers.awaited]:
        found = _process_and_socket(connection)
        # What is waiting there is the driver's to read.
        if found and not _has_input(found[1]):
            yield found


def _has_input(descriptor: int) -> bool:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(0))


def _process_and_socket(connection: Any) -> tuple[int, int] | None:
    if hasattr(connection, "get_server_pid"):
        # asyncpg's loop reads the socket all the time, so it must be this thread's, or be stopped.
        loop = connection._loop
        if connection.is_closed() or (loop.is_running() and loop is not asyncio._get_running_loop()):
            return None
        return connection.get_server_pid(), connection._transport.get_extra_info("socket").fileno()
    if hasattr(connection, "_usock"):
        # pg8000's.
        process = int.from_bytes(connection._backend_key_data[:4], "big")
        return (process, connection._usock.fileno()) if connection._sock else None
    # aiopg's connections are psycopg2's, in a loop that is not known.
    if connection.closed or getattr(connection, "async_", False):
        return None
    return connection.info.backend_pid, connection.fileno()
