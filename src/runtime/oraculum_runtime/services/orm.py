"""Points SQLAlchemy at SQLite where it names a server, and makes the tables that migrations would have."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import re
import sys
from typing import Any

from ..core import workspace
from ..core.markers import has_word
from ..hooks import state
from . import column_limits, outside_paths, server_checks
from .servers import postgres_models, switchboard
from .sql_engine import dialect_named

_STAND_IN_FILE = "server.sqlite3"
_KEPT_OPTIONS = ("echo", "future", "_is_async")
_SERVER_TYPES = {"JSONB": "JSON", "ARRAY": "JSON", "UUID": "CHAR(32)", "INET": "TEXT", "TSVECTOR": "TEXT"}
_PASSED_OVER = "statements that set the database server or its session up, such as CREATE DATABASE, do nothing"
_ADMINISTERS_SERVER = re.compile(
    r"\s*((CREATE|ALTER) (DATABASE|SCHEMA|EXTENSION|ROLE|USER)|GRANT|USE|SET)\s[^;]*;?\s*", re.IGNORECASE
)

_NEEDS_BEGIN = re.compile(r"\s*(SAVEPOINT|WITH\b.*\b(INSERT|UPDATE|DELETE))\b", re.IGNORECASE | re.DOTALL)

_files: set[str] = set()
# The addresses of the engines that have the real PostgreSQL.
_urls: list[Any] = []
# By name, whether every column so named holds something other than text.
_is_typed: dict[str, bool] = {}
assumptions: list[str] = []


def patch_create_engine(module: Any) -> None:
    create = module.create_engine

    @functools.wraps(create)
    def create_engine(url: Any, *args: Any, **options: Any) -> Any:
        scheme, has_scheme, rest = str(url).partition("://")
        if scheme.startswith("sqlite") or not has_scheme:
            _files.update({os.path.abspath(rest[1:])} if rest[1:] and ":memory:" not in rest else ())
            return create(url, *args, **options)
        usable = postgres_models.usable_scheme(scheme, is_async=bool(options.get("_is_async")))
        if options.get("strategy") == "mock":
            return create(url, *args, **options)
        if usable and switchboard.POSTGRES in switchboard.available:
            return _for_postgres(create(url if usable == scheme else f"{usable}://{rest}", *args, **options))
        path = os.path.join(workspace.scratch, "tmp", _STAND_IN_FILE)
        _files.add(path)
        state.replaced_dialect = dialect_named(scheme)
        assumptions[:1] = [f"SQLite stands in for the {scheme.partition('+')[0]} database"]
        driver = "sqlite+aiosqlite" if options.get("_is_async") else "sqlite"
        kept = {name: options[name] for name in _KEPT_OPTIONS if name in options}
        kept.update({"isolation_level": "AUTOCOMMIT"} if options.get("isolation_level") == "AUTOCOMMIT" else {})
        engine = create(f"{driver}:///{path}", connect_args={"check_same_thread": False}, **kept)
        listen = functools.partial(sys.modules["sqlalchemy.event"].listen, engine, "before_cursor_execute")
        listen(_note_statement)
        listen(_begin_in_time)
        listen(_without_administration, retval=True)
        return engine

    module.create_engine = create_engine


def _for_postgres(engine: Any) -> Any:
    def note_statement(_connection: Any, _cursor: Any, statement: str, values: Any, *_: Any) -> None:
        if postgres_models.has_made_tables:
            server_checks.note_statement(statement, values)

    # `create_engine` may be patched under both of its names.
    if engine.url not in _urls:
        _urls.append(engine.url)
    sys.modules["sqlalchemy.event"].listen(engine, "before_cursor_execute", note_statement)
    return engine


def _note_statement(_connection: Any, _cursor: Any, statement: str, values: Any, context: Any, _is_many: bool) -> None:
    server_checks.note_statement(statement, values)
    # A value that is compared with a column is named after it, such as `floor_1`.
    for name, value in (getattr(context, "compiled_parameters", None) or [{}])[0].items():
        if state.replaced_dialect == "postgres" and _is_typed.get(name.rpartition("_")[0]):
            state.note_unfaithful(
                str(value), "the input was first compared with a column that holds no text, which PostgreSQL refuses"
            )


def _begin_in_time(connection: Any, cursor: Any, statement: str, *_: Any) -> None:
    """Python's driver begins a transaction only before a plain write, so these would outlast a rollback."""
    adapted = getattr(connection.connection, "dbapi_connection", None) or connection.connection.connection
    driver = getattr(adapted, "_connection", adapted)
    if _NEEDS_BEGIN.match(statement) and driver.isolation_level is not None and not driver.in_transaction:
        cursor.execute("BEGIN")


def _without_administration(_connection: Any, _cursor: Any, statement: str, values: Any, *_: Any) -> tuple[str, Any]:
    """SQLite has no databases, roles or session settings to set up. A statement that holds input stays as it is."""
    if not _ADMINISTERS_SERVER.fullmatch(statement) or has_word(f"{statement} {values}"):
        return statement, values
    # The start's assumptions have been taken by the time that a request runs.
    if state.is_in_call:
        state.seen.assume(_PASSED_OVER)
    elif _PASSED_OVER not in assumptions:
        assumptions.append(_PASSED_OVER)
    return "SELECT 1", ()


def allow_server_types(module: Any) -> None:
    for name, written in _SERVER_TYPES.items():
        setattr(module.SQLiteTypeCompiler, f"visit_{name}", lambda *_, written=written, **__: written)


def make_tables() -> None:
    library = sys.modules.get("sqlalchemy")
    paths = [path for path in map(outside_paths.moved, _files) if workspace.is_within(path, workspace.scratch)]
    if library is None or not (paths or _urls):
        return
    schemas = [thing for thing in gc.get_objects() if issubclass(type(thing), library.MetaData)]
    for url in _urls:
        assumptions.extend(postgres_models.make_tables(library, url, schemas))
    for path in paths:
        engine = library.create_engine(f"sqlite:///{path}")
        for table in (table for schema in schemas for table in list(schema.tables.values())):
            with contextlib.suppress(Exception):
                table.create(engine, checkfirst=True)
            for column in table.columns:
                is_typed = isinstance(column.type, (library.Integer, library.Numeric, library.Enum, library.Boolean))
                _is_typed[column.name] = _is_typed.get(column.name, True) and is_typed
        engine.dispose()
        if os.path.basename(path) == _STAND_IN_FILE:
            column_limits.enforce(path)
