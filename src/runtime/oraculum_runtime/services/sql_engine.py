"""Answers PostgreSQL's and MySQL's queries from a SQLite file that has the tables of the project's own scripts."""

from __future__ import annotations

import contextlib
import datetime
import functools
import hashlib
import os
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.markers import has_word
from ..hooks import state
from . import server_checks
from .sql_translation import CONVERTIBLE, MAKES_OR_FILLS, translated

_DIALECTS = {"postg": "postgres", "psycopg": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
_NAMES = {"postgres": "PostgreSQL", "mysql": "MySQL"}
_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%s|%%|\$(\d+)")
_READS = re.compile(r"\s*(SELECT|BEGIN|COMMIT|ROLLBACK)\b", re.IGNORECASE)
_LACKS_SCHEMA = re.compile("no such (table|column)|has no column")
_CONVERTED = re.compile(rf"{CONVERTIBLE}\((?::(\w+)|('(?:[^']|'')*'))\)", re.IGNORECASE)
_NOT_CONVERTIBLE = "invalid input syntax for its type"
_NOT_A_SCHEMA = re.compile(r"(^|/)tests?/|down\.sql$")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?")
_MAX_SCRIPT_BYTES = 200_000

_in_use: set[sqlite3.Connection] = set()


@dataclass
class Result:
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0
    last_id: int = 1


def dialect_named(name: str) -> str | None:
    return next((dialect for word, dialect in _DIALECTS.items() if word in name.lower()), None)


def run(dialect: str, query: str, parameters: Any, *, in_transaction: bool = False) -> Result:
    """A query that SQLite cannot answer finds no rows. A broken constraint or cast raises, as on the server."""
    scripts = f", with the tables of {', '.join(make_tables(dialect))}" if make_tables(dialect) else ""
    state.seen.assume(f"SQLite stands in for {_NAMES[dialect]}{scripts}")
    state.seen.opened_database = True
    result = Result()
    query, values = _bound(query, parameters)
    connection, sent = _connection(dialect, os.getpid()), f"{query} {values}"
    unanswered = f"SQLite could not answer a query that holds the input, which {_NAMES[dialect]} might have refused"
    server_checks.note_statement(query, values)
    if not translated(query, dialect):
        state.note_unfaithful(sent, unanswered)
    for statement in translated(query, dialect):
        if in_transaction and not connection.in_transaction and not _READS.match(statement):
            connection.execute("BEGIN")
        _in_use.add(connection)
        # The server converts a constant before it looks at any row, and SQLite only if there is one.
        if any(has_word(str(values.get(name)) + text) for name, text in _CONVERTED.findall(statement)):
            raise sqlite3.DataError(_NOT_CONVERTIBLE)
        try:
            cursor = connection.execute(statement, values)
            rows = [tuple(map(_typed, row)) for row in cursor.fetchall()]
        except sqlite3.IntegrityError:
            raise
        except (sqlite3.Error, ValueError) as error:
            if "user-defined function raised" in str(error):
                raise sqlite3.DataError(_NOT_CONVERTIBLE) from None
            # A table that no script makes is as good as an empty one.
            if not _LACKS_SCHEMA.search(str(error)):
                state.note_unfaithful(sent, unanswered)
            return Result()
        columns = [column[0] for column in cursor.description or ()]
        result = Result(columns, rows, max(cursor.rowcount, len(rows)), cursor.lastrowid or 1)
    return result


def end_transaction(dialect: str, *, commits: bool) -> None:
    connection = _connection(dialect, os.getpid())
    connection.commit() if commits else connection.rollback()


def end_request() -> None:
    """What a request has not committed, no other sees."""
    while _in_use:
        _in_use.pop().rollback()


@functools.cache
def make_tables(dialect: str) -> list[str]:
    """Gives the scripts that were used."""
    used = []
    for path in sorted(Path(workspace.root).rglob("*.sql")):
        name = workspace.relative(str(path))
        if path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES and not _NOT_A_SCHEMA.search(name):
            script = path.read_text(errors="replace")
            used += [name] if MAKES_OR_FILLS.search(script) else []
            for statement in translated(script, dialect) if name in used else ():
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
    connection.create_function(CONVERTIBLE, 1, _convertible)
    connection.create_function("regexp_like", 2, _matches, deterministic=True)
    connection.create_function("regexp", 2, lambda pattern, text: _matches(text, pattern), deterministic=True)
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


def _matches(text: Any, pattern: Any) -> bool | None:
    # PostgreSQL's `$` does not match before a last line break.
    return None if text is None else re.search(re.sub(r"\$$", r"\\Z", pattern), str(text)) is not None


def _convertible(value: Any) -> Any:
    if isinstance(value, str) and has_word(value):
        raise ValueError(value)
    return value
