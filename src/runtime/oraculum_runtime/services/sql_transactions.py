"""Gives each of the application's connections a transaction of its own, although SQLite has one writer.

A transaction is the list of its writes. When another connection needs the database they are undone, and they are made
again when its turn comes back.
"""

from __future__ import annotations

import re
import sqlite3
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..hooks import state

_WRITTEN_TABLE = re.compile(r'\b(?:INTO|UPDATE|DELETE\s+FROM)\s+"?(?!SET\b)(\w+)', re.IGNORECASE)
_READS = re.compile(r"[\s(]*(SELECT|WITH|VALUES)\b", re.IGNORECASE)
# Longer than a trial of a race, which must never see a lock give way.
_LOCK_SECONDS = 2.0

_turn = threading.Condition()
# Whose writes each database holds, uncommitted.
_applied: dict[sqlite3.Connection, list[_Write]] = {}
# Those that the end of the request must reset. One that the application drops is thereby rolled back.
_unsettled: weakref.WeakSet[Session] = weakref.WeakSet()


class Refused(Exception):
    """An error that the server would give. `names` are the classes that drivers have for it, the most exact first."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


@dataclass
class Result:
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0
    last_id: int = 0


@dataclass
class _Write:
    statement: str
    values: dict[str, Any]
    result: Result


class Session:
    """The server's side of one connection."""

    def __init__(self, dialect: str, database: Callable[[], sqlite3.Connection], *, is_autocommit: bool) -> None:
        self.dialect, self._database, self.is_autocommit = dialect, database, is_autocommit
        self.is_open = self.is_aborted = self.is_read_only = self.is_closed = False
        # psycopg2 does not notice a COMMIT statement, and begins no new transaction after one.
        self.is_believed_open = False
        self._writes: list[_Write] = []
        # Each with the number of writes before it.
        self._savepoints: list[tuple[str, int]] = []
        self._thread = threading.current_thread()

    @property
    def uncommitted(self) -> str:
        return " ".join(f"{write.statement} {write.values}" for write in self._writes)

    def begin(self) -> None:
        self.is_open = True
        with _turn:
            _unsettled.add(self)

    def commit(self) -> None:
        """One that is aborted is rolled back, with no error."""
        with _turn:
            if self._writes and not self.is_aborted:
                self._take_turn().commit()
            self.rollback()

    def rollback(self) -> None:
        self._keep(0)
        self.is_open = self.is_aborted = self.is_read_only = False
        self._savepoints.clear()

    def close(self) -> None:
        with _turn:
            self.rollback()
            self.is_closed = True
            _unsettled.add(self)

    def fail(self) -> None:
        """In PostgreSQL an error spoils the whole transaction. In MySQL it undoes only its statement."""
        self.is_aborted = self.is_open and self.dialect == "postgres"

    def refuse_if_aborted(self) -> None:
        if self.is_aborted:
            message = "current transaction is aborted, commands ignored until end of transaction block"
            raise Refused(message, "InFailedSqlTransaction", "InFailedSQLTransactionError", "InternalError")

    def _refuse_unless_open(self) -> None:
        if not self.is_open and self.dialect == "postgres":
            message = "savepoints can only be used in transaction blocks"
            raise Refused(message, "NoActiveSqlTransaction", "NoActiveSQLTransactionError", "InternalError")

    def save(self, name: str) -> None:
        self._refuse_unless_open()
        self._savepoints += [(name, len(self._writes))] * self.is_open

    def release(self, name: str) -> None:
        del self._savepoints[self._place_of(name) :]

    def roll_back_to(self, name: str) -> None:
        del self._savepoints[self._place_of(name) + 1 :]
        self._keep(self._savepoints[-1][1])
        self.is_aborted = False

    def _place_of(self, name: str) -> int:
        self._refuse_unless_open()
        places = [place for place, (saved, _) in enumerate(self._savepoints) if saved == name]
        if not places:
            raise Refused(f'savepoint "{name}" does not exist', "InvalidSavepointSpecification", "OperationalError")
        return places[-1]

    def _keep(self, count: int) -> None:
        with _turn:
            if self._writes[count:] or not count:
                for database in [one for one, writes in _applied.items() if writes is self._writes]:
                    database.rollback()
                    del _applied[database]
                del self._writes[count:]
                _turn.notify_all()

    def execute(self, statement: str, values: dict[str, Any]) -> Result:
        tables = _tables_written(statement)
        is_write = bool(tables) or not _READS.match(statement)
        if tables and self.is_read_only:
            message = "cannot write in a read-only transaction"
            raise Refused(message, "ReadOnlySqlTransaction", "ReadOnlySQLTransactionError", "OperationalError")
        with _turn:
            if tables and not _turn.wait_for(lambda: not self._is_locked_out(tables), _LOCK_SECONDS):
                _doubt("two transactions wrote to one table, and the server might have kept one waiting")
            database = self._take_turn()
            if is_write and self.is_open and not database.in_transaction:
                database.execute("BEGIN")
                _applied[database] = self._writes
            result = _result_of(database, statement, values)
            if is_write and self.is_open:
                self._writes.append(_Write(statement, values, result))
                self._thread = threading.current_thread()
            return result

    def _is_locked_out(self, tables: set[str]) -> bool:
        """The server locks rows. Whole tables are the nearest, and a thread cannot wait for itself."""
        others = [one for one in _unsettled if one is not self and one._thread is not threading.current_thread()]
        writes = (write for one in others if one._thread.is_alive() for write in one._writes)
        return any(tables & _tables_written(write.statement) for write in writes)

    def _take_turn(self) -> sqlite3.Connection:
        database = self._database()
        if _applied.get(database) is self._writes and database.in_transaction:
            return database
        database.rollback()
        _applied.pop(database, None)
        if self._writes:
            database.execute("BEGIN")
            _applied[database] = self._writes
        for write in self._writes:
            try:
                is_same = _result_of(database, write.statement, write.values) == write.result
            except sqlite3.Error:
                is_same = False
            if not is_same:
                _doubt("two transactions overlapped in a way that SQLite cannot follow")
        return database


