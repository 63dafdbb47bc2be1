"""A table's shape, and what its names say that it is for."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...core.secret_names import is_secret_column

# Values are as SQLite keeps them, whichever database they are from: None, numbers, text and bytes. True is 1.
Row = dict[str, Any]

# The kinds of column. One of any other type has that type's name for its kind.
TEXT, BYTES, INTEGER, NUMBER, BOOLEAN = "text", "bytes", "integer", "number", "boolean"
TIMESTAMP, DATE, TIME, INTERVAL = "timestamp", "date", "time", "interval"
JSON, UUID, ARRAY = "json", "uuid", "array"

_BOOKKEEPING = re.compile(r"^django_(migrations|session|admin_log)$|^alembic_|migratehistory")
_RIGHTS = re.compile(r"perm(ission)?s?(_|$)|role|group|admin|staff|privilege|grant|(^|_)acls?(_|$)|casbin")
_SETTINGS = re.compile(r"setting|config|constance|preference|feature_?flag|^waffle_|^(options?|django_site)$")
_RANK = re.compile(r"admin|staff|super|role|rank$|perm(ission)?s?$|privilege|(^|_)can_|(^|_)(is_)?(mod|moderator)$")
_LOWEST_RANKS = ("", "0", "false", "user", "member", "guest", "viewer", "[]", "{}")
_LOGIN = re.compile(r"user_?name|login$|e?mail$|^name$|^user$")
_PASSWORD = re.compile(r"passw|pwd")
_ACCOUNTS = re.compile(r"(user|account|member|customer)s?$")
_OWNER = re.compile(r"(user|owner|author|creator|account)_?id|created_by(_id)?")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    is_required: bool = False
    has_default: bool = False
    # The most characters that it takes.
    length: int | None = None
    # The only values that it takes, by its type or by a check.
    choices: tuple[str, ...] = ()
    is_generated: bool = False
    # What numbers it, as SQL names that.
    sequence: str | None = None

    @property
    def takes_text(self) -> bool:
        """One such as `last_login` or `password_changed` holds no name and no password."""
        return self.kind in (TEXT, BYTES) and not (self.choices or self.is_generated)


class Link(NamedTuple):
    column: str
    parent: str
    parent_column: str


@dataclass
class Table:
    # Outside PostgreSQL's schema `public`, as `schema.table`.
    name: str
    sql_name: str
    columns: dict[str, Column]
    key: list[str]
    # Each set of columns in which no two rows may agree.
    unique: list[list[str]] = field(default_factory=list)
    foreign_keys: list[list[Link]] = field(default_factory=list)
    # Those of the foreign keys, and columns that refer to an account by their name alone.
    links: list[Link] = field(default_factory=list)
    # An index for text search, say, which is filled from other tables.
    is_virtual: bool = False
    lacks_row_ids: bool = False

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        """With its schema, or without."""
        return any(pattern.search(name.lower()) for name in (self.name, self.name.rpartition(".")[2]))

    @property
    def number(self) -> str | None:
        """Its key, if that is one whole number."""
        return self.key[0] if len(self.key) == 1 and self.columns[self.key[0]].kind == INTEGER else None

    @property
    def is_bookkeeping(self) -> bool:
        return self.is_named(_BOOKKEEPING)

    @property
    def logins(self) -> list[str]:
        return [column for column in self.columns if _LOGIN.search(column.lower())]

    @functools.cached_property
    def tokens(self) -> list[str]:
        return [column for column in self.columns if is_secret_column(column) and not is_password(column)]

    @functools.cached_property
    def holds_accounts(self) -> bool:
        return bool(self.logins) and any(map(is_password, self.columns)) and self.is_named(_ACCOUNTS)

    @property
    def holds_rights(self) -> bool:
        return self.is_named(_RIGHTS) and not self.holds_accounts

    @property
    def holds_settings(self) -> bool:
        return self.is_named(_SETTINGS)

    def identity(self, row: Row) -> tuple[Any, ...]:
        return tuple(row.get(column) for column in self.key or self.columns)


def linked(tables: list[Table]) -> dict[str, Table]:
    """By name, with their `links` filled in."""
    schema = {table.name: table for table in tables}
    accounts = next((table for table in tables if table.holds_accounts and table.key), None)
    for table in tables:
        table.foreign_keys = [links for links in table.foreign_keys if links[0].parent in schema]
        table.links = [link for links in table.foreign_keys for link in links]
        undeclared = set(filter(_OWNER.fullmatch, table.columns)) - {link.column for link in table.links}
        if accounts and table is not accounts:
            table.links += [Link(column, accounts.name, accounts.key[0]) for column in sorted(undeclared)]
    return schema


def is_password(name: str) -> bool:
    return bool(_PASSWORD.search(name.lower()))


def is_rank(name: str) -> bool:
    return bool(_RANK.search(name.lower()))


def has_rank(row: Row) -> bool:
    ranks = (value for column, value in row.items() if is_rank(column) and value is not None)
    return any(str(value).lower() not in _LOWEST_RANKS for value in ranks)


def texts_in(sql: str) -> tuple[str, ...]:
    """The string constants of a piece of SQL."""
    return tuple(text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", sql))
