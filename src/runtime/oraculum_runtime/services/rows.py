"""Puts a row into each table, for routes that go no further without one."""

from __future__ import annotations

import contextlib
import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.markers import HARMLESS, OWN_LOGINS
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
# The text in the rows of a scenario.
PLANTED = "planted"
# A key that no account has.
_NOBODY = 999_999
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
_anothers: list[str] = []


def install() -> None:
    sqlite_state.listeners.append(lambda connection: _plant_in(connection) if _is_planting else None)


def begin(*, is_wanted: bool, anothers: Iterable[str] = ()) -> None:
    """The rows point to our account, but for those in the tables named. Restoring the stores removes them."""
    global _is_planting
    _is_planting, _anothers[:] = is_wanted, anothers
    plant_again()


def plant(*, for_account: bool) -> None:
    """As a step of a scenario. Tables that have rows get none."""
    for connection in sqlite_state.connections():
        _anothers[:] = () if for_account else tables(connection)
        _plant_in(connection, PLANTED, sqlite_state.empty_among(set(tables(connection))))
    _anothers.clear()


def plant_again() -> None:
    for connection in sqlite_state.connections() if _is_planting else ():
        _plant_in(connection)


def _plant_in(connection: sqlite3.Connection, word: str = HARMLESS, only: set[str] | None = None) -> None:
    with contextlib.suppress(sqlite3.Error):
        keys = {table: _references(connection, table) for table in tables(connection)}
        # An empty parent table will get row 1.
        owners = {
            table: {column: _last(connection, parent, key) for parent, column, key in references}
            for table, references in keys.items()
        }
        for table, column, own in _links_to_account(connection):
            owners[table][column] = _NOBODY if table in _anothers else own
        for table in keys:
            if not _SKIPPED_TABLES.search(table.lower()) and (only is None or table in only):
                _insert(connection, table, owners[table], word)
        state.seen.assume(f"each table has a row, with `{word}` for its names")


def _references(connection: sqlite3.Connection, table: str) -> list[tuple[str, str, str | None]]:
    """Each as the parent table, the column, and the parent's column."""
    return [tuple(row[2:5]) for row in rows_of(connection, f"PRAGMA foreign_key_list({quoted(table)})")]


def _columns(connection: sqlite3.Connection, table: str, *, of_text: bool = True) -> list[str]:
    """A column such as `last_login` or `password_changed` holds no name and no password."""
    rows = rows_of(connection, f"PRAGMA table_info({quoted(table)})")
    return [name for _, name, kind, *_ in rows if not of_text or _by_type(kind.upper()) == HARMLESS]


def _links_to_account(connection: sqlite3.Connection) -> Iterator[tuple[str, str, Any]]:
    """Each table and column that refers to accounts, with the value that means ours."""
    for table in tables(connection):
        for parent, column, key in _references(connection, table):
            logins = [quoted(one) for one in _columns(connection, parent) if _LOGIN.search(one.lower())]
            test = " OR ".join(f"{one} IN ('{OWN_LOGINS[0]}', '{OWN_LOGINS[1]}')" for one in logins) or "0"
            query = f"SELECT {quoted(key) if key else 'rowid'} FROM {quoted(parent)} WHERE {test} LIMIT 1"
            yield from ((table, column, own) for (own,) in (rows_of(connection, query) if logins else ()))


def _last(connection: sqlite3.Connection, table: str, column: str | None) -> Any:
    with contextlib.suppress(sqlite3.Error, IndexError):
        wanted = quoted(column) if column else "rowid"
        return rows_of(connection, f"SELECT {wanted} FROM {quoted(table)} ORDER BY rowid DESC LIMIT 1")[0][0]
    return 1


def plant_account(user: str, password: str | bytes, *, is_administrator: bool = False, table: str = "") -> bool:
    """Says whether there is a table of users to put it in."""
    for connection in sqlite_state.connections():
        for name in (name for name in tables(connection) if name == table or not (table or "admin" in name.lower())):
            columns = _columns(connection, name)
            given: dict[str, Any] = {one: password for one in columns if _PASSWORD.search(one.lower())}
            logins = [one for one in columns if _LOGIN.search(one.lower())]
            if logins and (given or table):
                given |= {one: f"{user}@mail.invalid" if "mail" in one.lower() else user for one in logins}
                every = _columns(connection, name, of_text=False) if is_administrator else []
                ranks = [one for one in every if re.search("admin|staff|super|^role$", one)]
                if is_administrator and not (ranks or table):
                    return False
                given |= {one: "admin" if one == "role" else 1 for one in ranks}
                _insert(connection, name, _least_numbers(connection, name) | given)
                return True
    return False


def take_over_first_account(user: str, password: str | bytes) -> bool:
    """Gives the first account that the application made for itself our name and password. Says whether there is one."""
    for connection in sqlite_state.connections():
        for table in tables(connection):
            columns = _columns(connection, table)
            given = {one: password for one in columns if _PASSWORD.search(one.lower()) and "mail" not in one.lower()}
            logins = {
                one: f"{user}@mail.invalid" if "mail" in one.lower() else user
                for one in columns
                if _LOGIN.fullmatch(one.lower())
            }
            if not (given and logins):
                continue
            given |= logins
            changes = ", ".join(f"{quoted(one)} = ?" for one in given)
            first = f"rowid = (SELECT min(rowid) FROM {quoted(table)})"
            with contextlib.suppress(sqlite3.Error), connection:
                if connection.execute(
                    f"UPDATE {quoted(table)} SET {changes} WHERE {first}", list(given.values())
                ).rowcount:
                    return True
    return False


def _least_numbers(connection: sqlite3.Connection, table: str) -> dict[str, Any]:
    """Any number in an account's row may be a right, whatever its name."""
    columns = rows_of(connection, f"PRAGMA table_info({quoted(table)})")
    numbers = [
        name
        for _, name, kind, _, default, is_key in columns
        if "INT" in kind.upper() and default is None and not is_key
    ]
    return {name: 0 for name in numbers if not (_IS_ON.search(name.lower()) or name.lower().endswith("_id"))}


def _insert(connection: sqlite3.Connection, table: str, given: dict[str, Any], word: str = HARMLESS) -> None:
    values = {}
    for _, name, kind, _, default, is_key in rows_of(connection, f"PRAGMA table_info({quoted(table)})"):
        if name in given:
            values[name] = given[name]
        elif (default is None or _IS_ON.search(name.lower())) and not (is_key and kind.upper() == "INTEGER"):
            values[name] = _value(name.lower(), kind.upper(), word)
    statement = (
        f"INSERT INTO {quoted(table)} ({', '.join(map(quoted, values))}) VALUES ({', '.join('?' * len(values))})"
    )
    with contextlib.suppress(sqlite3.Error), connection:
        connection.execute(statement, list(values.values()))


def _by_type(kind: str) -> Any:
    return next((value for pattern, value in _BY_TYPE if re.search(pattern, kind)), HARMLESS)


def _value(name: str, kind: str, word: str) -> Any:
    by_type = _by_type(kind)
    if by_type == HARMLESS:
        return secrets.token_hex(16) if is_secret_column(name) else "user" if "role" in name else word
    if isinstance(by_type, int) and (_IS_OFF.search(name) or _IS_ON.search(name)):
        return 0 if _IS_OFF.search(name) else 1
    return by_type
