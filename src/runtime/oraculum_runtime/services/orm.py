"""Points SQLAlchemy at SQLite where it names a server, and makes the tables that migrations would have."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import sys
from typing import Any

from ..core import workspace
from ..hooks import state
from . import column_limits
from .sql_engine import dialect_named

_STAND_IN_FILE = "server.sqlite3"
_KEPT_OPTIONS = ("echo", "future", "_is_async")
_SERVER_TYPES = {"JSONB": "JSON", "ARRAY": "JSON", "UUID": "CHAR(32)", "INET": "TEXT", "TSVECTOR": "TEXT"}

_files: set[str] = set()
assumptions: list[str] = []


def patch_create_engine(module: Any) -> None:
    create = module.create_engine

    @functools.wraps(create)
    def create_engine(url: Any, *args: Any, **options: Any) -> Any:
        scheme, _, rest = str(url).partition("://")
        if scheme.startswith("sqlite"):
            _files.update({os.path.abspath(rest[1:])} if rest[1:] and ":memory:" not in rest else ())
            return create(url, *args, **options)
        path = os.path.join(workspace.scratch, "tmp", _STAND_IN_FILE)
        _files.add(path)
        state.replaced_dialect = dialect_named(scheme)
        assumptions[:] = [f"SQLite stands in for the {scheme.partition('+')[0]} database"]
        driver = "sqlite+aiosqlite" if options.get("_is_async") else "sqlite"
        kept = {name: options[name] for name in _KEPT_OPTIONS if name in options}
        return create(f"{driver}:///{path}", connect_args={"check_same_thread": False}, **kept)

    module.create_engine = create_engine


def allow_server_types(module: Any) -> None:
    for name, written in _SERVER_TYPES.items():
        setattr(module.SQLiteTypeCompiler, f"visit_{name}", lambda *_, written=written, **__: written)


def make_tables() -> None:
    library = sys.modules.get("sqlalchemy")
    paths = [path for path in _files if workspace.is_within(path, workspace.scratch)]
    if library is None or not paths:
        return
    schemas = [thing for thing in gc.get_objects() if issubclass(type(thing), library.MetaData)]
    for path in paths:
        engine = library.create_engine(f"sqlite:///{path}")
        for table in (table for schema in schemas for table in list(schema.tables.values())):
            with contextlib.suppress(Exception):
                table.create(engine, checkfirst=True)
        engine.dispose()
        if os.path.basename(path) == _STAND_IN_FILE:
            column_limits.enforce(path)
