"""Puts a row into each table, for routes that go no further without one."""

from __future__ import annotations

import contextlib
import re
import secrets
import sqlite3
from typing import Any

from ..core.markers import HARMLESS
from ..core.secret_names import is_secret_column
from ..hooks import state
from . import sqlite_state
from .sqlite_state import quoted, rows_of, tables

# A row there would be a framework's bookkeeping, or a right that no outsider has.
_SKIPPED_TABLES = re.compile(r"^(django|auth|alembic|knox|oauth2?)_|admin|permission|role|migration|setting|config")
_IS_OFF = re.compile(r"admin|staff|super|delete|lock|ban|disabled|mfa|2fa|private")
_IS_ON = re.compile(r"active|public|published|enabled|visible|approved|confirmed|verified")
_LOGIN = re.compile(r"user_?name|login|e?mail|^name$|^user$")
_PASSWORD = re.compile(r"pass|pwd")
_BY_TYPE = (
    ("DATETIME|TIMESTAMP", "2000-01-01 00:00:00"),
    ("DATE", "2000-01-01"),
    ("TIME", "00:00:00"),
    ("JSON", "{}"),
    (r"UUID|^CHAR\(32\)", "00000000000040008000000000000001"),
    ("BOOL", 0),
    ("INT|REAL|FLOA|DOUB|DEC|NUM", 1),
)

_is_planting = False


def install() -> None:
    sqlite_state.listeners.append(lambda connection: _plant_in(connection) if _is_planting else None)


def begin(*, is_wanted: bool) -> None:
    """Restoring the stores removes the rows."""
    global _is_planting
    _is_planting = is_wanted
    plant_again()


def plant_again() -> None:
    for connection in sqlite_state.connections() if _is_planting else ():
        _plant_in(connection)


def _plant_in(connection: sqlite3.Connection) -> None:
    with contextlib.suppress(sqlite3.Error):
        keys = {table: rows_of(connection, f"PRAGMA foreign_key_list({quoted(table)})") for table in tables(connection)}
        # The last user is ours, so it owns the new rows. An empty parent table will get row 1.
        owners = {
            table: {column: _last(connection, parent, key) for _, _, parent, column, key, *_ in references}
            for table, references in keys.items()
        }
        for table in (table for table in keys if not _SKIPPED_TABLES.search(table.lower())):
            _insert(connection, table, owners[table])
        state.seen.assume(f"each table has a row, with `{HARMLESS}` for its names")


def _last(connection: sqlite3.Connection, table: str, column: str | None) -> Any:
    with contextlib.suppress(sqlite3.Error, IndexError):
        wanted = quoted(column) if column else "rowid"
        return rows_of(connection, f"SELECT {wanted} FROM {quoted(table)} ORDER BY rowid DESC LIMIT 1")[0][0]
    return 1


def plant_account(user: str, password: str | bytes, *, is_administrator: bool = False, table: str = "") -> bool:
    """Says whether there is a table of users to put it in."""
    for connection in sqlite_state.connections():
        for name in (name for name in tables(connection) if name == table or not (table or "admin" in name.lower())):
            columns = [row[1] for row in rows_of(connection, f"PRAGMA table_info({quoted(name)})")]
            given: dict[str, Any] = {one: password for one in columns if _PASSWORD.search(one.lower())}
            logins = [one for one in columns if _LOGIN.search(one.lower())]
            if logins and (given or table):
                given |= {one: f"{user}@mail.invalid" if "mail" in one.lower() else user for one in logins}
                ranks = (one for one in columns if is_administrator and re.search("admin|staff|super|^role$", one))
                _insert(connection, name, given | {one: "admin" if one == "role" else 1 for one in ranks})
                return True
    return False


def _insert(connection: sqlite3.Connection, table: str, given: dict[str, Any]) -> None:
    values = {}
    for _, name, kind, _, default, is_key in rows_of(connection, f"PRAGMA table_info({quoted(table)})"):
        if name in given:
            values[name] = given[name]
        elif (default is None or _IS_ON.search(name.lower())) and not (is_key and kind.upper() == "INTEGER"):
            values[name] = _value(name.lower(), kind.upper())
    statement = (
        f"INSERT INTO {quoted(table)} ({', '.join(map(quoted, values))}) VALUES ({', '.join('?' * len(values))})"
    )
    with contextlib.suppress(sqlite3.Error), connection:
        connection.execute(statement, list(values.values()))


def _value(name: str, kind: str) -> Any:
    by_type = next((value for pattern, value in _BY_TYPE if re.search(pattern, kind)), HARMLESS)
    if by_type == HARMLESS:
        return secrets.token_hex(16) if is_secret_column(name) else "user" if "role" in name else HARMLESS
    if isinstance(by_type, int) and (_IS_OFF.search(name) or _IS_ON.search(name)):
        return 0 if _IS_OFF.search(name) else 1
    return by_type
