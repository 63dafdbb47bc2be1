"""A SQLite database."""

from __future__ import annotations

import contextlib
import itertools
import math
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from ...core.errors import describe
from ..sql_names import quoted
from ..sqlite_state import rows_of
from . import schema
from .base import Database, DatabaseError
from .schema import Column, Link, Row, Table

_KINDS = (
    ("DATETIME|TIMESTAMP", schema.TIMESTAMP),
    ("DATE", schema.DATE),
    ("TIME", schema.TIME),
    ("JSON", schema.JSON),
    (r"UUID|^CHAR\(32\)", schema.UUID),
    ("BOOL", schema.BOOLEAN),
    ("INT", schema.INTEGER),
    ("REAL|FLOA|DOUB|DEC|NUM", schema.NUMBER),
)
_LENGTH = re.compile(r"CHAR\s*\((\d+)\)")
_CHOICES = re.compile(r"""CHECK\s*\(\s*["`\[]?(\w+)["`\]]?\s+IN\s*\(((?:\s*'(?:[^']|'')*'\s*,?)+)\)\s*\)""", re.I)
# The endings of the tables in which a virtual one keeps its content.
_SHADOWS = ("data", "idx", "content", "docsize", "config", "segments", "segdir", "stat", "node", "parent", "rowid")

# By the statements that define them.
_schemas: dict[tuple[Any, ...], dict[str, Table]] = {}


class Sqlite(Database):
    _ROW_ID = "rowid"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        listed = tuple(self._run("SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"))
        if listed not in _schemas:
            _schemas[listed] = self._read_schema({name: sql for kind, name, sql in listed if kind == "table"})
        self.tables = _schemas[listed]

    @property
    def enforces_links(self) -> bool:
        return bool(self._run("PRAGMA foreign_keys")[0][0])

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with _translated(), self._connection:
            if not self._connection.in_transaction:
                self._run("BEGIN")
            yield

    def insert(self, *rows: tuple[Table, Row]) -> None:
        self._run("SAVEPOINT oraculum")
        try:
            self._run(f"PRAGMA defer_foreign_keys = {len(rows) > 1}")
            for table, row in rows:
                self._run(self._insertion(table, row))
        except DatabaseError:
            self._run("ROLLBACK TO oraculum")
            raise
        finally:
            self._run("RELEASE oraculum")

    def find(self, table: Table, values: Row) -> Row | None:
        tests = (f"{quoted(name)} IS {self._literal(table.columns[name], value)}" for name, value in values.items())
        return next(iter(self._select(table, f"WHERE {' AND '.join(tests)} LIMIT 1")), None)

    def sql_name(self, name: str) -> str | None:
        return quoted(name)

    def _run(self, statement: str) -> list[Any]:
        with _translated():
            return rows_of(self._connection, statement)

    def _literal(self, column: Column, value: Any) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bytes):
            return f"x'{value.hex()}'"
        if isinstance(value, (int, float)) and math.isfinite(value):
            return repr(value)
        return "'{}'".format(str(value).replace("'", "''").replace("\0", "' || char(0) || '"))

    def _select(self, table: Table, clauses: str) -> list[Row]:
        # An expression has no declared type, so no converter of the target's changes its value.
        columns = ", ".join(f"+{quoted(name)}" for name in table.columns)
        found = self._run(f"SELECT {columns} FROM {table.sql_name} {clauses}")
        return [dict(zip(table.columns, values)) for values in found]

    def _age(self, table: Table) -> str:
        return quoted(table.key[0]) if table.lacks_row_ids else super()._age(table)

    def _read_schema(self, definitions: dict[str, str]) -> dict[str, Table]:
        virtual = [name for name, sql in definitions.items() if sql.upper().startswith("CREATE VIRTUAL")]
        shadows = {f"{name}_{ending}" for name in virtual for ending in _SHADOWS}
        tables = {}
        for name in (name for name in definitions if name not in shadows):
            # A virtual table may need an extension that only the target's connection has.
            with contextlib.suppress(*[DatabaseError] if name in virtual else []):
                tables[name.lower()] = self._read_table(name, definitions[name])
                tables[name.lower()].is_virtual = name in virtual
        for table in tables.values():
            table.foreign_keys = list(self._foreign_keys(table, tables))
        return schema.linked(list(tables.values()))

    def _read_table(self, name: str, definition: str) -> Table:
        choices = {column: schema.texts_in(listed) for column, listed in _CHOICES.findall(definition)}
        listed = self._run(f"PRAGMA table_info({quoted(name)})")
        columns = {
            column: Column(
                column,
                next((kind for pattern, kind in _KINDS if re.search(pattern, declared.upper())), schema.TEXT),
                is_required=bool(is_required or place_in_key),
                has_default=default is not None,
                length=int(found[1]) if (found := _LENGTH.search(declared.upper())) else None,
                choices=choices.get(column, ()),
            )
            for _, column, declared, is_required, default, place_in_key in listed
        }
        unique = [
            [one[2] for one in self._run(f"PRAGMA index_info({quoted(index)})")]
            for _, index, is_unique, _, is_partial in self._run(f"PRAGMA index_list({quoted(name)})")
            if is_unique and not is_partial
        ]
        key = [one[1] for one in sorted(listed, key=lambda one: int(one[5])) if one[5]]
        table = Table(name, quoted(name), columns, key)
        table.unique = [names for names in unique if None not in names and names != [table.number]]
        table.lacks_row_ids = bool(re.search(r"WITHOUT\s+ROWID[^)]*$", definition, re.IGNORECASE))
        return table

    def _foreign_keys(self, table: Table, tables: dict[str, Table]) -> Iterator[list[Link]]:
        listed = self._run(f"PRAGMA foreign_key_list({table.sql_name})")
        for (_, name), group in itertools.groupby(listed, lambda one: (one[0], one[2])):
            parts = list(group)
            if parent := tables.get(name.lower()):
                spelt = {column.lower(): column for column in parent.columns}
                columns = [spelt.get(one[4].lower(), "") for one in parts] if parts[0][4] else parent.key
                if len(columns) == len(parts) and all(columns):
                    yield [Link(one[3], parent.name, column) for one, column in zip(parts, columns)]


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeError) as error:
        raise DatabaseError(describe(error)) from error
