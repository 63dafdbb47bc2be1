"""Snapshots SQLite databases and restores them after each call, so that one input's rows do not affect the next."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.markers import count_ours
from ..hooks import state
from . import files
from .sql_names import quoted

_MAX_BYTES_IN_MEMORY = 16 << 20

_paths: set[str] = set()
_opened_in_calls: set[str] = set()
_in_memory: list[sqlite3.Connection] = []
_snapshots: dict[object, _Database] = {}
_connect = sqlite3.connect
# Each is told of the statements that the target runs, with their values.
tracers: list[Callable[[str], None]] = []
# Each is told of a database that a call opens for the first time.
listeners: list[Callable[[sqlite3.Connection], None]] = []


def install() -> None:
    state.listen("sqlite3.connect", _on_connect)

    @functools.wraps(_connect)
    def connect(database: Any, *args: Any, **kwargs: Any) -> Any:
        connection = _connect(database, *args, **kwargs)
        connection.set_trace_callback(_note_statement)
        if database == ":memory:" and not state.is_in_call:
            _in_memory.append(connection)
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = functools.partial(connect)


def _note_statement(statement: str) -> None:
    for tracer in tracers:
        tracer(statement)


class _Database:
    def __init__(self, live: sqlite3.Connection, *, is_shared: bool) -> None:
        self.live, self._is_shared = live, is_shared
        self.save()
        # What a checkpoint from before the database was opened stands for.
        self.first = self.saved

    def save(self) -> None:
        size = math.prod(rows_of(self.live, f"PRAGMA {name}")[0][0] for name in ("page_count", "page_size"))
        # With no name, SQLite keeps it in a temporary file.
        saved = _connect(":memory:" if size <= _MAX_BYTES_IN_MEMORY else "", check_same_thread=False)
        self.live.backup(saved, progress=_unless_locked)
        self.saved, self.version = saved, self._version()

    def _version(self) -> Any:
        by_others = self._is_shared and tuple(self.live.execute("PRAGMA data_version").fetchone())
        return by_others, self.live.total_changes

    @property
    def has_changed(self) -> bool:
        return bool(self._version() != self.version)

    def restore(self) -> None:
        self.live.rollback()
        self.saved.backup(self.live, progress=_unless_locked)
        self.version = self._version()


def _unless_locked(status: int, _left: int, _total: int) -> None:
    busy, locked = 5, 6
    if status in (busy, locked):
        raise sqlite3.OperationalError("the target holds a lock")


def _on_connect(arguments: tuple[Any, ...]) -> None:
    state.seen.opened_database = True
    if arguments[0] == ":memory:":
        return
    with contextlib.suppress(TypeError, ValueError):
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if path not in _paths and workspace.is_within(path, workspace.scratch) and not state.may_hold_input(path):
            _paths.add(path)
            # A file first opened during a call is snapshotted now, before the call can write to it.
            if state.is_in_call:
                _opened_in_calls.add(path)
                _apply_schema(path)
                _snapshot_file(path)
                for listener in listeners if path in _snapshots else ():
                    listener(_snapshots[path].live)


def _apply_schema(path: str) -> None:
    """A database that is still empty when a request needs it was meant to be made by hand, from `schema.sql`."""
    if os.path.exists(path) and os.path.getsize(path):
        return
    folder = Path.cwd()
    with files.unobserved(), contextlib.suppress(sqlite3.Error, OSError, StopIteration):
        schema = next(found for pattern in ("schema.sql", "*/schema.sql") for found in sorted(folder.glob(pattern)))
        with contextlib.closing(_connect(path)) as database:
            database.executescript(schema.read_text())
        state.seen.assume(f"the database is as {workspace.relative(str(schema))} makes it")


def _snapshot_file(path: str) -> None:
    with contextlib.suppress(sqlite3.Error, OSError):
        if os.path.getsize(path):
            _snapshots[path] = _Database(_connect(path, timeout=0, check_same_thread=False), is_shared=True)


def _without_our_rows(saved: sqlite3.Connection) -> sqlite3.Connection:
    """For a database that a request has made. Its tables stay, since the application may make them only once."""
    copy = _connect(":memory:", check_same_thread=False)
    saved.backup(copy)
    copy.create_function("holds_ours", -1, lambda *values: count_ours(repr(values)))
    for table in tables(copy):
        # A virtual table may refuse, and then keeps its rows.
        with contextlib.suppress(sqlite3.Error):
            columns = ", ".join(quoted(column[1]) for column in rows_of(copy, f"PRAGMA table_info({quoted(table)})"))
            copy.execute(f"DELETE FROM {quoted(table)} WHERE holds_ours({columns})")
    copy.commit()
    return copy


def snapshot() -> dict[object, sqlite3.Connection]:
    for connection in _in_memory:
        with contextlib.suppress(sqlite3.Error):
            connection.commit()
            if connection not in _snapshots:
                _snapshots[connection] = _Database(connection, is_shared=False)
    for database in _snapshots.values():
        with contextlib.suppress(sqlite3.Error):
            if database.has_changed:
                database.save()
    for path in sorted(_paths - _snapshots.keys()):
        _snapshot_file(path)
        if path in _snapshots and path in _opened_in_calls:
            _snapshots[path].first = _without_our_rows(_snapshots[path].saved)
    return {key: database.saved for key, database in _snapshots.items()}


def load(saved: dict[object, sqlite3.Connection]) -> None:
    for key, database in _snapshots.items():
        with contextlib.suppress(sqlite3.Error):
            if database.saved is not saved.get(key, database.first) or database.has_changed:
                database.saved = saved.get(key, database.first)
                database.restore()


def growth() -> dict[str, int]:
    """The tables whose number of rows differs from the snapshot's."""
    gains = {}
    for database in _snapshots.values():
        with contextlib.suppress(sqlite3.Error):
            now, then = (_sizes(one) if database.has_changed else {} for one in (database.live, database.saved))
            gains.update(
                {table: size - then.get(table, 0) for table, size in now.items() if size != then.get(table, 0)}
            )
    return gains


def _sizes(connection: sqlite3.Connection) -> dict[str, int]:
    sizes = {}
    for table in tables(connection):
        # A virtual table may need an extension that only the target's connection has.
        with contextlib.suppress(sqlite3.OperationalError):
            sizes[table] = rows_of(connection, f"SELECT count(*) FROM {quoted(table)}")[0][0]
    return sizes


def restore() -> bool:
    has_changed = False
    for database in _snapshots.values():
        try:
            if database.has_changed:
                has_changed = True
                database.restore()
        except sqlite3.Error:
            continue
    return has_changed


def is_in_use() -> bool:
    return bool(_paths or _in_memory)


def connections() -> list[sqlite3.Connection]:
    return [database.live for database in _snapshots.values()]


def tables(connection: sqlite3.Connection) -> list[str]:
    listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return [row[0] for row in rows_of(connection, listed)]


def rows_of(connection: sqlite3.Connection, query: str) -> list[Any]:
    """As tuples, whatever rows the target has asked its connection for."""
    cursor = connection.cursor()
    cursor.row_factory = None
    return cursor.execute(query).fetchall()


def newest_row() -> int | None:
    """The number of a row that this call has added."""
    for database in _snapshots.values():
        with contextlib.suppress(sqlite3.Error):
            for table in tables(database.saved) if database.has_changed else ():
                query = f"SELECT max(rowid) FROM {quoted(table)}"
                ((before,),), ((now,),) = rows_of(database.saved, query), rows_of(database.live, query)
                if now != before and "session" not in table:
                    return int(now or 0)
    return None