def end_request() -> None:
    """What a request has not committed, no other sees."""
    with _turn:
        for session in list(_unsettled):
            if not session.is_aborted:
                how = "a connection outlived its request with the input uncommitted, and the stand-in rolled it back"
                state.note_unfaithful(session.uncommitted, how)
            session.rollback()
            # Restoring does not reach the application's variables, so the next call would find it closed.
            session.is_closed = session.is_believed_open = False
        _unsettled.clear()
        while _applied:
            _applied.popitem()[0].rollback()


def _tables_written(statement: str) -> set[str]:
    return {name.lower() for name in _WRITTEN_TABLE.findall(re.sub(r"'[^']*'", "", statement))}


def _result_of(database: sqlite3.Connection, statement: str, values: dict[str, Any]) -> Result:
    cursor = database.execute(statement, values)
    rows, columns = cursor.fetchall(), [column[0] for column in cursor.description or ()]
    # Otherwise SQLite gives the number from whichever connection inserted last.
    has_inserted = cursor.rowcount > 0 and statement.lstrip().upper().startswith(("INSERT", "REPLACE"))
    is_numbered = has_inserted and any(_has_serial(database, table) for table in _tables_written(statement))
    return Result(columns, rows, max(cursor.rowcount, len(rows)), (cursor.lastrowid or 0) * is_numbered)


def _has_serial(database: sqlite3.Connection, table: str) -> bool:
    return any(is_key for *_, is_key in database.execute(f'PRAGMA table_info("{table}")').fetchall())


def _doubt(how: str) -> None:
    """Whether or not these writes hold input, since later checks may read them."""
    state.seen.unfaithful = state.seen.unfaithful or how
