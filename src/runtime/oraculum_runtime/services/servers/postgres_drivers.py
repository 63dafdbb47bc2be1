"""Watches PostgreSQL's drivers, which talk to the real server. All that is changed is that they ask for no TLS."""

from __future__ import annotations

import contextlib
import functools
import importlib
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from ...core.errors import describe
from ...hooks import state, statements
from ...hooks.texts import query_text
from . import postgres_scripts, postgres_state, switchboard

# A private server has no certificate, and asks for no password.
_NEEDS_TLS = ("ssl", "channel_binding", "require_auth", "gssencmode", "requiressl", "requirepeer")
# libpq's numbers for a transaction's state.
IDLE, _IN_TRANSACTION, _IN_FAILED_TRANSACTION = 0, 2, 3
_UNFINISHED = (_IN_TRANSACTION, _IN_FAILED_TRANSACTION)
# And for the result of a statement that gives no rows.
_COMMAND_OK = 1

# Each of the target's connections that blocks, with what gives its descriptor and its transaction's state.
blocking: weakref.WeakKeyDictionary[Any, Callable[[Any], tuple[int, int] | None]] = weakref.WeakKeyDictionary()
# Each that belongs to an event loop, with what says whether it is closed.
awaited: weakref.WeakKeyDictionary[Any, Callable[[Any], bool]] = weakref.WeakKeyDictionary()
_in_use: weakref.WeakSet[Any] = weakref.WeakSet()


def patch(name: str, driver: Any) -> None:
    postgres_state.has_driver = True
    # Read before any fork, so that no call waits for it.
    privileges = postgres_scripts.unenforced_privileges()
    if privileges and privileges not in postgres_scripts.assumptions:
        postgres_scripts.assumptions.append(privileges)
    # The first time takes seconds, which no call should wait for. A failure shows when it connects.
    with contextlib.suppress(switchboard.ServerError):
        switchboard.ask("prepare")
    # aiopg works through psycopg2.
    if name in _PATCHES:
        _PATCHES[name](driver)


def end_request(*, commits: bool = False) -> None:
    """What a request has not committed, no other sees, and one that failed must not spoil the next."""
    statement = "COMMIT" if commits else "ROLLBACK"
    for connection in list(_in_use):
        try:
            (_end_blocking if connection in blocking else _end_awaited)(connection, statement)
        except Exception as error:
            # The server has itself rolled back a session that is lost.
            if commits or not getattr(connection, "closed", False):
                postgres_state.note_failure(f"{statement} failed on a transaction left open ({describe(error)})")
    _in_use.clear()


def _end_blocking(connection: Any, statement: str) -> None:
    found = blocking[connection](connection)
    if not found or found[1] not in _UNFINISHED:
        return
    # COMMIT would do the same, but pg8000 raises for it.
    statement = "ROLLBACK" if found[1] == _IN_FAILED_TRANSACTION else statement
    if not hasattr(connection, "cursor"):
        # pg8000's native interface.
        connection.execute_simple(statement)
    elif connection.autocommit:
        connection.cursor().execute(statement)
    # psycopg refuses within a block of its own. Restoring then ends the session, if it holds a lock.
    elif statement == "COMMIT" or not getattr(connection, "_num_transactions", 0):
        getattr(connection, statement.lower())()


def _end_awaited(connection: Any, statement: str) -> None:
    """Between requests no loop runs. A transaction of a block that is still open belongs to a task that goes on."""
    if awaited[connection](connection):
        return
    if hasattr(connection, "pgconn"):
        if connection.pgconn.transaction_status in _UNFINISHED and not getattr(connection, "_num_transactions", 0):
            result = connection.pgconn.exec_(statement.encode())
            if result.status != _COMMAND_OK:
                raise switchboard.ServerError(result.error_message.decode(errors="replace"))
    elif hasattr(connection, "_protocol") and connection.is_in_transaction() and connection._top_xact is None:
        # Once its loop is closed, no request can use it.
        if not (connection._loop.is_running() or connection._loop.is_closed()):
            connection._loop.run_until_complete(connection._protocol.query(statement, None))


@contextlib.contextmanager
def _connecting() -> Iterator[None]:
    token = switchboard.meant.set(switchboard.POSTGRES)
    try:
        yield
    finally:
        switchboard.meant.reset(token)
    with switchboard.uninterrupted():
        postgres_state.note_connection()


def _note(connection: Any, query: Any, parameters: Any) -> None:
    postgres_state.note_use()
    is_known = connection in blocking or connection in awaited
    if is_known and threading.current_thread() not in state.lasting_threads:
        _in_use.add(connection)
    if statements.listeners and (text := query_text(query)) is not None:
        statements.note(text, parameters, "postgres")


