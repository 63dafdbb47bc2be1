"""Saves and restores the databases of the job's PostgreSQL."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from ...hooks import state
from .. import sqlite_state
from ..sql_names import quoted
from . import postgres_links, postgres_scripts, switchboard
from .postgres_database import Database, Saved
from .postgres_links import KEEPER, PLANTER, link
from .postgres_wire import Connection, PostgresError

_Result = TypeVar("_Result")
_NAMES = f"SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> '{postgres_links.OWN_DATABASE}'"
_BUSY = "SELECT 1 FROM pg_stat_activity WHERE state <> 'idle' AND pid <> pg_backend_pid() AND datname IS NOT NULL"
# oraculum gives it to each client that names a database which is not there.
_ANY_DATABASE, _ITS_OWNER = "oraculum_application", "oraculum_owner"
_SETTLING_SECONDS = 3.0
_PRIVATE = "PostgreSQL is a private server, with only the rows that the application and these steps put there"
_SCHEMA_CHANGED = (
    "once started, it changes the database's schema, which is put back for each replay but not between calls"
)

# Each is told of a database that a call opens for the first time.
listeners: list[Callable[[Connection], None]] = []

_databases: dict[str, Database] = {}
_is_saving = False
has_driver = False
# Why each of these databases may still hold an earlier call's rows.
_failures: dict[str, str] = {}


def connections() -> list[Connection]:
    """One to each database, with the application's rights. Restoring undoes what they write."""
    return [link(PLANTER, name) for name in _databases]


def schema_version() -> int:
    """It differs once a database has been added, or a schema has changed."""
    return sum(1 + database.schema_version for database in _databases.values())


def database_names() -> list[str]:
    is_running = _databases or switchboard.is_running(switchboard.POSTGRES)
    return [str(name) for (name,) in link(KEEPER).rows(_NAMES)] if is_running else []


def note_connection() -> None:
    """The target has connected, perhaps to a database that was made for it just now, and has yet to write."""
    if _is_saving or postgres_scripts.is_due:
        for name in _adopt():
            for listener in listeners if state.is_in_call else ():
                listener(link(PLANTER, name))


def note_use() -> None:
    """Tells the call in progress what it rests on."""
    seen = state.seen
    seen.opened_database = True
    seen.assume(_PRIVATE)
    if privileges := postgres_scripts.unenforced_privileges():
        seen.assume(privileges)
    seen.unfaithful = seen.unfaithful or next(iter(_failures.values()), None)
    for database in list(_databases.values()):
        if tables := database.catalog.with_policies:
            seen.assume(f"the application owns its tables, so row security does not bind it in {', '.join(tables)}")
        if database.schema_version:
            seen.assume(_SCHEMA_CHANGED)


def note_failure(reason: str) -> None:
    """No later call that uses PostgreSQL proves anything."""
    _failures.setdefault(postgres_links.OWN_DATABASE, reason)


def end_start() -> None:
    """The application has had its chance to make its own tables."""
    if postgres_scripts.is_due:
        return
    postgres_scripts.is_due = True
    with postgres_links.in_turn:
        names = database_names()
        if not names and is_only_engine() and postgres_scripts.is_wanted and postgres_scripts.scripts():
            # It connects only within a request, and a scenario may plant its rows before the first.
            postgres_links.connect(_ITS_OWNER, _ANY_DATABASE).close()
            names = [_ANY_DATABASE]
        for name in names:
            postgres_scripts.fill_if_empty(name)


def is_only_engine() -> bool:
    return has_driver and not (state.replaced_dialect or sqlite_state.is_in_use())


def _adopt() -> list[str]:
    with postgres_links.in_turn:
        new = [name for name in database_names() if name not in _databases]
        for name in new:
            if postgres_scripts.is_due:
                postgres_scripts.fill_if_empty(name)
            if _is_saving:
                _databases[name] = Database(name)
    return new if _is_saving else []


def _each(work: Callable[[Database], _Result]) -> Iterator[tuple[str, _Result]]:
    for name, database in list(_databases.items()):
        try:
            with postgres_links.in_turn:
                result = work(database)
        except PostgresError as error:
            _failures[name] = f"the database `{name}` could not be restored between calls ({error})"
        else:
            yield name, result


def snapshot() -> dict[str, Saved]:
    global _is_saving
    _is_saving = True
    try:
        _adopt()
    except PostgresError as error:
        _failures[postgres_links.OWN_DATABASE] = f"PostgreSQL's content could not be saved ({error})"
    return dict(_each(Database.snapshot))


def restore() -> bool:
    return any(dict(_each(Database.restore)).values())


def load(saved: dict[str, Saved]) -> None:
    list(_each(lambda database: database.load(saved.get(database.name))))


def growth() -> dict[str, int]:
    return {table: gain for _, gains in _each(Database.growth) for table, gain in gains.items()}


def drop_childs_databases() -> None:
    """Only the child knew what one that it was the first to open had held."""
    with postgres_links.in_turn:
        for name in (name for name in database_names() if _is_saving and name not in _databases):
            link(KEEPER).run(f"DROP DATABASE {quoted(name)}")


def undo_worker() -> bool:
    """Returns to this process's snapshot after a child has ended. False if that takes a new server."""
    deadline = time.monotonic() + _SETTLING_SECONDS
    try:
        if not (names := database_names()):
            return not _databases
        # The child's last commit may still be on its way.
        while link(KEEPER).rows(_BUSY):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.002)
        drop_childs_databases()
        return set(_databases) <= set(names) and all(database.undo_worker() for database in _databases.values())
    except PostgresError:
        return False
