"""Stands in for database drivers, with connections that SQLite answers."""

from __future__ import annotations

import sqlite3
from collections.abc import AsyncIterator, Generator, Iterator
from types import SimpleNamespace
from typing import Any

from ..core.observation import text_of
from . import sql_engine

DRIVERS = {
    **dict.fromkeys(("psycopg2", "psycopg", "pg8000", "asyncpg", "aiopg"), "postgres"),
    **dict.fromkeys(("pymysql", "MySQLdb", "mysql.connector", "aiomysql"), "mysql"),
}
_ASYNC_DRIVERS = frozenset({"asyncpg", "aiopg", "aiomysql"})


def patch_driver(name: str, driver: Any) -> None:
    kind = AsyncDatabase if name in _ASYNC_DRIVERS else Database
    refusal = getattr(driver, "IntegrityError", sqlite3.IntegrityError)
    # Before any fork, so that it is done once.
    sql_engine.make_tables(DRIVERS[name])
    for opener in ("connect", "Connect", "create_pool"):
        if hasattr(driver, opener):
            setattr(driver, opener, lambda *_, **options: kind(DRIVERS[name], refusal, _asks_for_dicts(options)))


def _asks_for_dicts(options: dict[str, Any]) -> bool:
    factories = (str(given) for name, given in options.items() if "cursor" in name or "row" in name)
    return options.get("dictionary") is True or any("dict" in factory.lower() for factory in factories)


class _Row(tuple[Any, ...]):
    """Its columns can also be indexed by name."""

    names: list[str]

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.names.index(key) if isinstance(key, str) else key)

    def keys(self) -> list[str]:
        return self.names


class Database:
    """A pool, a connection and a cursor in one."""

    closed = False
    info = SimpleNamespace(transaction_status=0)

    def __init__(self, dialect: str, refusal: type[Exception], gives_dicts: bool) -> None:
        self.vendor, self._refusal, self._gives_dicts = dialect, refusal, gives_dicts
        self.description: list[tuple[Any, ...]] | None = None
        self.rowcount = self.lastrowid = 0
        self._rows: list[Any] = []

    def _result(self, value: Any) -> Any:
        return value

    def cursor(self, *factory: Any, **options: Any) -> Database:
        gives_dicts = self._gives_dicts or _asks_for_dicts({**options, "cursor": factory})
        return type(self)(self.vendor, self._refusal, gives_dicts)

    def _run(self, query: Any, values: tuple[Any, ...], named: dict[str, Any]) -> None:
        text = text_of(query) or ""
        given = values if "$1" in text else next(iter((*values, *named.values())), None)
        try:
            result = sql_engine.run(self.vendor, text, given)
        except sqlite3.IntegrityError as error:
            raise self._refusal(str(error)) from None
        self.description = [(name, *[None] * 6) for name in result.columns] or None
        self.rowcount, self.lastrowid = result.count, result.last_id
        self._rows = [self._row(result.columns, row) for row in result.rows]

    def _row(self, names: list[str], values: tuple[Any, ...]) -> Any:
        row = _Row(values)
        row.names = names
        return dict(zip(names, values)) if self._gives_dicts else row

    def execute(self, query: Any, *values: Any, **named: Any) -> Any:
        self._run(query, values, named)
        return self._result(self.rowcount if self.vendor == "mysql" else self)

    def executemany(self, query: Any, rows: Any) -> Any:
        for row in rows:
            self._run(query, (row,), {})
        return self._result(self)

    def fetchone(self) -> Any:
        return self._result(self._rows.pop(0) if self._rows else None)

    def fetchall(self, *_: Any, **__: Any) -> Any:
        rows, self._rows = self._rows, []
        return self._result(rows)

    def fetch(self, query: Any, *values: Any, **_: Any) -> Any:
        self._run(query, values, {})
        return self.fetchall()

    def fetchrow(self, query: Any, *values: Any, **_: Any) -> Any:
        self._run(query, values, {})
        return self.fetchone()

    def fetchval(self, query: Any, *values: Any, **_: Any) -> Any:
        self._run(query, values, {})
        return self._result(self._rows[0][0] if self._rows else None)

    def close(self, *_: Any, **__: Any) -> Any:
        return self._result(None)

    def is_connected(self) -> bool:
        return True

    acquire = transaction = cursor
    fetchmany = fetchall
    commit = rollback = release = ping = set_session = autocommit = callproc = wait_closed = close

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows)

    def __enter__(self) -> Database:
        return self

    def __exit__(self, *_: object) -> None:
        return None


class AsyncDatabase(Database):
    async def _result(self, value: Any) -> Any:
        return value

    def __await__(self) -> Generator[Any, None, Any]:
        return self._result(self).__await__()

    async def __aiter__(self) -> AsyncIterator[Any]:
        for row in self._rows:
            yield row

    async def __aenter__(self) -> AsyncDatabase:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None