def _watch(
    owner: type, names: str, connection_of: Callable[[Any], Any], query_of: Callable[[Any], Any] | None = None
) -> None:
    """Each of these methods takes a statement, unless `query_of` finds it in the receiver, and then its parameters."""

    def watched(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def noting(receiver: Any, /, *args: Any, **options: Any) -> Any:
            query, *parameters = (query_of(receiver), *args) if query_of else [*args, *options.values()] or [None]
            _note(connection_of(receiver), query, parameters)
            return run(receiver, *args, **options)

        return noting

    for name in (name for name in names.split() if hasattr(owner, name)):
        setattr(owner, name, watched(getattr(owner, name)))


def _without_tls(settings: dict[str, Any]) -> dict[str, Any]:
    return {**{name: one for name, one in settings.items() if not name.startswith(_NEEDS_TLS)}, "sslmode": "disable"}


def _patch_psycopg2(driver: Any) -> None:
    """Its classes are written in C, so subclasses take their names before anything can derive from them."""
    extensions, connect = driver.extensions, driver._connect
    plain_cursor, plain_connection = extensions.cursor, extensions.connection

    def cursor(connection: Any, name: Any = None, cursor_factory: Any = None, *args: Any, **options: Any) -> Any:
        factory = cursor_factory or connection.cursor_factory or extensions.cursor
        return plain_connection.cursor(connection, name, factory, *args, **options)

    def connect_plainly(dsn: str, connection_factory: Any = None, **options: Any) -> Any:
        dsn = extensions.make_dsn(**_without_tls(extensions.parse_dsn(dsn)))
        with _connecting(), switchboard.uninterrupted():
            connection = connect(dsn, connection_factory=connection_factory or extensions.connection, **options)
        if connection.async_:
            awaited[connection] = lambda one: bool(one.closed)
        else:
            blocking[connection] = lambda one: None if one.closed else (one.fileno(), one.get_transaction_status())
        return connection

    named = {"__module__": extensions.__name__}
    extensions.cursor = type("cursor", (plain_cursor,), named)
    extensions.connection = type("connection", (plain_connection,), {**named, "cursor": cursor})
    _watch(extensions.cursor, "execute executemany callproc copy_expert", lambda one: one.connection)
    driver._connect = connect_plainly


def _patch_psycopg(driver: Any) -> None:
    connect, connect_async = driver.Connection.connect.__func__, driver.AsyncConnection.connect.__func__

    def settings(conninfo: str, options: dict[str, Any]) -> dict[str, Any]:
        given = {name: one for name, one in options.items() if one is not None or name == "prepare_threshold"}
        return _without_tls({**driver.conninfo.conninfo_to_dict(conninfo), **given})

    def connect_plainly(kind: type, /, conninfo: str = "", **options: Any) -> Any:
        with _connecting(), switchboard.uninterrupted():
            connection = connect(kind, **settings(conninfo, options))
        blocking[connection] = lambda one: None if one.closed else (one.fileno(), one.pgconn.transaction_status)
        return connection

    async def connect_async_plainly(kind: type, /, conninfo: str = "", **options: Any) -> Any:
        with _connecting():
            connection = await connect_async(kind, **settings(conninfo, options))
        awaited[connection] = lambda one: bool(one.closed)
        return connection

    driver.Connection.connect = classmethod(connect_plainly)
    driver.AsyncConnection.connect = classmethod(connect_async_plainly)
    driver.connect = driver.Connection.connect
    for kind in (driver.Cursor, driver.AsyncCursor):
        _watch(kind, "execute executemany stream copy", lambda one: one.connection)
    for kind in (driver.ServerCursor, driver.AsyncServerCursor):
        _watch(kind, "execute", lambda one: one.connection)


def _patch_asyncpg(driver: Any) -> None:
    connect = driver.connect_utils._connect

    async def connect_plainly(**options: Any) -> Any:
        plain: dict[str, Any] = dict.fromkeys(options.keys() & {"ssl", "direct_tls"}, False)
        with _connecting():
            connection = await connect(**{**options, **plain})
        awaited[connection] = lambda one: bool(one.is_closed())
        return connection

    driver.connect_utils._connect = connect_plainly
    fetching = "executemany fetch fetchmany fetchrow fetchval cursor"
    _watch(driver.Connection, f"execute {fetching} copy_from_query", lambda one: one)
    _watch(driver.prepared_stmt.PreparedStatement, fetching, lambda one: one._connection, lambda one: one._query)


def _patch_pg8000(_driver: Any) -> None:
    core = importlib.import_module("pg8000.core").CoreConnection
    create = core.__init__
    # It has no state until its first statement.
    states: dict[bytes | None, int] = {None: IDLE, b"I": IDLE, b"T": _IN_TRANSACTION, b"E": _IN_FAILED_TRANSACTION}

    def __init__(connection: Any, *args: Any, **options: Any) -> None:
        with _connecting(), switchboard.uninterrupted():
            create(connection, *args, **{**options, "ssl_context": None})
        blocking[connection] = lambda one: one._sock and (one._usock.fileno(), states[one._transaction_status])

    core.__init__ = __init__
    _watch(core, "execute_simple execute_unnamed", lambda one: one)


_PATCHES = {"psycopg2": _patch_psycopg2, "psycopg": _patch_psycopg, "asyncpg": _patch_asyncpg, "pg8000": _patch_pg8000}
