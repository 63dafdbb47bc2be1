"""Stands in for database drivers, with connections that SQLite answers."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator
from typing import Any

from ..hooks import state
from ..hooks.texts import query_text
from . import sql_engine
from .database_link import Link

DRIVERS = {
    **dict.fromkeys(("psycopg2", "psycopg", "pg8000", "asyncpg", "aiopg"), "postgres"),
    **dict.fromkeys(("pymysql", "MySQLdb", "mysql.connector", "aiomysql"), "mysql"),
}
# With the driver whose errors each raises.
_ASYNC_DRIVERS = {"asyncpg": "asyncpg", "aiopg": "psycopg2", "aiomysql": "pymysql"}
_AUTOCOMMITTING_DRIVERS = frozenset({"asyncpg", "aiopg"})
# Elsewhere `autocommit` is an attribute.
_AUTOCOMMIT_IS_A_METHOD = frozenset({"pymysql", "MySQLdb", "aiomysql"})
_POOL, _CONNECTION, _CURSOR, _BLOCK = range(4)


def postgres_driver(usable: Iterable[str] = ()) -> str | None:
    """The first of these that is installed. With none given, any driver for PostgreSQL will do."""
    names = usable or (name for name, dialect in DRIVERS.items() if dialect == "postgres")
    return next(filter(importlib.util.find_spec, names), None)


def patch_driver(name: str, driver: Any) -> None:
    kind = AsyncDatabase if name in _ASYNC_DRIVERS else Database

    def connect(role: int, *_: Any, **options: Any) -> Database:
        is_autocommit = bool(options.get("autocommit", name in _AUTOCOMMITTING_DRIVERS))
        errors = sys.modules.get(_ASYNC_DRIVERS.get(name, ""), driver)
        return kind(Link(name, errors, DRIVERS[name], is_autocommit=is_autocommit), _asks_for_dicts(options), role)

    # Before any fork, so that it is done once.
    sql_engine.make_tables(DRIVERS[name])
    for opener, role in (("connect", _CONNECTION), ("Connect", _CONNECTION), ("create_pool", _POOL)):
        if hasattr(driver, opener):
            setattr(driver, opener, functools.partial(connect, role))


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
    """A pool, a connection, a cursor and a transaction block in one."""

    def __init__(self, link: Link, gives_dicts: bool, role: int, options: dict[str, Any] | None = None) -> None:
        self.vendor, self._link, self._gives_dicts, self._role = link.session.dialect, link, gives_dicts, role
        self._options = options or {}
        self.description: list[tuple[Any, ...]] | None = None
        self.rowcount = self.lastrowid = 0
        self._rows: list[Any] = []
        self._savepoint: str | None = None

    def _result(self, value: Any) -> Any:
        return value

    def _when_awaited(self, act: Callable[[], object]) -> Any:
        act()

    @property
    def info(self) -> Link:
        return self._link

    @property
    def closed(self) -> bool:
        return self._link.session.is_closed

    @property
    def connection(self) -> Database:
        return type(self)(self._link, self._gives_dicts, _CONNECTION)

    def acquire(self, *_: Any, **__: Any) -> Database:
        link = self._link.another(is_autocommit=self._link.session.is_autocommit)
        return type(self)(link, self._gives_dicts, _CONNECTION)

    def release(self, connection: Database, **_: Any) -> Any:
        connection.close()
        return _Done()

    def cursor(self, *factory: Any, **options: Any) -> Database:
        gives_dicts = self._gives_dicts or _asks_for_dicts({**options, "cursor": factory})
        return type(self)(self._link, gives_dicts, _CURSOR)

    def transaction(self, *_: Any, **options: Any) -> Database:
        return type(self)(self._link, self._gives_dicts, _BLOCK, options)

    @property
    def autocommit(self) -> Any:
        if self._link.name in _AUTOCOMMIT_IS_A_METHOD:
            return lambda is_on: self.set_session(autocommit=is_on)
        return self._link.session.is_autocommit

    @autocommit.setter
    def autocommit(self, is_on: bool) -> None:
        sql_engine.set_autocommit(self._link.session, bool(is_on))

    def set_session(self, *_: Any, autocommit: bool | None = None, readonly: bool | None = None, **__: Any) -> Any:
        self._link.is_read_only = self._link.is_read_only if readonly is None else readonly
        if autocommit is not None:
            self.autocommit = autocommit
        return self._result(None)

    def set_isolation_level(self, level: object) -> None:
        if self._link.name == "psycopg2":
            self._link.end(commits=False)
            self.autocommit = level == 0

    def begin(self, *_: Any, **__: Any) -> Any:
        # aiopg's cursors give a block.
        return self.transaction() if self._role == _CURSOR else self._when_awaited(lambda: self._link.run("BEGIN"))

    def start(self) -> Any:
        return self._when_awaited(self.__enter__)

    def commit(self) -> Any:
        return self._when_awaited(lambda: self._link.end_block(self._savepoint, commits=True))

    def rollback(self) -> Any:
        return self._when_awaited(lambda: self._link.end_block(self._savepoint, commits=False))

    def close(self, *_: Any, **__: Any) -> Any:
        if self._role == _CONNECTION:
            self._link.close()
        return _Done() if self._link.name in _ASYNC_DRIVERS else None

    def _run(self, query: Any, values: tuple[Any, ...], named: dict[str, Any]) -> None:
        text = query_text(query) or ""
        link = self._link.another(is_autocommit=True) if self._role == _POOL else self._link
        result = link.run(text, values if "$1" in text else next(iter((*values, *named.values())), None))
        self.description = [(name, *[None] * 6) for name in result.columns] or None
        self.rowcount, self.lastrowid = result.count, result.last_id or 1
        self._rows = [self._row(result.columns, row) for row in result.rows]

    def _row(self, names: list[str], values: tuple[Any, ...]) -> Any:
        row = _Row(values)
        row.names = names
        return dict(zip(names, values)) if self._gives_dicts else row

    def execute(self, query: Any, *values: Any, **named: Any) -> Any:
        # psycopg's connections give a new cursor each time.
        cursor = self.cursor() if self._role == _CONNECTION and self._link.name == "psycopg" else self
        cursor._run(query, values, named)
        return self._result(cursor.rowcount if self.vendor == "mysql" else cursor)

    def executemany(self, query: Any, rows: Any) -> Any:
        owner = self.acquire() if self._role == _POOL else self
        # These send all the rows at once, so that none is stored if one is refused.
        is_atomic = self._link.name not in ("psycopg2", "pg8000") and owner._link.session.is_autocommit
        with owner.transaction() if is_atomic and not owner._link.session.is_open else owner.cursor():
            for row in rows:
                owner._run(query, tuple(row) if "$1" in (query_text(query) or "") else (row,), {})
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

    def callproc(self, name: str, values: Any = ()) -> Any:
        state.note_unfaithful(
            str(values), f"the input was first passed to {name}, and the stand-in has no stored functions"
        )
        return self._result(None)

    def ping(self, *_: Any, **__: Any) -> Any:
        """MySQL's drivers connect again here."""
        self._link.session.is_closed = False
        return self._result(None)

    def is_connected(self) -> bool:
        return not self.closed

    start_transaction = begin
    fetchmany = fetchall
    reconnect = wait_closed = set_client_encoding = ping

    def __iter__(self) -> Iterator[Any]:
        return iter(self._rows)

    def __enter__(self) -> Database:
        if self._role == _BLOCK:
            self._savepoint = self._link.open_block(is_read_only=bool(self._options.get("readonly")))
        self._link.is_in_with |= self._role == _CONNECTION and self._link.name == "psycopg2"
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, *_: object) -> bool:
        link = self._link
        if self._role == _BLOCK:
            link.end_block(self._savepoint, commits=not (kind or self._options.get("force_rollback")))
            # psycopg's way to leave a block, or one further out, with no error.
            is_wanted = isinstance(error, getattr(link.driver, "Rollback", ()))
            return is_wanted and getattr(error, "transaction", None) in (None, self)
        if self._role == _CONNECTION:
            link.leave_with(has_failed=kind is not None)
        return False


class _Done:
    """For what some drivers' callers await, and others' do not."""

    def __await__(self) -> Iterator[None]:
        return iter(())


class AsyncDatabase(Database):
    async def _result(self, value: Any) -> Any:
        return value

    async def _when_awaited(self, act: Callable[[], object]) -> None:
        act()

    def __await__(self) -> Generator[Any, None, Any]:
        return self._result(self).__await__()

    async def __aiter__(self) -> AsyncIterator[Any]:
        for row in self._rows:
            yield row

    async def __aenter__(self) -> Database:
        return self.__enter__()

    async def __aexit__(self, kind: type[BaseException] | None, error: object, *_: object) -> bool:
        return self.__exit__(kind, error)
