"""The values that a database takes in a column, for a request whose own value it has refused."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Iterator

from ...core.secret_names import is_secret_column
from ..servers import postgres_scripts
from . import live
from .base import Database, DatabaseError
from .schema import Table

_MAX_ROWS = 3


def for_parameter(name: str, tables: Container[str]) -> list[str]:
    """Of their columns that are named like it. Only what the source shows, since an outsider may know no more."""
    found = (
        text
        for database in live.databases()
        for table in database.tables.values()
        if table.name in tables
        for column in table.columns
        if f"_{name.lower()}_" in f"_{column.lower()}_" and not is_secret_column(column)
        for text in (*table.columns[column].choices, *_referred_to(database, table, column))
    )
    return list(dict.fromkeys(found))


def _referred_to(database: Database, table: Table, column: str) -> Iterator[str]:
    for link in (link for links in table.foreign_keys for link in links if link.column == column):
        with contextlib.suppress(DatabaseError):
            for row in database.newest(database.tables[link.parent], _MAX_ROWS):
                value = row[link.parent_column]
                if isinstance(value, str) and any(f"'{value}'" in one for one in postgres_scripts.scripts().values()):
                    yield value
