"""Gives a forked child sessions of its own, or its parent could get the answer to a query of the child's."""

from __future__ import annotations

import json
import os
import select
from dataclasses import dataclass

from ..sql_names import quoted
from . import postgres_drivers, switchboard
from .postgres_wire import Connection, PostgresError, literal

# What a driver expects its session to have kept. Temporary tables and advisory locks stay with the parent.
_DESCRIPTION = """
    SELECT session_user, current_database(), current_user,
        (SELECT json_object_agg(name, setting) FROM pg_catalog.pg_settings
            WHERE source IN ('client', 'session') AND context = 'user' AND name NOT LIKE 'transaction%'),
        (SELECT json_agg(json_build_array(name, statement, parameter_types::oid[]::int8[], from_sql))
            FROM pg_catalog.pg_prepared_statements)
"""


@dataclass
class Session:
    descriptor: int
    user: str
    database: str
    role: str
    settings: dict[str, str]
    # Each one's name, its text, its parameters' types, and whether its text is a whole PREPARE.
    prepared: list[tuple[str, str, list[int], bool]]


@dataclass
class Borrowed:
    """A driver's socket, between two of its queries."""

    descriptor: int

    def sendall(self, data: bytes) -> None:
        os.write(self.descriptor, data)

    def recv(self, size: int) -> bytes:
        waiting = select.poll()
        waiting.register(self.descriptor, select.POLLIN)
        waiting.poll()
        return os.read(self.descriptor, size)

    def close(self) -> None:
        pass


def can_be_renewed() -> bool:
    """An event loop would go on watching the old socket."""
    return all(is_closed(connection) for connection, is_closed in list(postgres_drivers.awaited.items()))


def describe() -> list[Session]:
    """Before the fork."""
    sessions = []
    for connection, status_of in list(postgres_drivers.blocking.items()):
        if (status := status_of(connection)) and status[1] == postgres_drivers.IDLE:
            try:
                ((user, database, role, settings, prepared),) = Connection(Borrowed(status[0])).rows(_DESCRIPTION)
            except PostgresError:
                # It is as broken for the child as for its parent.
                continue
            kept = json.loads(settings or "{}"), json.loads(prepared or "[]")
            sessions.append(Session(status[0], str(user), str(database), str(role), *kept))
    return sessions


def renew(sessions: list[Session]) -> None:
    """In the child."""
    for session in sessions:
        stream = switchboard.open_stream()
        connection = Connection(stream, session.user, session.database)
        settings = [
            f"SELECT set_config({literal(name)}, {literal(one)}, false)" for name, one in session.settings.items()
        ]
        connection.run(";".join([*settings, f"SET ROLE {quoted(session.role)}"]))
        for name, text, types, is_whole in session.prepared:
            connection.run(text) if is_whole else connection.prepare(name, text, types)
        switchboard.replace(session.descriptor, stream)
