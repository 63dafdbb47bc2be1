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
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core import workspace
from ..core.markers import has_word
from ..hooks import state
from . import server_checks, sql_transactions
from .sql_transactions import Refused, Result, Session
from .sql_translation import CONTROL, CONVERTIBLE, FITS_LENGTH, FITS_TYPE, MAKES_OR_FILLS, translated

NOT_A_SCHEMA = re.compile(r"(^|/)tests?/|down\.sql$")

_DIALECTS = {"postg": "postgres", "psycopg": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
_NAMES = {"postgres": "PostgreSQL", "mysql": "MySQL"}
_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%s|%%|\$(\d+)")
_COMMITS_IN_MYSQL = re.compile(r"\s*((CREATE|DROP)(?!\s+TEMPORARY)|ALTER|TRUNCATE|RENAME|LOCK)\b", re.IGNORECASE)
_WITHOUT_TRANSACTIONS = re.compile(r"ENGINE\s*=?\s*(MyISAM|MEMORY|Aria)\b", re.IGNORECASE)
_LACKS_SCHEMA = re.compile("no such (table|column)|has no column")
_CONVERTED = re.compile(rf"{CONVERTIBLE}\((?::(\w+)|('(?:[^']|'')*'))\)", re.IGNORECASE)
_NOT_CONVERTIBLE = "invalid input syntax for its type", "InvalidTextRepresentation", "DataError"
# By a word of SQLite's message, the server's, and the classes that drivers have for it.
_REFUSALS = {
    "user-defined function raised": _NOT_CONVERTIBLE,
    FITS_TYPE: _NOT_CONVERTIBLE,
    "datatype mismatch": _NOT_CONVERTIBLE,
    FITS_LENGTH: ("value too long for its type", "StringDataRightTruncation", "DataError"),
    "UNIQUE constraint": ("duplicate key value violates unique constraint", "UniqueViolation", "IntegrityError"),
    "NOT NULL constraint": ("null value violates not-null constraint", "NotNullViolation", "IntegrityError"),
    "constraint failed": ("new row violates check constraint", "CheckViolation", "IntegrityError"),
}
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?")
_MAX_SCRIPT_BYTES = 200_000

end_request = sql_transactions.end_request


def dialect_named(name: str) -> str | None:
    return next((dialect for word, dialect in _DIALECTS.items() if word in name.lower()), None)


def session(dialect: str, *, is_autocommit: bool) -> Session:
    return Session(dialect, lambda: _connection(dialect, os.getpid()), is_autocommit=is_autocommit)


def run(session: Session, query: str, parameters: Any) -> Result:
    """A query that SQLite cannot answer finds no rows. What the server would refuse raises `Refused`."""
    dialect = session.dialect
    scripts = f", with the tables of {', '.join(make_tables(dialect))}" if make_tables(dialect) else ""
    state.seen.assume(f"SQLite stands in for {_NAMES[dialect]}{scripts}")
    state.seen.opened_database = True
    query, values = _bound(query, parameters)
    server_checks.note_statement(query, values)
    statements, result, is_implicit = translated(query, dialect), Result(), False
    try:
        if not statements:
            session.refuse_if_aborted()
            _note_unanswered(dialect, f"{query} {values}")
        for statement in statements:
            if control := CONTROL.fullmatch(statement):
                _control(session, control)
                result, is_implicit = Result(), False
                continue
            # PostgreSQL takes the statements of one query as a transaction.
            if dialect == "postgres" and statements[1:] and not session.is_open:
                is_implicit = True
                session.begin()
            if (answer := _answer(session, statement, values)) is None:
                _note_unanswered(dialect, f"{query} {values}")
            result = answer or Result()
    except Refused:
        session.fail()
        raise
    finally:
        if is_implicit:
            session.commit()
        if dialect == "mysql" and _COMMITS_IN_MYSQL.match(query):
            session.commit()
    return result


def _answer(session: Session, statement: str, values: dict[str, Any]) -> Result | None:
    session.refuse_if_aborted()
    # The server converts a constant before it looks at any row, and SQLite only if there is one.
    if any(has_word(str(values.get(name)) + text) for name, text in _CONVERTED.findall(statement)):
        raise Refused(*_NOT_CONVERTIBLE)
    try:
        result = session.execute(statement, values)
        rows = [tuple(map(_typed, row)) for row in result.rows]
    except (sqlite3.Error, ValueError) as error:
        if refusal := next((refusal for word, refusal in _REFUSALS.items() if word in str(error)), None):
            raise Refused(f"{refusal[0]} ({error})", *refusal[1:]) from None
        # A table that no script makes is as good as an empty one.
        return Result() if _LACKS_SCHEMA.search(str(error)) else None
    return replace(result, rows=rows)


def _note_unanswered(dialect: str, sent: str) -> None:
    state.note_unfaithful(
        sent, f"SQLite could not answer a query that holds the input, which {_NAMES[dialect]} might have refused"
    )


def _control(session: Session, statement: re.Match[str]) -> None:
    action, words = str(statement.lastgroup), " ".join(statement[0].upper().split())
    if action not in ("commit", "rollback", "roll_back_to"):
        session.refuse_if_aborted()
    if action in ("save", "release", "roll_back_to"):
        getattr(session, action)(statement[action].lower())
    elif action == "autocommit":
        set_autocommit(session, statement[action].upper() in ("1", "ON", "TRUE"))
    elif action == "two_phase":
        state.note_unfaithful(session.uncommitted, "the stand-in for the database has no two-phase commit")
    elif action == "rollback":
        roll_back(session)
    elif action == "commit" or (action == "begin" and session.dialect == "mysql"):
        session.commit()
    if action == "begin" or words.endswith("AND CHAIN"):
        session.begin()
    session.is_read_only |= session.is_open and "READ ONLY" in words


def set_autocommit(session: Session, is_on: bool) -> None:
    if is_on and not session.is_autocommit and session.dialect == "mysql":
        session.commit()
    session.is_autocommit = is_on


def roll_back(session: Session) -> None:
    uncommitted = session.uncommitted if session.dialect == "mysql" else ""
    if uncommitted and any(map(_WITHOUT_TRANSACTIONS.search, server_checks.schema_texts())):
        state.note_unfaithful(uncommitted, "the input was rolled back, and some of the project's tables cannot be")
    session.rollback()


@functools.cache
def make_tables(dialect: str) -> list[str]:
    """Gives the scripts that were used."""
    used = []
    for path in sorted(Path(workspace.root).rglob("*.sql")):
        name = workspace.relative(str(path))
        if path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES and not NOT_A_SCHEMA.search(name):
            script = path.read_text(errors="replace")
            used += [name] if MAKES_OR_FILLS.search(script) else []
            for statement in translated(script, dialect) if name in used else ():
                with contextlib.suppress(sqlite3.Error):
                    if not CONTROL.fullmatch(statement):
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
