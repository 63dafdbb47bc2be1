"""Stands in for database servers with connections that accept every query and find no rows."""

from __future__ import annotations

import functools
from collections.abc import Generator, Iterator
from typing import Any

from .. import state
from .imports import after_import

_DRIVERS = {
    "psycopg2": "postgres",
    "psycopg": "postgres",
    "pg8000": "postgres",
    "asyncpg": "postgres",
    "aiopg": "postgres",
    "pymysql": "mysql",
    "MySQLdb": "mysql",
    "mysql.connector": "mysql",
    "aiomysql": "mysql",
}
_ASYNC_DRIVERS = frozenset({"asyncpg", "aiopg", "aiomysql"})
_NAMES = {"postgres": "PostgreSQL", "mysql": "MySQL"}


def install() -> None:
    for name in _DRIVERS:
        after_import(name, functools.partial(_patch_driver, name))


def _patch_driver(name: str, driver: Any) -> None:
    kind = AsyncDatabase if name in _ASYNC_DRIVERS else Database
    for opener in ("connect", "Connect", "create_pool"):
        if hasattr(driver, opener):
            setattr(driver, opener, lambda *_, **__: kind(_DRIVERS[name]))


class Database:
    """A pool, a connection and a cursor in one."""

    description = None
    rowcount = 0
    lastrowid = 1
    closed = False

    def __init__(self, dialect: str) -> None:
        self.vendor = dialect

    def _result(self, value: Any) -> Any:
        return value

    def _rows(self, value: Any) -> Any:
        state.seen.assume(f"{_NAMES[self.vendor]} is a stand-in that accepts every query and finds no rows")
        return self._result(value)

    def cursor(self, *_: Any, **__: Any) -> Database:
        return self

    def execute(self, *_: Any, **__: Any) -> Any:
        return self._rows(self)

    def fetchone(self, *_: Any, **__: Any) -> Any:
        return self._rows(None)

    def fetchall(self, *_: Any, **__: Any) -> Any:
        return self._rows([])

    def close(self, *_: Any, **__: Any) -> Any:
        return self._result(None)

    acquire = transaction = cursor
    executemany = callproc = execute
    fetchrow = fetchval = fetchone
    fetchmany = fetch = fetchall
    commit = rollback = release = ping = set_session = close

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __enter__(self) -> Database:
        return self

    def __exit__(self, *_: object) -> None:
        return None


class AsyncDatabase(Database):
    async def _result(self, value: Any) -> Any:
        return value

    def __await__(self) -> Generator[Any, None, Any]:
        return self._result(self).__await__()

    async def __aenter__(self) -> AsyncDatabase:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None
