"""A PostgreSQL database."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any, Protocol

from ..servers.postgres_wire import PostgresError, literal
from ..sql_names import quoted
from . import postgres_catalog, postgres_values, schema
from .base import Database, DatabaseError
from .schema import Column, Row, Table

# The target may hold a lock in a transaction that it never ends. Times from SQLite are in UTC, and do not say so.
_SETTINGS = (
    "SET LOCAL lock_timeout = '200ms'; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO'; "
    "SET LOCAL bytea_output = 'hex'; SET LOCAL jit = off; "
)
# These have no `=`, or one that compares areas.
_COMPARED_AS_TEXT = ("xml", "point", "polygon", "path", "box", "circle")
# The class of SQLSTATE for a value that is not of its type.
_DATA_EXCEPTION = "22"


class Client(Protocol):
    def rows(self, statements: str) -> list[Any]: ...


_catalogs: weakref.WeakKeyDictionary[Client, tuple[object, postgres_catalog.Catalog]] = weakref.WeakKeyDictionary()


class _WrongValue(DatabaseError):
    pass


class Postgres(Database):
    # Partitions number their rows apart.
    _ROW_ID = "(tableoid, ctid)::text"

    def __init__(self, client: Client, schema_version: object) -> None:
        self._client = client
        if client not in _catalogs or _catalogs[client][0] != schema_version:
            _catalogs[client] = schema_version, postgres_catalog.read(self._run)
        self.tables, self.sql_names = _catalogs[client][1]

    @property
    def enforces_links(self) -> bool:
        return True

    def writing(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def insert(self, *rows: tuple[Table, Row]) -> None:
        *others, last = (self._insertion(table, row, "OVERRIDING SYSTEM VALUE") for table, row in rows)
        # Foreign keys are checked at the end of a statement, so a circle goes in as one.
        before = ", ".join(f"row_{at} AS ({insertion})" for at, insertion in enumerate(others))
        advances = (
            f"SELECT setval({literal(sequence)}, {value}) FROM {sequence} WHERE last_value <= {value}"
            for table, row in rows
            for name, value in row.items()
            if (sequence := table.columns[name].sequence) and isinstance(value, int)
        )
        self._run("; ".join([f"WITH {before} {last}" if others else last, *advances]))

    def find(self, table: Table, values: Row) -> Row | None:
        tests = (self._test(table.columns[name], value) for name, value in values.items())
        try:
            return next(iter(self._select(table, f"WHERE {' AND '.join(tests)} LIMIT 1")), None)
        except _WrongValue:
            return None

    def sql_name(self, name: str) -> str | None:
        return self.sql_names.get(name)

    def _run(self, statement: str) -> list[Any]:
        try:
            return self._client.rows(_SETTINGS + statement)
        except PostgresError as error:
            kind = _WrongValue if error.code.startswith(_DATA_EXCEPTION) else DatabaseError
            raise kind(str(error)) from error

    def _literal(self, column: Column, value: Any) -> str:
        return literal(postgres_values.written(column, value))

    def _select(self, table: Table, clauses: str) -> list[Row]:
        found = self._run(f"SELECT {', '.join(map(quoted, table.columns))} FROM {table.sql_name} {clauses}")
        columns = table.columns.values()
        return [{one.name: postgres_values.read(one, text) for one, text in zip(columns, row)} for row in found]

    def _age(self, table: Table) -> str:
        return quoted(table.number) if table.number else "ctid"

    def _test(self, column: Column, value: Any) -> str:
        name = quoted(column.name)
        if value is None:
            return f"{name} IS NULL"
        if column.kind in (schema.JSON, schema.ARRAY):
            # An array of `json` has no `=` either.
            cast = "jsonb" if column.kind == schema.JSON else "text[]"
            return f"{name}::{cast} = {self._literal(column, value)}"
        return f"{name}{'::text' if column.kind in _COMPARED_AS_TEXT else ''} = {self._literal(column, value)}"
