"""Answers PostgreSQL's and MySQL's queries from a SQLite file that has the tables of the project's own scripts."""

from __future__ import annotations

import contextlib
import datetime
import functools
import hashlib
import logging
import os
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.markers import MARKER
from ..hooks import state

_DIALECTS = {"postg": "postgres", "psycopg": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
_NAMES = {"postgres": "PostgreSQL", "mysql": "MySQL"}
_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%s|%%|\$(\d+)")
_MAKES_OR_FILLS = re.compile(r"^\s*(CREATE TABLE|INSERT INTO)", re.IGNORECASE | re.MULTILINE)
_NOT_A_SCHEMA = re.compile(r"(^|/)tests?/|down\.sql$")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?")
_MAX_SCRIPT_BYTES = 200_000


@dataclass
class Result:
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0
    last_id: int = 1


def dialect_named(name: str) -> str | None:
    return next((dialect for word, dialect in _DIALECTS.items() if word in name.lower()), None)


def run(dialect: str, query: str, parameters: Any) -> Result:
    """A query that SQLite cannot answer finds no rows. One that breaks a constraint raises, as on the server."""
    scripts = f", with the tables of {', '.join(make_tables(dialect))}" if make_tables(dialect) else ""
    state.seen.assume(f"SQLite stands in for {_NAMES[dialect]}{scripts}")
    state.seen.opened_database = True
    result = Result()
    query, values = _bound(query, parameters)
    for statement in _translated(query, dialect):
        try:
            cursor = _connection(dialect, os.getpid()).execute(statement, values)
            rows = [tuple(map(_typed, row)) for row in cursor.fetchall()]
        except sqlite3.IntegrityError:
            raise
        except (sqlite3.Error, ValueError):
            return Result()
        columns = [column[0] for column in cursor.description or ()]
        result = Result(columns, rows, max(cursor.rowcount, len(rows)), cursor.lastrowid or 1)
    return result


@functools.cache
def make_tables(dialect: str) -> list[str]:
    """Gives the scripts that were used."""
    used = []
    for path in sorted(Path(workspace.root).rglob("*.sql")):
        name = workspace.relative(str(path))
        if path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES and not _NOT_A_SCHEMA.search(name):
            script = path.read_text(errors="replace")
            used += [name] if _MAKES_OR_FILLS.search(script) else []
            for statement in _translated(script, dialect) if name in used else ():
                with contextlib.suppress(sqlite3.Error):
                    _connection(dialect, os.getpid()).execute(statement)
    return used


@functools.cache
def _connection(dialect: str, _process: int) -> sqlite3.Connection:
    path = os.path.join(workspace.scratch, "tmp" if workspace.scratch != workspace.root else "", f"{dialect}.sqlite3")
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA synchronous = OFF")
    connection.create_function("md5", 1, lambda text: hashlib.md5(str(text).encode()).hexdigest())
    connection.create_function("now", 0, lambda: "2000-01-01 00:00:00")
    return connection


def _bound(query: str, parameters: Any) -> tuple[str, dict[str, Any]]:
    if parameters is None:
        return query, {}
    is_listed = isinstance(parameters, (list, tuple))
    given = (
        parameters if isinstance(parameters, Mapping) else dict(enumerate(parameters if is_listed else [parameters]))
    )
    positions = iter(range(len(query)))

    def named(match: re.Match[str]) -> str:
        return "%" if match[0] == "%%" else f":p{match[1] or (int(match[2]) - 1 if match[2] else next(positions))}"

    plain = (str, bytes, int, float, type(None))
    values = {f"p{key}": value if isinstance(value, plain) else str(value) for key, value in given.items()}
    return _PLACEHOLDER.sub(named, query), values


def _typed(value: Any) -> Any:
    return datetime.datetime.fromisoformat(value) if isinstance(value, str) and _TIMESTAMP.fullmatch(value) else value


@functools.lru_cache(maxsize=256)
def _translated(text: str, dialect: str) -> list[str]:
    import sqlglot

    logging.getLogger("sqlglot").disabled = True
    statements = []
    with contextlib.suppress(sqlglot.errors.SqlglotError, RecursionError):
        level = sqlglot.ErrorLevel.IGNORE if _MAKES_OR_FILLS.search(text) and text.count(";") > 1 else None
        for tree in filter(None, sqlglot.parse(text, read=dialect, error_level=level)):
            with contextlib.suppress(Exception):
                statements.append(_as_table(tree) if getattr(tree, "kind", None) == "TABLE" else tree.sql("sqlite"))
    return statements


def _as_table(tree: Any) -> str:
    """SQLite takes any text in any column. The server would not, and stored input must not get further here."""
    from sqlglot import exp

    if not isinstance(tree, exp.Create):
        return str(tree.sql("sqlite"))
    columns = []
    for column in tree.find_all(exp.ColumnDef):
        name, kind, written = f'"{column.name}"', column.args["kind"], column.sql().upper()
        if re.search("SERIAL|AUTO_?INCREMENT|IDENTITY", written):
            columns.append(f"{name} INTEGER PRIMARY KEY")
            continue
        if kind.this not in exp.DataType.TEXT_TYPES and not re.search("TEXT|JSON|BLOB|BYTEA|BINARY", kind.sql()):
            rest = f"{re.sub(r'[^A-Z]', '', kind.this.name)} CHECK (instr(lower({name}), '{MARKER}') = 0)"
        else:
            length = kind.expressions[0].name if kind.expressions else ""
            rest = f"TEXT CHECK (length({name}) <= {length})" if length.isdecimal() else "TEXT"
        default = column.find(exp.DefaultColumnConstraint)
        is_unique = column.find(exp.UniqueColumnConstraint, exp.PrimaryKeyColumnConstraint)
        columns.append(f"{name} {rest}{' UNIQUE' * bool(is_unique)}")
        columns[-1] += f" DEFAULT ({default.this.sql('sqlite')})" if default else ""
    table = next(tree.find_all(exp.Table))
    return f'CREATE TABLE IF NOT EXISTS "{table.name}" ({", ".join(columns)})'
