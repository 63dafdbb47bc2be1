"""What each database driver does about transactions, on top of what its server does."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from ..hooks import statements
from . import sql_engine
from .sql_transactions import Refused, Result

# libpq's states of a connection.
_IDLE, _IN_TRANSACTION, _IN_ERROR = 0, 2, 3

_savepoint_numbers = itertools.count()


class Link:
    """One connection, which its cursors and transaction blocks share."""

    def __init__(self, name: str, driver: Any, dialect: str, *, is_autocommit: bool) -> None:
        self.name, self.driver = name, driver
        self.session = sql_engine.session(dialect, is_autocommit=is_autocommit)
        self.is_read_only = False
        # psycopg2 begins a transaction inside `with connection`, even with autocommit.
        self.is_in_with = False

    def another(self, *, is_autocommit: bool) -> Link:
        return Link(self.name, self.driver, self.session.dialect, is_autocommit=is_autocommit)

    @property
    def transaction_status(self) -> int:
        return _IN_ERROR if self.session.is_aborted else _IN_TRANSACTION if self.session.is_open else _IDLE

    def run(self, query: str, values: Any = None) -> Result:
        session = self.session
        with self._as_the_drivers_error():
            statements.note(query, values, session.dialect)
            if not (session.is_open or session.is_believed_open) and (self.is_in_with or not session.is_autocommit):
                session.begin()
                session.is_read_only, session.is_believed_open = self.is_read_only, self.name == "psycopg2"
            return sql_engine.run(session, query, values)

    def end(self, *, commits: bool) -> None:
        with self._as_the_drivers_error():
            # Nor does psycopg2 notice a BEGIN statement.
            if self.name != "psycopg2" or self.session.is_believed_open:
                self.session.commit() if commits else sql_engine.roll_back(self.session)
            self.session.is_believed_open = False

    def leave_with(self, *, has_failed: bool) -> None:
        """At the end of `with connection`, psycopg2 commits, psycopg commits and closes, and the others only close."""
        self.is_in_with = False
        # Before PyMySQL 1 and mysqlclient 2, those did as psycopg2 does.
        release = getattr(self.driver, "VERSION", None) or getattr(self.driver, "version_info", (2,))
        is_old = self.name in ("pymysql", "MySQLdb") and release[0] < (1 if hasattr(self.driver, "VERSION") else 2)
        if (is_old or self.name in ("psycopg2", "psycopg")) and not self.session.is_closed:
            self.end(commits=not has_failed)
        if not is_old and self.name != "psycopg2":
            self.close()

    def close(self) -> None:
        sql_engine.roll_back(self.session)
        self.session.close()

    def open_block(self, *, is_read_only: bool = False) -> str | None:
        """Begins a transaction, or inside one gives the name of a new savepoint."""
        savepoint = f"block_{next(_savepoint_numbers)}" if self.session.is_open else None
        with self._as_the_drivers_error():
            self.session.refuse_if_aborted()
            self.session.save(savepoint) if savepoint else self.session.begin()
        self.session.is_read_only |= is_read_only
        return savepoint

    def end_block(self, savepoint: str | None, *, commits: bool) -> None:
        if savepoint is None:
            self.end(commits=commits)
            return
        with self._as_the_drivers_error():
            self.session.refuse_if_aborted() if commits else self.session.roll_back_to(savepoint)
            self.session.release(savepoint)

    @contextlib.contextmanager
    def _as_the_drivers_error(self) -> Iterator[None]:
        try:
            if self.session.is_closed:
                closed = "OperationalError" if self.name == "psycopg" else "InterfaceError"
                raise Refused("the connection is closed", closed)
            yield
        except Refused as refusal:
            places = (getattr(self.driver, "errors", None), self.driver)
            # asyncpg's names end in `Error`.
            names = (spelling for name in refusal.names for spelling in (f"{name}Error", name))
            kinds = (getattr(place, name, None) for name in names for place in places)
            raise next(filter(None, kinds), RuntimeError)(str(refusal)) from None
