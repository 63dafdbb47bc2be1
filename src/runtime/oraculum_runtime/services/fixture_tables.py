"""What a table of a test's database is for, and the document in which its rows travel."""

from __future__ import annotations

import functools
import json
import re
import sqlite3
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..core.secret_names import is_secret_column
from .sqlite_state import quoted, rows_of, tables

Row = dict[str, Any]

_BOOKKEEPING = re.compile(r"^django_(migrations|session|admin_log)$|^alembic_|migratehistory")
_RIGHTS = re.compile(r"perm(ission)?s?(_|$)|role|group|admin|staff|privilege|grant|(^|_)acls?(_|$)|casbin")
_SETTINGS = re.compile(r"setting|config|constance|preference|feature_?flag|^waffle_|^(options?|django_site)$")
_RANK = re.compile(r"admin|staff|super|role|rank$|perm(ission)?s?$|privilege|(^|_)can_|(^|_)(is_)?(mod|moderator)$")
_LOWEST_RANKS = ("", "0", "false", "user", "member", "guest", "viewer", "[]", "{}")
_LOGIN = re.compile(r"user_?name|login$|e?mail$|^name$|^user$")
_PASSWORD = re.compile(r"passw|pwd")
_ACCOUNTS = re.compile(r"(user|account|member|customer)s?$")
_OWNER = re.compile(r"(user|owner|author|creator|account)_?id|created_by(_id)?")
_BYTES = "hex"


class Link(NamedTuple):
    column: str
    parent: str
    parent_column: str


@dataclass
class Table:
    name: str
    columns: list[str]
    key: list[str]
    links: list[Link]

    @property
    def is_bookkeeping(self) -> bool:
        return bool(_BOOKKEEPING.search(self.name.lower()))

    @property
    def logins(self) -> list[str]:
        return [column for column in self.columns if _LOGIN.search(column.lower())]

    @functools.cached_property
    def tokens(self) -> list[str]:
        return [column for column in self.columns if is_secret_column(column) and not is_password(column)]

    @functools.cached_property
    def holds_accounts(self) -> bool:
        has_password = any(map(is_password, self.columns))
        return bool(self.logins) and has_password and bool(_ACCOUNTS.search(self.name.lower()))

    @property
    def holds_rights(self) -> bool:
        return bool(_RIGHTS.search(self.name.lower())) and not self.holds_accounts

    @property
    def holds_settings(self) -> bool:
        return bool(_SETTINGS.search(self.name.lower()))

    def identity(self, row: Row) -> tuple[Any, ...]:
        return tuple(row.get(column) for column in self.key or self.columns)


def is_password(name: str) -> bool:
    return bool(_PASSWORD.search(name.lower()))


def has_rank(row: Row) -> bool:
    ranks = (value for column, value in row.items() if _RANK.search(column.lower()) and value is not None)
    return any(str(value).lower() not in _LOWEST_RANKS for value in ranks)


def secrets_in(row: Row) -> dict[str, str]:
    texts = {column: value for column, value in row.items() if isinstance(value, str) and value}
    return {column: text for column, text in texts.items() if is_secret_column(column) or is_password(column)}


def schema_of(connection: sqlite3.Connection) -> dict[str, Table]:
    schema, declared = {}, {}
    listed = rows_of(connection, "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'")
    # An index for text search fills its own tables.
    virtual = tuple(f"{name}_" for (name,) in listed)
    for name in (name for name in tables(connection) if not f"{name}_".startswith(virtual)):
        columns = rows_of(connection, f"PRAGMA table_info({quoted(name)})")
        schema[name] = Table(name, [one[1] for one in columns], [one[1] for one in columns if one[5]], [])
        declared[name] = rows_of(connection, f"PRAGMA foreign_key_list({quoted(name)})")
    accounts = next((table for table in schema.values() if table.holds_accounts and table.key), None)
    for table in schema.values():
        for _, _, parent, column, parent_column, *_ in declared[table.name]:
            if parent in schema and (parent_column or schema[parent].key):
                table.links.append(Link(column, parent, parent_column or schema[parent].key[0]))
        undeclared = set(filter(_OWNER.fullmatch, table.columns)) - {link.column for link in table.links}
        if accounts and table is not accounts:
            table.links += [Link(column, accounts.name, accounts.key[0]) for column in sorted(undeclared)]
    return schema


@dataclass
class Fixtures:
    """The rows that one test made without a request."""

    test: str
    rows: dict[str, list[Row]]
    # The accounts that the test signed in with: each one's table, its place among that table's rows, and our actor.
    owners: list[tuple[str, int, str]] = field(default_factory=list)
    # As `table.column`, the secrets among them that the test's requests carry.
    sent_secrets: list[str] = field(default_factory=list)

    def to_text(self) -> str:
        return json.dumps(vars(self), default=lambda data: {_BYTES: bytes(data).hex()})

    @staticmethod
    def from_text(text: str) -> Fixtures:
        fixtures = Fixtures(**json.loads(text))
        for row in (row for rows in fixtures.rows.values() for row in rows):
            row.update({name: bytes.fromhex(one[_BYTES]) for name, one in row.items() if isinstance(one, dict)})
        return fixtures
